#include "report/differences.h"

#include "train/settings.h"

#include <string.h>

/* Sweeping optimizer.type, say, brings each type's own options into the configs. A trial's name has
 * the keys that were swept. */
static bool comes_with_a_type(Arena *arena, const char *key, const char *name)
{
    const char *dot = strrchr(key, '.');
    return dot && strstr(name, arena_format(arena, "%.*s.type=", (int)(dot - key), key)) &&
           !strstr(name, arena_format(arena, "%s=", key));
}

static bool is_shown(Arena *arena, const Records *records, const ConfigChange *change)
{
    return !(records->are_averaged && key_repeats_setting(change->path)) &&
           !comes_with_a_type(arena, change->path, records->settings.items->name);
}

bool differences_find(Arena *arena, const Records *records, Differences *found, Error *error)
{
    const Setting *settings = records->settings.items;
    *found =
        (Differences){.of_setting = ARENA_ARRAY(arena, ConfigChanges, records->settings.count)};
    Table known = {.arena = arena};
    for (int i = 1; i < records->settings.count; i++) {
        if (!config_diff(arena, settings[0].runs->config, settings[i].runs->config,
                         &found->of_setting[i], error))
            return error_prefix(error, "cannot compare %s with %s", settings[0].runs->path,
                                settings[i].runs->path);
        VEC_EACH (change, found->of_setting[i])
            if (is_shown(arena, records, change) &&
                table_intern(&known, change->path, strlen(change->path), i) == i)
                VEC_PUSH(arena, found->keys, *change);
    }
    return true;
}

const char *differences_value(const Differences *differences, const ConfigChange *key, int setting,
                              const char **instead)
{
    const char *value = key->before;
    *instead = NULL;
    VEC_EACH (change, differences->of_setting[setting]) {
        if (strcmp(change->path, key->path) == 0)
            value = change->after;
        else if (!*instead && (setting_is_under(key->path, change->path) ||
                               setting_is_under(change->path, key->path)))
            *instead = change->path;
    }
    return value;
}
