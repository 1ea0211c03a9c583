#include "train/inference.h"

#include "base/memory.h"

#include <string.h>

enum { VALUES_AT_ONCE = 1 << 19, ROWS_AT_ONCE = 1 << 14 };

/* Each row draws its own noise, so more draws are more copies of a row. */
static bool repeat_rows(Arena *arena, Fields fields, int64_t times, Split *split, Error *error)
{
    if (split->count > UINT32_MAX / times)
        return error_set(error, STATUS_INPUT, "that would be more than the limit of %u samples",
                         UINT32_MAX);
    if (times == 1)
        return true;
    const void **repeated = (const void **)ARENA_ARRAY(arena, void *, fields.count);
    for (int field = 0; split->rows && field < fields.count; field++) {
        if (!split->rows[field])
            continue;
        int64_t size = field_row_bytes(&fields.items[field]);
        char *copies = memory_take(arena, split->count * times, size, "the inputs", error);
        if (!copies)
            return false;
        for (int64_t row = 0; row < split->count * times; row++)
            memcpy(copies + row * size, split_row(split, &fields.items[field], field, row / times),
                   (size_t)size);
        repeated[field] = copies;
    }
    *split = (Split){.count = split->count * times, .rows = repeated};
    return true;
}

bool inference_open(Inference *inference, Backend *backend, Error *error)
{
    const Experiment *experiment = inference->experiment;
    const Program *program = &experiment->program;
    const Prediction *prediction = inference->prediction;
    Arena *arena = experiment->config.arena;
    Split split = inference->inputs;
    if (!repeat_rows(arena, program->fields, inference->draws, &split, error))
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
    int64_t size = shape_count(prediction->shape);
    int64_t rows = min64(VALUES_AT_ONCE / size, ROWS_AT_ONCE);
    inference->backend = backend;
    inference->batches_at_once = max64(1, rows / routine.batch_size);
    inference->values = memory_take(arena, inference->batches_at_once * routine.batch_size,
                                    size * (int64_t)sizeof(float), "the results", error);
    const Job *kept = arena_copy(arena, &job, sizeof job);
    if (!inference->values || !backend->ops->load(backend, kept, error))
        return false;
    inference->run =
        (Run){.cursor = inference_cursor(program, kept->routines->batch_size, split.count),
              .outputs = &inference->values};
    return backend->ops->write_state(backend, inference->state, error);
}

bool inference_next(Inference *inference, OutputRows *rows, Error *error)
{
    Run *run = &inference->run;
    const Cursor *cursor = &run->cursor;
    run->first += (uint64_t)run->count;
    run->count = min64(inference->batches_at_once, cursor->batches_per_epoch - (int64_t)run->first);
    int64_t first = min64((int64_t)run->first * cursor->batch_size, cursor->samples);
    *rows = (OutputRows){first, min64(run->count * cursor->batch_size, cursor->samples - first),
                         inference->values};
    return !rows->count || inference->backend->ops->run(inference->backend, run, error);
}
