#include "train/board.h"

#include "formats/tfevents.h"
#include "train/run_dir.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double wall_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool append(Board *board, const Text *records, Error *error)
{
    return descriptor_write(board->file, records->bytes, records->length) ||
           error_errno(error, STATUS_SYSTEM, "cannot write %s", board->path);
}

static bool append_summary(Board *board, int64_t step, const Text *summary, Error *error)
{
    Text record = {.arena = summary->arena};
    tfevents_put_summary(&record, wall_time(), step, summary);
    return append(board, &record, error);
}

/* In place, so that a TensorBoard that has the file open sees a stopped run go on. */
static bool cut_back(Board *board, Arena *arena, int64_t step, Error *error)
{
    Bytes bytes = {0};
    if (step > 0 &&
        !file_read_descriptor(arena, board->file, board->path, FILE_NO_LIMIT, &bytes, error))
        return false;
    size_t kept = tfevents_length_at(bytes, step);
    if (ftruncate(board->file, (off_t)kept) != 0)
        return error_errno(error, STATUS_SYSTEM, "cannot write %s", board->path);
    Text version = {.arena = arena};
    tfevents_put_version(&version, wall_time());
    return kept > 0 || append(board, &version, error);
}

static bool remove_later_samples(Arena *arena, const char *folder, SampleKind kind, int64_t step,
                                 Error *error)
{
    StepList steps = {0};
    if (!run_dir_samples(arena, folder, kind, &steps, error))
        return false;
    VEC_EACH (drawn, steps)
        if (*drawn > step &&
            !run_file_remove(run_dir_sample_path(arena, folder, kind, *drawn), error))
            return false;
    return true;
}

bool board_open(Board *board, Arena *arena, const char *folder, int64_t step, Error *error)
{
    const char *path = path_join(arena, folder, RUN_BOARD);
    int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0)
        return error_errno(error, STATUS_SYSTEM, "cannot write %s", path);
    *board = (Board){folder, path, file};
    Arena scratch = {0};
    bool ok = cut_back(board, &scratch, step, error) &&
              remove_later_samples(&scratch, folder, SAMPLE_PICTURE, step, error) &&
              remove_later_samples(&scratch, folder, SAMPLE_TEXT, step, error);
    arena_free(&scratch);
    return ok;
}

/* TensorBoard groups charts by what comes before the slash, so a metric's splits sit together. */
static void add_score(Text *summary, const Score *score)
{
    VEC_EACH (metric, score->metrics)
        tfevents_add_scalar(summary,
                            arena_format(summary->arena, "%s/%s", metric->name, score->split),
                            (float)metric->value);
}

bool board_add_event(Board *board, const Event *event, Error *error)
{
    if (event->kind != EVENT_TRAIN && event->kind != EVENT_EVAL)
        return true;
    Arena arena = {0};
    Text summary = {.arena = &arena};
    if (event->kind == EVENT_TRAIN) {
        add_score(&summary, &event->train.score);
        tfevents_add_scalar(&summary, "lr", (float)event->train.lr);
        tfevents_add_scalar(&summary, "samples_per_second", (float)event->train.samples_per_second);
    } else {
        Score score = event->eval.score;
        if (strcmp(score.split, "train") == 0)
            score.split = "train_eval"; /* apart from the means that training itself gives */
        add_score(&summary, &score);
    }
    bool ok = append_summary(board, event->step, &summary, error);
    arena_free(&arena);
    return ok;
}

bool board_add_picture(Board *board, const char *output, int64_t step, Image image, Error *error)
{
    Arena arena = {0};
    Bytes png = {0};
    bool ok = png_encode(&arena, image, &png, error) &&
              file_write(run_dir_sample_path(&arena, board->folder, SAMPLE_PICTURE, step), png.data,
                         png.size, error);
    if (ok) {
        Text summary = {.arena = &arena};
        tfevents_add_image(&summary, output, image, png);
        ok = append_summary(board, step, &summary, error);
    }
    arena_free(&arena);
    return ok;
}

bool board_add_text(const Board *board, int64_t step, const char *text, Error *error)
{
    Arena arena = {0};
    const char *lines = arena_format(&arena, "%s\n", text);
    bool ok = file_write(run_dir_sample_path(&arena, board->folder, SAMPLE_TEXT, step), lines,
                         strlen(lines), error);
    arena_free(&arena);
    return ok;
}

bool board_close(Board *board, Error *error)
{
    bool ok = !board->path || close(board->file) == 0 ||
              error_errno(error, STATUS_SYSTEM, "cannot write %s", board->path);
    board->path = NULL;
    return ok;
}
