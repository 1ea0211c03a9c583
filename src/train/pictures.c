#include "train/pictures.h"

#include "formats/grid.h"

bool prediction_is_picture(const Prediction *prediction)
{
    return prediction->shape.rank == 2 || prediction->shape.rank == 3;
}

bool prediction_draw(Arena *arena, const Prediction *prediction, const float *values, int64_t rows,
                     int columns, Image *image, Error *error)
{
    Shape shape = prediction->shape;
    Grid grid = {.count = rows,
                 .height = (int)shape.dim[0],
                 .width = (int)shape.dim[1],
                 .channels = shape.rank == 3 ? (int)shape.dim[2] : 1,
                 .values = values,
                 .columns = columns};
    return grid_draw(arena, &grid, image, error);
}
