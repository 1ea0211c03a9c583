#include "train/checkpoint.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

typedef struct {
    StateTable state;
    float *values;
    CheckpointInfo info;
    const char *path;
} Sample;

static Sample sample_new(Arena *arena)
{
    Sample sample = {.state = state_table(arena),
                     .path = path_join(arena, test_folder(), "a.safetensors")};
    state_add(&sample.state,
              (Slot){.name = "conv1.weight", .shape = SHAPE(1, 1, 2, 3), .filter = true});
    state_add(&sample.state, (Slot){.name = "sum", .role = SLOT_TRANSIENT, .shape = SHAPE(2)});
    sample.values = ARENA_ARRAY(arena, float, sample.state.floats);
    for (int i = 0; i < 6; i++)
        sample.values[i] = (float)i;
    Progress progress = {
        .step = 12, .lr_scale = 0.1F, .standing = {"min val loss", 1.0 / 3, 7, 2, 1, false}};
    sample.info =
        (CheckpointInfo){"seed: 1\n", "[]", "ab", "cpu", "",  progress_to_json(arena, &progress),
                         "2",         "",   "[]", "{}",  "[]"};
    return sample;
}

static bool sample_write(const Sample *sample, Error *error)
{
    return checkpoint_write(sample->path, &sample->info, &sample->state, sample->values, error);
}

TEST(a_checkpoint_reads_back_exactly)
{
    Sample sample = sample_new(arena);
    Checkpoint read;
    Error error;
    CHECK_OK(sample_write(&sample, &error) &&
                 checkpoint_read(arena, sample.path, &read, NULL, &error),
             error);
    CHECK_STRING(progress_to_json(arena, &read.progress), sample.info.progress);
    CHECK(read.progress.lr_scale == 0.1F && read.progress.standing.best == 1.0 / 3);
    CHECK_INT(read.file.tensors.count, 1);
    static const float channel_first[] = {0, 3, 1, 4, 2, 5};
    for (int i = 0; i < 6; i++)
        CHECK(array_get(safetensors_find(&read.file, "conv1.weight"), i) == channel_first[i]);
}

TEST(a_flip_in_any_byte_is_damage)
{
    Sample sample = sample_new(arena);
    Bytes bytes = {0};
    Error error;
    CHECK_OK(sample_write(&sample, &error) &&
                 file_read(arena, sample.path, FILE_NO_LIMIT, &bytes, &error),
             error);
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        test_context("bit %zu", bit);
        Arena scratch = {0};
        uint8_t *copy = arena_copy(&scratch, bytes.data, bytes.size);
        copy[bit / 8] ^= 1 << bit % 8;
        Checkpoint read = {.path = "a"};
        bool damaged = true;
        CHECK(!safetensors_parse(&scratch, "a", (Bytes){copy, bytes.size}, &read.file, &error) ||
              !checkpoint_open(&scratch, &read, &damaged, &error));
        CHECK(damaged);
        arena_free(&scratch);
    }
}

TEST(a_state_that_is_not_finite_is_not_written)
{
    Sample sample = sample_new(arena);
    sample.values[5] = INFINITY;
    Error error;
    CHECK(!sample_write(&sample, &error));
    CHECK_CONTAINS(error.message, "conv1.weight is not finite");
    FileKind kind = FILE_REGULAR;
    CHECK(file_kind(sample.path, &kind, &error) && kind == FILE_ABSENT);
}
