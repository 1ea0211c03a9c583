#include "base/text.h"
#include "config/values.h"
#include "model/function.h"
#include "reference/catalog.h"
#include "reference/reference.h"

#include <ctype.h>
#include <string.h>

static const char *title(Arena *arena, const Topic *topic)
{
    if (!topic->variants)
        return *topic->path ? topic->path : "Top level";
    const char *name = topic->variants->name;
    return arena_format(arena, "%c%s types", toupper((unsigned char)*name), name + 1);
}

static void put_link(Text *text, const Topic *topic)
{
    const char *heading = title(text->arena, topic);
    text_printf(text, "[%s](#", topic->variants ? topic->variants->name : topic->schema->name);
    for (const char *at = heading; *at; at++)
        if (*at != '.')
            text_printf(text, "%c", *at == ' ' ? '-' : tolower((unsigned char)*at));
    text_puts(text, ")");
}

static const char *type_name(const Option *option)
{
    static const char *const names[OPTION_FLATTEN] = {
        [OPTION_BOOL] = "true or false",  [OPTION_INT] = "whole number",
        [OPTION_NUMBER] = "number",       [OPTION_PAIR] = "pair",
        [OPTION_INTS] = "whole numbers",  [OPTION_NUMBERS] = "numbers",
        [OPTION_STRING] = "text",         [OPTION_STRINGS] = "names",
        [OPTION_PATH] = "path",           [OPTION_INTERVAL] = "interval",
        [OPTION_INTERVALS] = "intervals", [OPTION_PATTERNS] = "pattern list",
        [OPTION_EXPR] = "expression",     [OPTION_SIZE] = "size",
    };
    if (option->only_seconds || option->no_seconds)
        return option->only_seconds ? "time" : "steps or epochs";
    return names[option->type] ? names[option->type] : "";
}

static void put_type(Text *text, const Catalog *catalog, const Option *option)
{
    const Topic *topic = catalog_find(catalog, option);
    if (option_holds(option) != HOLDS_ONE)
        text_printf(text, "%s%s", option_holds(option) == HOLDS_LIST ? "list" : "map",
                    topic ? " of " : "");
    if (topic)
        put_link(text, topic);
    if (option->length)
        text_printf(text, "%d ", option->length);
    text_puts(text, type_name(option));
    if (option->range)
        text_printf(text, ", %s", range_describe(text->arena, option_range(option)));
    if (option->choices)
        text_printf(text, "%s%s", option->type == OPTION_CHOICE ? "" : "; or ",
                    words_describe(text->arena, option->choices));
}

static void put_prose(Text *text, const char *prose)
{
    for (const char *at = prose; at && *at; at++)
        text_printf(text, "%s%c", strchr("|*<", *at) ? "\\" : "", *at);
}

static void put_table(Text *text, const Catalog *catalog, const Schema *schema)
{
    OptionVec options = catalog_options(text->arena, schema);
    if (options.count)
        text_puts(text, "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    VEC_EACH (option, options) {
        text_printf(text, "| `%s` | ", option->name);
        put_type(text, catalog, option);
        if (option->fallback)
            text_printf(text, " | `%s` | ", option->fallback);
        else
            text_puts(text, option->required ? " | required | " : " | | ");
        put_prose(text, option->help);
        text_puts(text, " |\n");
    }
}

static void put_schema(Text *text, const Catalog *catalog, const Schema *schema)
{
    text_puts(text, "\n");
    put_prose(text, schema->help);
    if (schema->shorthand)
        text_printf(text, " A value in place of the map is its `%s`.", schema->shorthand);
    text_puts(text, "\n");
    put_table(text, catalog, schema);
}

/* A family may be part of another, as activations are of layers. */
static bool is_described_before(const Catalog *catalog, const Topic *topic, const Schema *schema)
{
    for (const Topic *other = catalog->items; other < topic; other++)
        for (int i = 0; other->variants && other->variants->at(i); i++)
            if (other->variants->at(i) == schema)
                return true;
    return false;
}

static void put_family(Text *text, const Catalog *catalog, const Topic *topic)
{
    const Variants *variants = topic->variants;
    text_puts(text, "\n`type` is one of");
    for (int i = 0; variants->at(i); i++)
        text_printf(text, "%s `%s`", i ? "," : "", variants->at(i)->name);
    if (variants->fallback)
        text_printf(text, ". The default is `%s`", variants->fallback);
    text_puts(text, variants->common ? ". Every type takes these keys:\n" : ".\n");
    put_table(text, catalog, variants->common);
    for (int i = 0; variants->at(i); i++) {
        if (is_described_before(catalog, topic, variants->at(i)))
            continue;
        text_printf(text, "\n### %s\n", variants->at(i)->name);
        put_schema(text, catalog, variants->at(i));
    }
}

const char *reference_markdown(Arena *arena)
{
    Text text = {.arena = arena};
    text_puts(&text, "# Config reference\n\n"
                     "Every key of a config; [Configs](config.md) explains the types. This page is "
                     "what `nntrain reference`\nprints, and `make docs` rewrites it.\n");
    Catalog catalog = catalog_build(arena);
    VEC_EACH (topic, catalog) {
        text_printf(&text, "\n## %s\n", title(arena, topic));
        if (topic->variants)
            put_family(&text, &catalog, topic);
        else
            put_schema(&text, &catalog, topic->schema);
    }
    text_puts(&text, "\n## Functions\n\nAn expression may call these, the activations, and its "
                     "config's networks.\n\n");
    for (int i = 0; function_at(i); i++)
        text_printf(&text, "- `%s(%s)`\n", function_at(i)->name, function_at(i)->usage);
    return text_string(&text);
}
