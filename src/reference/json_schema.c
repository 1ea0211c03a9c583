/* The JSON Schema, in draft 7, which editors know best. It cannot follow `extends`, so any key may
 * be absent or null; and since any number may be arithmetic, a string will do for one. */
#include "base/json.h"
#include "config/values.h"
#include "reference/catalog.h"
#include "reference/reference.h"

#include <math.h>
#include <string.h>

typedef struct {
    Arena *arena;
    JsonWriter *json;
    Catalog catalog;
} Writer;

static void put_types(Writer *writer, const char *types)
{
    json_put_raw(writer->json, "type", arena_format(writer->arena, "[%s,\"null\"]", types));
}

static void put_bounds(JsonWriter *json, const Option *option)
{
    Range range = option_range(option);
    if (isfinite(range.low))
        json_put_number(json, range.low_open ? "exclusiveMinimum" : "minimum", range.low);
    if (isfinite(range.high))
        json_put_number(json, range.high_open ? "exclusiveMaximum" : "maximum", range.high);
}

static void put_words(JsonWriter *json, const char *key, const char *const *words, bool or_null)
{
    json_begin_array(json, key);
    for (; *words; words++) {
        if (strcmp(*words, "true") == 0 || strcmp(*words, "false") == 0)
            json_put_raw(json, NULL, *words);
        else
            json_put_string(json, NULL, *words);
    }
    if (or_null)
        json_put_value(json, NULL, NULL);
    json_end_array(json);
}

static void put_plain_value(Writer *writer, const Option *option)
{
    static const char *const types[OPTION_FLATTEN] = {
        [OPTION_BOOL] = "\"boolean\"",
        [OPTION_INT] = "\"integer\",\"string\"",
        [OPTION_NUMBER] = "\"number\",\"string\"",
        [OPTION_PAIR] = "\"integer\",\"string\",\"array\"",
        [OPTION_INTS] = "\"integer\",\"string\",\"array\"",
        [OPTION_NUMBERS] = "\"number\",\"string\",\"array\"",
        [OPTION_STRING] = "\"string\",\"number\"",
        [OPTION_STRINGS] = "\"string\",\"number\",\"array\"",
        [OPTION_PATH] = "\"string\"",
        [OPTION_INTERVAL] = "\"string\"",
        [OPTION_INTERVALS] = "\"string\",\"array\"",
        [OPTION_SIZE] = "\"string\"",
        [OPTION_PATTERNS] = "\"string\",\"array\"",
        [OPTION_EXPR] = "\"string\",\"number\",\"array\"",
    };
    if (types[option->type])
        put_types(writer, types[option->type]);
    else if (option->holds == HOLDS_MAP)
        put_types(writer, "\"object\"");
    if (option->type != OPTION_INTERVAL && option->type != OPTION_INTERVALS)
        put_bounds(writer->json, option);
    if (option->type == OPTION_CHOICE)
        put_words(writer->json, "enum", option->choices, true);
    else if (option->choices)
        put_words(writer->json, "examples", option->choices, false);
}

static void put_topic_value(Writer *writer, const Option *option, const Topic *topic)
{
    const char *reference =
        arena_format(writer->arena, "{\"$ref\":\"#/definitions/%s\"}", topic->path);
    if (option_holds(option) == HOLDS_MAP) {
        put_types(writer, "\"object\"");
        json_put_raw(writer->json, "additionalProperties", reference);
        return;
    }
    json_begin_array(writer->json, "anyOf");
    json_put_raw(writer->json, NULL, reference);
    if (option_holds(option) == HOLDS_LIST)
        json_put_raw(writer->json, NULL,
                     arena_format(writer->arena, "{\"type\":\"array\",\"items\":%s}", reference));
    if (option->type == OPTION_POINTER)
        json_put_raw(writer->json, NULL, "{\"type\":\"boolean\"}");
    json_end_array(writer->json);
}

static void put_properties(Writer *writer, const Schema *schema)
{
    OptionVec options = catalog_options(writer->arena, schema);
    VEC_EACH (option, options) {
        const char *help = option->help;
        if (option->fallback)
            help = arena_format(writer->arena, "%s Default: %s.", help, option->fallback);
        json_begin_object(writer->json, option->name);
        json_put_string(writer->json, "description", help);
        const Topic *topic = catalog_find(&writer->catalog, option);
        if (topic)
            put_topic_value(writer, option, topic);
        else
            put_plain_value(writer, option);
        json_end_object(writer->json);
    }
}

static void put_schema(Writer *writer, const Schema *schema)
{
    json_put_string(writer->json, "description", schema->help);
    put_types(writer,
              schema->shorthand ? "\"object\",\"string\",\"number\",\"array\"" : "\"object\"");
    json_begin_object(writer->json, "properties");
    put_properties(writer, schema);
    json_end_object(writer->json);
    json_put_bool(writer->json, "additionalProperties", false);
}

/* If the map's type is this one, then it has these keys and the family's, and no others. */
static void put_variant(Writer *writer, const Variants *variants, const Schema *schema)
{
    JsonWriter *json = writer->json;
    json_begin_object(json, NULL);
    json_put_raw(
        json, "if",
        arena_format(writer->arena,
                     "{\"properties\":{\"type\":{\"const\":\"%s\"}},\"required\":[\"type\"]}",
                     schema->name));
    json_begin_object(json, "then");
    json_begin_object(json, "properties");
    json_begin_object(json, "type");
    json_put_string(json, "description", schema->help);
    json_end_object(json);
    OptionVec common = catalog_options(writer->arena, variants->common);
    VEC_EACH (option, common)
        json_put_bool(json, option->name, true);
    put_properties(writer, schema);
    json_end_object(json);
    json_put_bool(json, "additionalProperties", false);
    json_end_object(json);
    json_end_object(json);
}

static void put_type_names(JsonWriter *json, const char *key, const Variants *variants)
{
    json_begin_object(json, key);
    json_begin_array(json, "enum");
    for (int i = 0; variants->at(i); i++)
        json_put_string(json, NULL, variants->at(i)->name);
    json_end_array(json);
    json_end_object(json);
}

static void put_family(Writer *writer, const Variants *variants)
{
    JsonWriter *json = writer->json;
    json_begin_array(json, "anyOf");
    put_type_names(json, NULL, variants);
    json_begin_object(json, NULL);
    put_types(writer, "\"object\"");
    json_begin_object(json, "properties");
    put_type_names(json, "type", variants);
    put_properties(writer, variants->common);
    json_end_object(json);
    json_begin_array(json, "allOf");
    for (int i = 0; variants->at(i); i++)
        put_variant(writer, variants, variants->at(i));
    json_end_array(json);
    json_end_object(json);
    json_end_array(json);
}

const char *reference_json_schema(Arena *arena)
{
    Text text = {.arena = arena};
    Writer writer = {arena, &(JsonWriter){.text = &text}, catalog_build(arena)};
    json_begin_object(writer.json, NULL);
    json_put_string(writer.json, "$schema", "http://json-schema.org/draft-07/schema#");
    json_put_string(writer.json, "title", "nntrain config");
    put_schema(&writer, writer.catalog.items[0].schema);
    json_begin_object(writer.json, "definitions");
    for (int i = 1; i < writer.catalog.count; i++) {
        const Topic *topic = &writer.catalog.items[i];
        json_begin_object(writer.json, topic->path);
        if (topic->variants)
            put_family(&writer, topic->variants);
        else
            put_schema(&writer, topic->schema);
        json_end_object(writer.json);
    }
    json_end_object(writer.json);
    json_end_object(writer.json);
    return text_string(&text);
}
