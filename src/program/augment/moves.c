#include "program/augment/moves.h"

#include "base/numbers.h"
#include "model/tensor.h"

PixelSources moves_none(Graph *g, Value image)
{
    Shape shape = ir_shape(g, image);
    Value rows = ir_reshape(g, ir_iota(g, shape.dim[0]), SHAPE(shape.dim[0], 1));
    return (PixelSources){
        {rows, ir_iota(g, shape.dim[1])}, {shape.dim[0], shape.dim[1]}, .zoom = 1};
}

Value moves_within(Graph *g, Value x, int64_t count)
{
    return ir_mul(g, ir_less(g, ir_const(g, -1), x), ir_less(g, x, ir_const(g, (double)count)));
}

Value moves_draw(Lowering *lw, int64_t low, int64_t count)
{
    Graph *g = lw->graph;
    Value uniform = lowering_uniform(lw, (Shape){0}, "integer");
    return ir_shift(g, ir_floor(g, ir_scale(g, uniform, (double)count)), (double)low);
}

Value moves_mirror(Graph *g, Value at, int64_t extent)
{
    return ir_sub(g, ir_const(g, (double)extent - 1), at);
}

Value moves_reflect(Graph *g, Value at, int64_t extent)
{
    return moves_mirror(g, ir_abs(g, moves_mirror(g, ir_abs(g, at), extent)), extent);
}

bool moves_can_reflect(Graph *g, const int64_t *extent, const int pixels[2])
{
    if (pixels[0] >= extent[0] || pixels[1] >= extent[1])
        graph_fail(g, "an image of %lldx%lld has too few pixels to reflect; lower 'pixels'",
                   (long long)extent[0], (long long)extent[1]);
    return !g->failed;
}

void moves_flip(Lowering *lw, const MoveOptions *options, Value turn, PixelSources *sources)
{
    Graph *g = lw->graph;
    if (options->alternate && !turn)
        graph_fail(g, "generated samples never come again, so a flip cannot alternate");
    Value flips = options->alternate ? turn : moves_draw(lw, 0, 2);
    sources->at[1] =
        ir_select(g, flips, moves_mirror(g, sources->at[1], sources->extent[1]), sources->at[1]);
}

void moves_translate(Lowering *lw, const MoveOptions *options, __attribute__((unused)) Value turn,
                     PixelSources *sources)
{
    Graph *g = lw->graph;
    /* A target of another size has other edges than the image, so it gets a gap all the same. */
    bool reflects = options->edges == EDGES_REFLECT && !sources->is_resized &&
                    moves_can_reflect(g, sources->extent, options->pixels);
    if (sources->zoom == 0)
        graph_fail(g,
                   "translate would shift a target of %lldx%lld by a part of one of its pixels; "
                   "give it the image's size, or if it must stay in place, add 'with: []'",
                   (long long)sources->extent[0], (long long)sources->extent[1]);
    for (int axis = 0; axis < 2; axis++) {
        int most = options->pixels[axis];
        Value shift = moves_draw(lw, -most, 2 * most + 1);
        sources->at[axis] = ir_add(g, sources->at[axis], ir_scale(g, shift, (double)sources->zoom));
        if (reflects)
            sources->at[axis] = moves_reflect(g, sources->at[axis], sources->extent[axis]);
        sources->has_gap |= most > 0 && !reflects;
    }
}

static bool is_scaled(Shape image, Shape field)
{
    return image.dim[0] * field.dim[1] == image.dim[1] * field.dim[0];
}

static bool is_cropped(Shape image, Shape field)
{
    int64_t margins = image.dim[0] - field.dim[0];
    return margins >= 0 && margins % 2 == 0 && margins == image.dim[1] - field.dim[1];
}

bool moves_covers(Shape image, Shape target)
{
    return min64(target.dim[0], target.dim[1]) > 1 &&
           (is_scaled(image, target) || is_cropped(image, target));
}

/* A square target of half the size could be either, and is far more often a coarse mask. */
int64_t moves_zoom(Shape image, Shape field)
{
    if (is_scaled(image, field) && field.dim[0] % image.dim[0] == 0)
        return field.dim[0] / image.dim[0];
    bool is_coarser = is_scaled(image, field) && image.dim[0] % field.dim[0] == 0;
    return !is_coarser && is_cropped(image, field);
}

bool moves_is_cropped(Shape image, Shape field)
{
    return field.dim[0] < image.dim[0] && moves_zoom(image, field) == 1;
}

static Value nearest(Graph *g, const PixelSources *sources, int axis)
{
    Value at = sources->at[axis];
    return sources->is_fractional ? ir_floor(g, ir_shift(g, at, 0.5)) : at;
}

Value moves_inside(Graph *g, const PixelSources *sources)
{
    return ir_mul(g, moves_within(g, nearest(g, sources, 0), sources->extent[0]),
                  moves_within(g, nearest(g, sources, 1), sources->extent[1]));
}

Value moves_resample(Graph *g, const PixelSources *sources, Value x)
{
    enum { EXACT_IN_FLOAT = 1 << 24 };
    int64_t pixels = sources->extent[0] * sources->extent[1];
    if (pixels > EXACT_IN_FLOAT)
        return graph_fail(g, "images of more than %d pixels cannot be moved", EXACT_IN_FLOAT);
    /* A row that is out of range gives an index that is; a column would not. */
    Value column = nearest(g, sources, 1);
    Value index =
        ir_add(g, ir_scale(g, nearest(g, sources, 0), (double)sources->extent[1]), column);
    index = ir_select(g, moves_within(g, column, sources->extent[1]), index, ir_const(g, -1));
    Shape shape = ir_shape(g, x);
    Value table = ir_reshape(g, x, SHAPE(pixels, shape_count(shape) / pixels));
    return ir_reshape(g, ir_lookup(g, table, index), shape);
}

/* The outer half of a pixel at the edge has that pixel's value, so the edge does not darken. */
Value moves_interpolate(Graph *g, const PixelSources *sources, Value x)
{
    Shape shape = ir_shape(g, x);
    Shape per_pixel = shape;
    for (int axis = 2; axis < shape.rank; axis++)
        per_pixel.dim[axis] = 1;
    Shape plane = shape_batched(SHAPE(shape.dim[0], shape.dim[1]));
    Value sides[2][2];
    Value weights[2];
    for (int axis = 0; axis < 2; axis++) {
        Value last = ir_const(g, (double)sources->extent[axis] - 1);
        Value at = ir_min(g, ir_relu(g, sources->at[axis]), last);
        sides[axis][0] = ir_floor(g, at);
        sides[axis][1] = ir_min(g, ir_shift(g, sides[axis][0], 1), last);
        weights[axis] =
            ir_reshape(g, ir_broadcast(g, ir_sub(g, at, sides[axis][0]), plane), per_pixel);
    }
    Value rows[2];
    for (int row = 0; row < 2; row++) {
        Value corners[2];
        for (int column = 0; column < 2; column++) {
            PixelSources corner = {{sides[0][row], sides[1][column]},
                                   .extent = {shape.dim[0], shape.dim[1]}};
            corners[column] = moves_resample(g, &corner, x);
        }
        rows[row] = tensor_blend(g, corners[0], corners[1], weights[1]);
    }
    Value blended = tensor_blend(g, rows[0], rows[1], weights[0]);
    if (!sources->has_gap)
        return blended;
    return ir_select(g, ir_reshape(g, moves_inside(g, sources), per_pixel), blended,
                     ir_const(g, 0));
}
