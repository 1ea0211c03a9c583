#include "train/real_steps.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "data/statistics.h"
#include "program/lengths.h"
#include "train/sample_set.h"

enum { VALUES_IN_A_BATCH = 1 << 20 };

static bool find_lengths(const Graph *graph, SampleSet set, int64_t row_size, int threads,
                         float *const *lengths, Error *error)
{
    int64_t rows = min64(ceil_div(VALUES_IN_A_BATCH, row_size), set.count);
    Job job = {graph->state, &(Routine){graph, .batch_size = (int)rows}, 1, &set, .set_count = 1};
    Run run = {.cursor = {.samples = (uint32_t)set.count,
                          .batch_size = (uint32_t)rows,
                          .batches_per_epoch = (uint32_t)ceil_div(set.count, rows),
                          .accumulate = 1},
               .count = ceil_div(set.count, rows),
               .outputs = lengths};
    Backend *backend = NULL;
    if (!cpu_backend_open(threads, &backend, error))
        return false;
    bool ok = backend->ops->load(backend, &job, error) && backend->ops->run(backend, &run, error);
    backend->ops->close(backend);
    return ok;
}

bool real_steps_measure(Arena *arena, const Program *program, int threads, Dataset *dataset,
                        Error *error)
{
    Fields fields = dataset->fields;
    Split train = dataset->splits[SPLIT_TRAIN];
    if (program->generated || dataset->invented || train.windows.stride)
        return true;
    Field *copies = arena_copy(arena, fields.items, (size_t)fields.count * sizeof *copies);
    for (int i = 0; i < fields.count; i++) {
        Field *field = &copies[i];
        const Graph *graph =
            field->is_measured || field->is_counted ? lengths_graph(program, i) : NULL;
        if (!graph)
            continue;
        float *lengths = memory_take(arena, train.count, sizeof(float), field->name, error);
        if (!lengths ||
            !find_lengths(graph, sample_set(arena, fields, train), field_size(field), threads,
                          &lengths, error) ||
            !statistics_refit(arena, field, train.rows[i], train.count, lengths, error))
            return false;
        dataset->fields.items = copies;
    }
    return true;
}
