#include "train/real_steps.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "data/gaps.h"
#include "data/statistics.h"
#include "program/lengths.h"
#include "train/sample_set.h"

enum { VALUES_IN_A_BATCH = 1 << 20 };

static bool find_lengths(const Graph *graph, SampleSet set, Cursor cursor, int threads,
                         float *const *lengths, Error *error)
{
    Routine routine = {graph, .batch_size = (int)cursor.batch_size};
    Job job = {graph->state, &routine, 1, &set, .set_count = 1};
    Run run = {.cursor = cursor, .count = cursor.batches_per_epoch, .outputs = lengths};
    Backend *backend = NULL;
    if (!cpu_backend_open(threads, &backend, error))
        return false;
    bool ok = backend->ops->load(backend, &job, error) && backend->ops->run(backend, &run, error);
    backend->ops->close(backend);
    return ok;
}

/* A sweep's trials share the arrays that these point to. */
static void own_descriptions(Arena *arena, Dataset *dataset)
{
    size_t count = (size_t)dataset->fields.count;
    dataset->fields.items = arena_copy(arena, dataset->fields.items, count * sizeof(Field));
    for (Split *split = dataset->splits; split < dataset->splits + SPLIT_COUNT; split++)
        if (split->rows)
            split->rows = (const void **)arena_copy(arena, (const void *)split->rows,
                                                    count * sizeof *split->rows);
}

bool real_steps_measure(Arena *arena, const Program *program, int threads, Dataset *dataset,
                        Error *error)
{
    const Split *train = &dataset->splits[SPLIT_TRAIN];
    if (program->generated || dataset->invented || train->windows.stride)
        return true;
    for (int i = 0; i < dataset->fields.count; i++) {
        const Field *loaded = &dataset->fields.items[i];
        bool is_fitted = loaded->is_measured || loaded->is_counted || loaded->gaps;
        const Graph *graph = is_fitted ? lengths_graph(program, i) : NULL;
        if (!graph)
            continue;
        own_descriptions(arena, dataset);
        Field *field = (Field *)&dataset->fields.items[i];
        int64_t rows = min64(ceil_div(VALUES_IN_A_BATCH, field_size(field)), train->count);
        float *lengths = memory_take(arena, train->count, sizeof(float), field->name, error);
        if (!lengths ||
            !find_lengths(graph, sample_set(arena, dataset->fields, *train),
                          inference_cursor(program, (int)rows, train->count), threads, &lengths,
                          error) ||
            (field->gaps && !gaps_refill(arena, field, i, lengths, dataset->splits, error)) ||
            !statistics_refit(arena, field, train->rows[i], train->count, lengths, error))
            return false;
    }
    return true;
}
