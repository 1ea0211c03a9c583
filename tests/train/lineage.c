#include "train/lineage.h"
#include "support/test.h"

/* Whether weights from `parent` may start a run on the data in "." that holds out these samples. */
static bool accepts(Arena *arena, CheckpointInfo parent, Marks val)
{
    static const Origin config = {.name = "config"};
    Experiment experiment = {.config.arena = arena,
                             .spec.weights = &(WeightsSpec){.file = "run"},
                             .data.holdout = 0.5,
                             .dataset = {.splits[SPLIT_VAL].count = val.count, .val_marks = val}};
    Error error;
    CHECK_OK(tree_parse(arena, &config, "a: 1", 4, &experiment.config.root, &error), error);
    VEC_PUSH(arena, experiment.dataset.paths, ".");
    parent.holdout = "";
    parent.data = parent.data ? parent.data : experiment_data_hash(&experiment);
    return lineage_check(&experiment, &parent, sink_silent(), &error);
}

static const char same_files[] = "[{\"path\": \".\"}]";

TEST(lineage_puts_down_to_chance_only_a_few_matches_in_other_files)
{
    /* One of the four repeats in val, so one match in four samples is to be expected. */
    Experiment run = {.config.arena = arena,
                      .dataset = {.splits[SPLIT_TRAIN].count = 4,
                                  .train_marks = {(uint64_t[]){1, 2, 3, 4}, 4},
                                  .val_marks = {(uint64_t[]){4}, 1}}};
    CheckpointInfo parent = {.lineage = lineage_record(&run, NULL), .sources = "[]"};
    Marks one_match = {(uint64_t[]){9, 4, 1, 7}, 4};
    CHECK(accepts(arena, parent, one_match));
    CHECK(!accepts(arena, parent, (Marks){(uint64_t[]){9, 2, 1, 7}, 4}));
    parent.sources = same_files;
    CHECK(!accepts(arena, parent, one_match));
}

TEST(lineage_of_format_1_refuses_the_same_files_in_other_splits)
{
    Marks val = {(uint64_t[]){1}, 1};
    CHECK(accepts(arena, (CheckpointInfo){.lineage = "", .sources = same_files}, val));
    CHECK(accepts(arena, (CheckpointInfo){.lineage = "", .sources = "[]", .data = "0"}, val));
    CHECK(
        !accepts(arena, (CheckpointInfo){.lineage = "", .sources = same_files, .data = "0"}, val));
}

static Marks marks_from(Arena *arena, uint64_t first, int64_t count)
{
    uint64_t *items = ARENA_ARRAY(arena, uint64_t, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        items[i] = first + (uint64_t)i;
    return (Marks){items, count};
}

TEST(lineage_finds_a_small_val_among_many_training_samples)
{
    for (int64_t count = MOST_MARKS / 8; count <= MOST_MARKS; count *= 8) {
        Experiment run = {.config.arena = arena,
                          .dataset = {.splits[SPLIT_TRAIN].count = count,
                                      .train_marks = marks_from(arena, 0, count)}};
        CheckpointInfo parent = {.lineage = lineage_record(&run, NULL), .sources = same_files};
        CHECK(!accepts(arena, parent, marks_from(arena, 0, 20)));
        for (int64_t fresh = 1; fresh <= 100000; fresh *= 10)
            CHECK(accepts(arena, parent, marks_from(arena, (uint64_t)count, fresh)));
    }
}
