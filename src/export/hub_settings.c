#include "export/hub_settings.h"

#include "hub/photos.h"
#include "hub/settings.h"

#include <stdlib.h>

static const char *label_of(Arena *arena, const Prediction *scores, int index)
{
    /* One score alone is that of the second class. */
    if (prediction_picks_class(scores))
        return classes_name(arena, &scores->classes_of->classes,
                            index + (scores->shape.dim[0] == 1));
    const char *name = scores->target ? field_channel_name(arena, scores->target, index) : NULL;
    return name ? name : arena_format(arena, "LABEL_%d", index);
}

/* Changes a member of one of the config's objects, if it has that already. */
static const Json *with_nested(Arena *arena, const Json *config, const char *object_key,
                               const char *key, const Json *value)
{
    const Json *object = json_get(config, object_key);
    return json_get(object, key)
               ? settings_with(arena, config, object_key, settings_with(arena, object, key, value))
               : config;
}

static const Json *with_timm_labels(Arena *arena, const Json *config, const Prediction *scores)
{
    int count = (int)scores->shape.dim[0];
    Json *names = ARENA_ARRAY(arena, Json, count);
    for (int i = 0; i < count; i++)
        names[i] = *SETTING_STRING(label_of(arena, scores, i));
    /* timm knows ImageNet's labels by itself, where a folder names none. */
    bool is_named = !scores->classes_of || scores->classes_of->classes.names;
    const Change changes[] = {
        {"num_classes", SETTING_NUMBER(count)},
        {"label_names", is_named ? SETTING_LIST(names, count) : NULL},
        {"label_descriptions", NULL},
    };
    config = with_nested(arena, config, "model_args", "num_classes", SETTING_NUMBER(count));
    config = with_nested(arena, config, "pretrained_cfg", "num_classes", SETTING_NUMBER(count));
    return settings_changed(arena, config, changes, COUNT_OF(changes));
}

static const Json *with_labels(Arena *arena, const Json *config, const Prediction *scores)
{
    int count = (int)scores->shape.dim[0];
    Json *names = ARENA_ARRAY(arena, Json, count);
    Json *ids = ARENA_ARRAY(arena, Json, count);
    for (int i = 0; i < count; i++) {
        const char *name = label_of(arena, scores, i);
        names[i] = (Json){JSON_STRING, .key = arena_format(arena, "%d", i), .string = name};
        ids[i] = (Json){JSON_NUMBER, .key = name, .number = i};
    }
    const char *problem = scores->classes_of && count > 1 ? "single_label_classification"
                          : scores->classes_of || (scores->target && scores->target->class_counts)
                              ? "multi_label_classification"
                              : "regression";
    const Change changes[] = {
        {"id2label", &(Json){JSON_OBJECT, count, .items = names}},
        {"label2id", &(Json){JSON_OBJECT, count, .items = ids}},
        {"problem_type", scores->target ? SETTING_STRING(problem) : NULL},
        {"num_labels", NULL},
        {"_num_labels", NULL},
    };
    return settings_changed(arena, config, changes, COUNT_OF(changes));
}

/* One for each channel, with no more digits than a float has. */
static const Json *statistic_list(Arena *arena, const Field *x, const float *values, float usual)
{
    int count = (int)field_channels(x);
    Json *items = ARENA_ARRAY(arena, Json, count);
    for (int i = 0; i < count; i++) {
        float value = x->statistic_count ? values[i % x->statistic_count] : usual;
        items[i] = *SETTING_NUMBER(strtod(float_text(value).text, NULL));
    }
    return arena_copy(arena, SETTING_LIST(items, count), sizeof(Json));
}

/* False if the model reads no photos. */
static bool describe_photos(Arena *arena, const Export *export, PhotoInput *input)
{
    int index = fields_find(export->program->fields, "x");
    const Field *x = index < 0 ? NULL : &export->program->fields.items[index];
    if (!x || x->rank != 3)
        return false;
    *input = (PhotoInput){x->dim[0],
                          x->dim[1],
                          x->dim[2],
                          data_spec_field(export->data, "x")->framing,
                          x->scale,
                          .mean = statistic_list(arena, x, x->mean, 0),
                          .std = statistic_list(arena, x, x->std, 1)};
    return true;
}

static const Json *with_file(Arena *arena, const Json *files, const char *name, const Json *json)
{
    const char *text = arena_format(arena, "%s\n", settings_text(arena, json));
    return settings_with(arena, files, name, SETTING_STRING(text));
}

bool hub_settings_update(Arena *arena, const Export *export, const Prediction *scores,
                         const HubOrigin *origin, const Json **files, Error *error)
{
    static const char *const precision_keys[] = {"dtype", "torch_dtype"};
    const char *class = origin->naming.transformers_class;
    const Json *config = origin->config;
    const Json *preprocessor = NULL;
    bool is_timm = !json_get(config, "model_type");
    if (!hub_origin_json(arena, origin, HUB_PREPROCESSOR, &preprocessor, error))
        return false;
    for (int i = 0; i < COUNT_OF(precision_keys); i++)
        if (json_get(config, precision_keys[i]))
            config = settings_with(arena, config, precision_keys[i], SETTING_STRING("float32"));
    const Json class_name = *SETTING_STRING(class);
    if (class)
        config = settings_with(arena, config, "architectures", SETTING_LIST(&class_name, 1));
    if (scores->shape.rank == 1 && (scores->target || class))
        config =
            is_timm ? with_timm_labels(arena, config, scores) : with_labels(arena, config, scores);
    *files = origin->files;
    PhotoInput photos;
    if (describe_photos(arena, export, &photos)) {
        if (is_timm)
            config = hub_photos_for_timm(arena, config, &photos);
        else
            *files = with_file(arena, *files, HUB_PREPROCESSOR,
                               hub_photos_for_transformers(arena, preprocessor, &photos));
    }
    *files = with_file(arena, *files, HUB_CONFIG, config);
    return true;
}
