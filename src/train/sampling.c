#include "train/sampling.h"

#include "base/memory.h"
#include "base/utf8.h"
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

/* Every sample has the same random numbers, so what changes between them is the model. Scores that
 * are not finite end the text, and are left for training to report. */
static bool write_text(Session *session, Board *board, int64_t step, Error *error)
{
    const Experiment *experiment = session->experiment;
    const char *prompt = experiment->callbacks.sample->prompt;
    Generator generator = {experiment->written, session->backend,
                           session->routine_index[ROUTINE_GENERATE],
                           .seed = experiment->program.cursor.seed};
    Arena arena = {0};
    Text text = {.arena = &arena};
    text_puts(&text, prompt ? prompt : "");
    bool ok = true;
    while (ok && !generator.ended)
        ok = generator_next(&generator, &text, error);
    ok = (ok || error->status == STATUS_DIVERGED) &&
         board_add_text(board, step, utf8_repair_bytes(&arena, text_string(&text), text.length),
                        error);
    arena_free(&arena);
    return ok;
}

bool sampling_draw(Session *session, Board *board, int64_t step, Error *error)
{
    if (session->experiment->written)
        return write_text(session, board, step, error);
    Arena arena = {0};
    Image image;
    bool ok = draw(&arena, session, &image, error) &&
              board_add_picture(board, session->prediction->name, step, image, error);
    arena_free(&arena);
    return ok;
}
