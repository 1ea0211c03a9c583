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

static bool open_stream(Inference *inference, int index, const Routine *routine, Error *error)
{
    const InputGroup *group = &inference->groups.groups.items[index];
    GroupStream *stream = &inference->streams[index];
    int64_t size = shape_count(group->shape);
    int64_t rows = min64(VALUES_AT_ONCE / size, ROWS_AT_ONCE);
    stream->batches_at_once = max64(1, rows / routine->batch_size);
    stream->values = memory_take(inference->experiment->config.arena,
                                 stream->batches_at_once * routine->batch_size,
                                 size * (int64_t)sizeof(float), "the results", error);
    stream->run = (Run){
        index, index,
        inference_cursor(&inference->experiment->program, routine->batch_size, group->inputs.count),
        .outputs = &stream->values};
    return stream->values;
}

bool inference_open(Inference *inference, Backend *backend, Error *error)
{
    const Experiment *experiment = inference->experiment;
    Arena *arena = experiment->config.arena;
    Split split = inference->inputs;
    InputGroups *all = &inference->groups;
    if (!repeat_rows(arena, experiment->program.fields, inference->draws, &split, error) ||
        !input_groups_make(experiment, inference->prediction, split, backend->target, all, error))
        return false;
    int count = all->groups.count;
    Routine *routines = ARENA_ARRAY(arena, Routine, count);
    SampleSet *sets = ARENA_ARRAY(arena, SampleSet, count);
    inference->backend = backend;
    inference->streams = ARENA_ARRAY(arena, GroupStream, count);
    for (int i = 0; i < count; i++) {
        const InputGroup *group = &all->groups.items[i];
        routines[i] = inference_routine(group->graph, backend->target, group->batch_size,
                                        group->inputs.count);
        sets[i] = sample_set(arena, group->fields, group->inputs);
        if (!open_stream(inference, i, &routines[i], error))
            return false;
    }
    if (all->lengths && !(inference->padded = memory_take(arena, shape_count(all->shape),
                                                          sizeof(float), "the results", error)))
        return false;
    Job *job = ARENA_NEW(arena, Job);
    *job = (Job){experiment->program.state,
                 routines,
                 count,
                 sets,
                 count,
                 .data_limit = experiment->data.device_memory};
    return backend->ops->load(backend, job, error) &&
           backend->ops->write_state(backend, inference->state, error);
}

static bool compute_rows(Backend *backend, GroupStream *stream, OutputRows *rows, Error *error)
{
    Run *run = &stream->run;
    const Cursor *cursor = &run->cursor;
    run->first += (uint64_t)run->count;
    run->count = min64(stream->batches_at_once, cursor->batches_per_epoch - (int64_t)run->first);
    int64_t first = min64((int64_t)run->first * cursor->batch_size, cursor->samples);
    *rows = (OutputRows){first, min64(run->count * cursor->batch_size, cursor->samples - first),
                         stream->values};
    return !rows->count || backend->ops->run(backend, run, error);
}

/* Each group has its texts in the order of the inputs, so the next text is the next of its group.
 */
static bool take_text(Inference *inference, OutputRows *rows, Error *error)
{
    const InputGroups *all = &inference->groups;
    int64_t text = inference->texts_taken++;
    GroupStream *stream = &inference->streams[all->group_of[text]];
    OutputRows *held = &stream->held;
    if (!held->count && !compute_rows(inference->backend, stream, held, error))
        return false;
    *rows = (OutputRows){text, 1, held->values};
    held->count--;
    held->values += shape_count(all->groups.items[all->group_of[text]].shape);
    if (!all->lengths)
        return true;
    size_t whole = (size_t)shape_count(all->shape) * sizeof(float);
    size_t real = whole / (size_t)all->shape.dim[0] * (size_t)all->lengths[text];
    memcpy(inference->padded, rows->values, real);
    memset((char *)inference->padded + real, 0, whole - real);
    rows->values = inference->padded;
    return true;
}

bool inference_next(Inference *inference, OutputRows *rows, Error *error)
{
    if (!inference->groups.group_of)
        return compute_rows(inference->backend, inference->streams, rows, error);
    *rows = (OutputRows){.first = inference->texts_taken};
    return rows->first == inference->inputs.count * inference->draws ||
           take_text(inference, rows, error);
}
