#include "draft/reading.h"

#include "draft/data_section.h"

#include <string.h>

/* Only the count, the classes and the files' own size of a set of pictures matter here. */
enum { PROBED_SIDE = 32 };

bool reading_is_given(const Reading *reading, const char *start)
{
    const char *key = arena_format(reading->arena, "data.%s", start);
    for (int i = 0; i < reading->request->overrides.count; i++)
        if (strncmp(reading->request->overrides.items[i], key, strlen(key)) == 0)
            return true;
    return false;
}

bool reading_configure(const Reading *reading, Settings settings, Config *config, Error *error)
{
    Arena *arena = reading->arena;
    const DraftRequest *request = reading->request;
    Names all = {0};
    VEC_PUSH(arena, all,
             arena_format(arena, "data.path=%s", yaml_text(arena, request->path, false)));
    /* The user's keys come later and so replace these, but `column` would clash with `columns`. */
    bool has_inputs = reading_is_given(reading, "fields.x.column");
    VEC_EACH (setting, settings)
        if (!has_inputs || !strstr(setting->key, "fields.x.column"))
            VEC_PUSH(arena, all, arena_format(arena, "data.%s=%s", setting->key, setting->value));
    for (int i = 0; i < request->overrides.count; i++) {
        const char *override = request->overrides.items[i];
        if (strncmp(override, "data.", strlen("data.")) != 0)
            return error_set(error, STATUS_INPUT,
                             "draft takes only keys under 'data'; give %s when you train",
                             override);
        VEC_PUSH(arena, all, override);
    }
    return config_parse(config, arena, "draft", "{}", (Overrides){all.items, all.count}, error);
}

bool reading_load(Reading *reading, Settings more, Error *error)
{
    Settings settings = {0};
    VEC_EACH (setting, reading->settings)
        VEC_PUSH(reading->arena, settings, *setting);
    VEC_EACH (setting, more)
        VEC_PUSH(reading->arena, settings, *setting);
    Config *config = &reading->config;
    DataRequest request = {
        .largest_side = PROBED_SIDE, .is_for_draft = true, .progress = reading->request->progress};
    reading->dataset = (Dataset){0};
    return reading_configure(reading, settings, config, error) &&
           data_spec_read(config, tree_get(config->root, "data"), &reading->spec, error) &&
           dataset_load(reading->arena, &reading->spec, &request, &reading->dataset, error);
}
