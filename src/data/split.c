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
