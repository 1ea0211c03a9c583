/* Selecting names by glob: ["generator.*"], ["!head.*"]. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *const *items;
    int count;
} PatternList;

/* The last pattern that matches decides, and one that starts with '!' excludes. If none matches,
 * the name is selected only by a list that starts with an exclusion. An empty list selects none. */
bool patterns_select(const PatternList *patterns, const char *name);
/* The first pattern that matches none of the names, which is likely a slip; else NULL. */
const char *patterns_find_unused(const PatternList *patterns, const char *const *names, int count);
