#include "train/sample_set.h"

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
