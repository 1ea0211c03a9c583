#include "metrics/metrics.h"

#include "base/memory.h"

static const TallyKind *kind_of(const Comparison *comparison)
{
    switch (comparison->measure) {
    case MEASURE_AUC:
        return &ranking_tally;
    case MEASURE_RMSE:
    case MEASURE_R2:
        return &errors_tally;
    case MEASURE_PERPLEXITY:
        return &perplexity_tally;
    default:
        return &counts_tally;
    }
}

static int64_t size_of(const Graph *graph, Value value)
{
    return shape_count(graph_node(graph, value)->shape);
}

static int64_t cases_in_sample(const Graph *graph, const Comparison *comparison)
{
    return size_of(graph, comparison->actual) / (comparison->exclusive ? 1 : comparison->columns);
}

bool metrics_start(Metrics *metrics, Arena *arena, const Program *program, const Cursor *cursor,
                   Error *error)
{
    const Graph *graph = program->eval;
    *metrics = (Metrics){program, ARENA_ARRAY(arena, Tally, program->comparisons.count),
                         ARENA_ARRAY(arena, float *, graph->outputs.count)};
    for (int i = 0; i < graph->outputs.count; i++) {
        const NamedValue *output = &graph->outputs.items[i];
        metrics->outputs[i] = memory_take(arena, cursor->batch_size * size_of(graph, output->value),
                                          sizeof(float), output->name, error);
        if (!metrics->outputs[i])
            return false;
    }
    for (int i = 0; i < program->comparisons.count; i++) {
        const Comparison *comparison = &program->comparisons.items[i];
        int field = comparison->field ? fields_find(program->fields, comparison->field) : -1;
        metrics->tallies[i] =
            (Tally){comparison, field < 0 ? NULL : &program->fields.items[field],
                    .cases = cursor->samples * cases_in_sample(graph, comparison)};
        if (!kind_of(comparison)->start(&metrics->tallies[i], arena, error))
            return false;
    }
    return true;
}

static void add_batch(Metrics *metrics, Batch batch)
{
    const Program *program = metrics->program;
    for (int i = 0; i < program->comparisons.count; i++) {
        const Comparison *comparison = &program->comparisons.items[i];
        int64_t each = cases_in_sample(program->eval, comparison);
        Cases cases = {batch.position * each, batch.live * each,
                       metrics->outputs[comparison->predicted_output],
                       metrics->outputs[comparison->actual_output]};
        kind_of(comparison)->add(&metrics->tallies[i], cases);
    }
}

bool metrics_run(Metrics *metrics, Backend *backend, Run run, Error *error)
{
    if (!metrics->program->comparisons.count)
        return backend->ops->run(backend, &run, error);
    uint64_t end = run.first + (uint64_t)run.count;
    run.outputs = metrics->outputs;
    for (run.count = 1; run.first < end; run.first++) {
        if (!backend->ops->run(backend, &run, error))
            return false;
        add_batch(metrics, cursor_batch(&run.cursor, run.first));
    }
    return true;
}

bool metrics_finish(Metrics *metrics, Arena *arena, World *world, double *values, Error *error)
{
    for (int i = 0; i < metrics->program->comparisons.count; i++) {
        Tally *tally = &metrics->tallies[i];
        if (!kind_of(tally->comparison)->finish(tally, arena, world, &values[i], error))
            return false;
    }
    return true;
}
