#include "train/sampling.h"

#include "base/memory.h"
#include "train/pictures.h"

static bool draw(Arena *arena, Session *session, Image *image, Error *error)
{
    const Experiment *experiment = session->experiment;
    int watched = experiment_watched_split(experiment);
    SplitId split = watched < 0 ? SPLIT_TRAIN : (SplitId)watched;
    Cursor cursor = session_prediction_cursor(session, experiment_samples(experiment, split));
    cursor.shuffle = 1; /* Files are often sorted by class. */

    int64_t rows = cursor_batch(&cursor, 0).live;
    int64_t size = shape_count(session->prediction->shape);
    float *values = memory_take(arena, rows * size, sizeof(float), "the sample callback", error);
    return values && session_predict(session, split, cursor, 0, values, error) &&
           prediction_draw(arena, session->prediction, values, rows, 0, image, error);
}

bool sampling_draw(Session *session, Board *board, int64_t step, Error *error)
{
    Arena arena = {0};
    Image image;
    bool ok = draw(&arena, session, &image, error) &&
              board_add_picture(board, session->prediction->name, step, image, error);
    arena_free(&arena);
    return ok;
}
