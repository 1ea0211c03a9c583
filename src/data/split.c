#include "data/split.h"

#include <string.h>

static const char *const split_names[SPLIT_COUNT] = {"train", "val", "test"};

const char *split_name(SplitId split)
{
    return split_names[split];
}

int split_find(const char *name)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (strcmp(name, split_names[split]) == 0)
            return split;
    return -1;
}

int64_t field_step_bytes(const Field *field)
{
    return field_row_bytes(field) / (field->rank ? field->dim[0] : 1);
}

static int64_t row_offset(const Split *split, const Field *field, int64_t sample)
{
    Windows windows = split->windows;
    if (!windows.stride)
        return sample * field_row_bytes(field);
    return (windows.starts ? windows.starts[sample] : sample * windows.stride) *
           field_step_bytes(field);
}

const void *split_row(const Split *split, const Field *field, int index, int64_t sample)
{
    return (const char *)split->rows[index] + row_offset(split, field, sample);
}

int64_t split_field_bytes(const Split *split, const Field *field)
{
    return split->count ? row_offset(split, field, split->count - 1) + field_row_bytes(field) : 0;
}
