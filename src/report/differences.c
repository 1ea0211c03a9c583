#include "report/differences.h"

#include <string.h>

bool differences_find(Arena *arena, const Records *records, Differences *found, Error *error)
{
    const Record *runs = records->runs.items;
    *found = (Differences){.of_run = ARENA_ARRAY(arena, ConfigChanges, records->runs.count)};
    Table known = {.arena = arena};
    for (int i = 1; i < records->runs.count; i++) {
        if (!config_diff(arena, runs[0].config, runs[i].config, &found->of_run[i], error))
            return error_prefix(error, "cannot compare %s with %s", runs[0].path, runs[i].path);
        VEC_EACH (change, found->of_run[i])
            if (table_intern(&known, change->path, strlen(change->path), i) == i)
                VEC_PUSH(arena, found->keys, *change);
    }
    return true;
}

static bool is_below(const char *path, const char *above)
{
    return strncmp(path, above, strlen(above)) == 0 && path[strlen(above)] == '.';
}

const char *differences_value(const Differences *differences, const ConfigChange *key, int run,
                              const char **instead)
{
    const char *value = key->before;
    *instead = NULL;
    VEC_EACH (change, differences->of_run[run]) {
        if (strcmp(change->path, key->path) == 0)
            value = change->after;
        else if (!*instead &&
                 (is_below(key->path, change->path) || is_below(change->path, key->path)))
            *instead = change->path;
    }
    return value;
}
