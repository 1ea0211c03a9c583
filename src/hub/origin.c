#include "hub/origin.h"

#include "config/write.h"
#include "formats/format.h"

#include <string.h>
#include <unistd.h>

/* All together they must fit in a checkpoint's header. */
enum { MAX_SMALL_FILE_BYTES = 24 << 20 };

const char *const hub_small_files[] = {
    HUB_CONFIG,
    "preprocessor_config.json",
    "generation_config.json",
    HUB_TOKENIZER,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "vocab.txt",
    "LICENSE",
    [HUB_FIRST_POOLING_FILE] = "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    NULL,
};

bool hub_origin_record(Arena *arena, const char *folder, const Tree *weights,
                       const Safetensors *tensors, const char **record, Error *error)
{
    *record = NULL;
    if (access(path_join(arena, folder, HUB_CONFIG), F_OK) != 0)
        return true;
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "weights",
                    weights->kind == TREE_MAP ? tree_write_line(arena, weights) : "{}");
    json_begin_object(&json, "tensors");
    VEC_EACH (tensor, tensors->tensors)
        json_put_raw(&json, tensor->name, dims_text(arena, tensor->array.dim, tensor->array.rank));
    json_end_object(&json);
    json_begin_object(&json, "files");
    for (const char *const *name = hub_small_files; *name; name++) {
        const char *path = path_join(arena, folder, *name);
        Bytes bytes = {0};
        if (access(path, F_OK) != 0)
            continue;
        if (!file_read(arena, path, MAX_SMALL_FILE_BYTES, &bytes, error))
            return false;
        json_put_string(&json, *name, (const char *)bytes.data);
    }
    json_end_object(&json);
    json_end_object(&json);
    *record = text_string(&text);
    return true;
}

static bool read_tensors(Arena *arena, const Json *shapes, Safetensors *tensors)
{
    for (int i = 0; i < json_count(shapes); i++) {
        const Json *shape = json_at(shapes, i);
        Array array = {ELEMENT_F32, .rank = json_count(shape)};
        bool is_sound = shape->key && array.rank <= ARRAY_MAX_RANK;
        for (int axis = 0; is_sound && axis < array.rank; axis++) {
            array.dim[axis] = json_integer(json_at(shape, axis), -1);
            is_sound = array.dim[axis] >= 0;
        }
        if (!is_sound || array_bytes(&array) < 0)
            return false;
        VEC_PUSH(arena, tensors->tensors, (NamedArray){shape->key, array});
    }
    return true;
}

static bool read_parts(Arena *arena, const Json *json, HubOrigin *origin, Error *error)
{
    *origin = (HubOrigin){.files = json_get(json, "files")};
    const char *settings = json_string(json_get(origin->files, HUB_CONFIG), "");
    Config *config = ARENA_NEW(arena, Config);
    return format_parse_json(arena, HUB_CONFIG,
                             (Bytes){(const uint8_t *)settings, strlen(settings)}, &origin->config,
                             error) &&
           config_parse_embedded(config, arena, "weights",
                                 json_string(json_get(json, "weights"), ""), (Overrides){0},
                                 error) &&
           options_read_part(config, &naming_schema, config->root, &origin->naming, error) &&
           naming_check(&origin->naming, error) &&
           ((origin->config->kind == JSON_OBJECT &&
             read_tensors(arena, json_get(json, "tensors"), &origin->tensors)) ||
            error_set(error, STATUS_INPUT, "its settings or its shapes are malformed"));
}

bool hub_origin_read(Arena *arena, const char *record, HubOrigin *origin, Error *error)
{
    const Json *json = NULL;
    return (json_parse(arena, record, strlen(record), &json, error) &&
            read_parts(arena, json, origin, error)) ||
           error_prefix(error, "the record of the published model is damaged");
}
