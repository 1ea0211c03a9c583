#include "base/pattern.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Whether a glob (`*`, `?`, `[a-z]`; `*` crosses dots) matches the whole name, or the part of it
 * before some dot: "conv1" matches "conv1.weight". The glob has no leading '!'. */
static bool pattern_matches(const char *glob, const char *name)
{
    char *prefix = strdup(name);
    if (!prefix)
        return fnmatch(glob, name, 0) == 0;
    bool found = fnmatch(glob, prefix, 0) == 0;
    for (char *dot = strrchr(prefix, '.'); dot && !found; dot = strrchr(prefix, '.')) {
        *dot = '\0';
        found = fnmatch(glob, prefix, 0) == 0;
    }
    free(prefix);
    return found;
}

static bool excludes(const char *pattern)
{
    return pattern[0] == '!';
}

bool patterns_select(const PatternList *patterns, const char *name)
{
    for (int i = patterns->count - 1; i >= 0; i--) {
        const char *pattern = patterns->items[i];
        if (pattern_matches(pattern + excludes(pattern), name))
            return !excludes(pattern);
    }
    return patterns->count && excludes(patterns->items[0]);
}

const char *patterns_find_unused(const PatternList *patterns, const char *const *names, int count)
{
    for (int i = 0; i < patterns->count; i++) {
        const char *pattern = patterns->items[i];
        int at = 0;
        while (at < count && !pattern_matches(pattern + excludes(pattern), names[at]))
            at++;
        if (at == count)
            return pattern;
    }
    return NULL;
}
