#include "train/sample_set.h"

#include "base/numbers.h"

SampleSet sample_set(Arena *arena, Fields fields, Split split)
{
    int count = split.rows ? fields.count : 0;
    Column *columns = ARENA_ARRAY(arena, Column, count);
    for (int i = 0; i < count; i++)
        columns[i] = (Column){split.rows[i], field_row_bytes(&fields.items[i]),
                              split.windows.stride ? field_step_bytes(&fields.items[i]) : 0,
                              split.windows.stride, split.windows.starts};
    return (SampleSet){.count = split.count, .columns = columns, .column_count = count};
}

Cursor inference_cursor(const Program *program, int batch_size, int64_t samples)
{
    return (Cursor){
        .seed = program->cursor.seed,
        .samples = (uint32_t)samples,
        .batch_size = (uint32_t)batch_size,
        .batches_per_epoch = (uint32_t)ceil_div(samples, batch_size),
        .accumulate = 1,
        .lr_scale = 1,
    };
}
