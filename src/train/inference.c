#include "train/inference.h"

#include "base/memory.h"

#include <string.h>

/* Each row draws its own noise, so more draws are more copies of a row. */
static bool repeat_rows(Arena *arena, Fields fields, int64_t times, Split *split, Error *error)
{
    if (split->count > UINT32_MAX / times)
        return error_set(error, STATUS_INPUT, "that would be more than the limit of %u samples",
                         UINT32_MAX);
    const void **repeated = (const void **)ARENA_ARRAY(arena, void *, fields.count);
    for (int field = 0; split->rows && field < fields.count; field++) {
        const char *rows = split->rows[field];
        repeated[field] = rows;
        if (!rows || times == 1)
            continue;
        int64_t size = field_row_bytes(&fields.items[field]);
        char *copies = memory_take(arena, split->count * times, size, "the inputs", error);
        if (!copies)
            return false;
        for (int64_t row = 0; row < split->count * times; row++)
            memcpy(copies + row * size, rows + row / times * size, (size_t)size);
        repeated[field] = copies;
    }
    *split = (Split){.count = split->count * times, .rows = repeated};
    return true;
}

static void restore_units(const Field *field, int64_t rows, int64_t size, float *values)
{
    for (int64_t i = 0; i < rows * size; i++)
        values[i] = (float)field_restore(field, i % size, values[i]);
}

bool inference_run(const Inference *inference, Backend *backend, float **values, Error *error)
{
    const Experiment *experiment = inference->experiment;
    const Program *program = &experiment->program;
    const Prediction *prediction = inference->prediction;
    Arena *arena = experiment->config.arena;
    Split split = inference->inputs;
    if (!repeat_rows(arena, program->fields, inference->draws, &split, error))
        return false;
    int64_t size = shape_count(prediction->shape);
    *values = memory_take(arena, split.count, size * (int64_t)sizeof(float), "the results", error);
    if (!*values)
        return false;

    Routine routine = inference_routine(prediction->graph, backend->target,
                                        experiment->spec.train.batch_size, split.count);
    SampleSet set = sample_set(arena, program->fields, split);
    Job job = {.state = program->state,
               .routines = arena_copy(arena, &routine, sizeof routine),
               .routine_count = 1,
               .sets = arena_copy(arena, &set, sizeof set),
               .set_count = 1,
               .data_limit = experiment->data.device_memory};
    Run run = {.cursor = inference_cursor(program, routine.batch_size, split.count),
               .outputs = values};
    run.count = run.cursor.batches_per_epoch;
    if (!backend->ops->load(backend, arena_copy(arena, &job, sizeof job), error) ||
        !backend->ops->write_state(backend, inference->state, error) ||
        !backend->ops->run(backend, &run, error))
        return false;
    if (prediction->units_of)
        restore_units(prediction->units_of, split.count, size, *values);
    return true;
}
