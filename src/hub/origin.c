#include "hub/origin.h"

#include "config/write.h"
#include "formats/format.h"
#include "hub/photos.h"
#include "hub/tokenizer.h"

#include <string.h>

/* All together they must fit in a checkpoint's header. */
enum { MAX_SMALL_FILE_BYTES = 24 << 20 };

const HubFile hub_small_files[] = {
    {HUB_CONFIG, FILE_OF_MODEL},
    {HUB_PREPROCESSOR, FILE_OF_MODEL},
    {"generation_config.json", FILE_OF_MODEL},
    {HUB_TOKENIZER, FILE_OF_MODEL},
    {HUB_TOKENIZER_SETTINGS, FILE_OF_MODEL},
    {"special_tokens_map.json", FILE_OF_MODEL},
    {"chat_template.jinja", FILE_OF_MODEL},
    {"LICENSE", FILE_OF_MODEL},
    {"vocab.txt", FILE_OF_TOKEN_LISTS},
    {"vocab.json", FILE_OF_TOKEN_LISTS},
    {"merges.txt", FILE_OF_TOKEN_LISTS},
    {"added_tokens.json", FILE_OF_TOKEN_LISTS},
    {"modules.json", FILE_OF_EMBEDDING},
    {"sentence_bert_config.json", FILE_OF_EMBEDDING},
    {"config_sentence_transformers.json", FILE_OF_EMBEDDING},
    {"1_Pooling/config.json", FILE_OF_EMBEDDING},
    {0},
};

bool hub_origin_record(Arena *arena, const char *folder, const Tree *weights,
                       const Safetensors *tensors, const char **record, Error *error)
{
    *record = NULL;
    if (!hub_has(arena, folder, HUB_CONFIG))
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
    for (const HubFile *file = hub_small_files; file->name; file++) {
        Bytes bytes = {0};
        if (!hub_has(arena, folder, file->name) ||
            (file->use == FILE_OF_TOKEN_LISTS && hub_has(arena, folder, HUB_TOKENIZER)))
            continue;
        if (!file_read(arena, path_join(arena, folder, file->name), MAX_SMALL_FILE_BYTES, &bytes,
                       error))
            return false;
        json_put_string(&json, file->name, (const char *)bytes.data);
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

bool hub_origin_json(Arena *arena, const HubOrigin *origin, const char *name, const Json **json,
                     Error *error)
{
    const char *text = json_string(json_get(origin->files, name), NULL);
    *json = NULL;
    return !text || format_parse_json(arena, name, (Bytes){(const uint8_t *)text, strlen(text)},
                                      json, error);
}

static bool read_parts(Arena *arena, const Json *json, HubOrigin *origin, Error *error)
{
    *origin = (HubOrigin){.files = json_get(json, "files")};
    Config *config = ARENA_NEW(arena, Config);
    return hub_origin_json(arena, origin, HUB_CONFIG, &origin->config, error) &&
           config_parse_embedded(config, arena, "weights",
                                 json_string(json_get(json, "weights"), ""), (Overrides){0},
                                 error) &&
           options_read_part(config, &naming_schema, config->root, &origin->naming, error) &&
           naming_check(&origin->naming, error) &&
           ((origin->config && origin->config->kind == JSON_OBJECT &&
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
