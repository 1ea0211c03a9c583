#include "base/table.h"
#include "base/text.h"
#include "config/values.h"
#include "model/function.h"
#include "reference/catalog.h"
#include "reference/reference.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* A longer row is given once, and the other types that have it refer to that one. */
enum { LONGEST_REPEATED_ROW = 300 };

typedef struct {
    Text text;
    Catalog catalog;
    Table rows;   /* from each row to an index in `owners` */
    Names owners; /* the types that first had them */
} Page;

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

/* Bounds that only keep arithmetic from overflowing would bury those that mean something. */
static void put_range(Text *text, Range range)
{
    range.low = range.low > -1e9 ? range.low : -INFINITY;
    range.high = range.high < 1e9 ? range.high : INFINITY;
    if (range.low > 0 && range.low < 1e-9)
        range = (Range){.low_open = true, .high = range.high, .high_open = range.high_open};
    if (isfinite(range.low) && isfinite(range.high) && !range.low_open && !range.high_open)
        text_printf(text, ", %.15g to %.15g", range.low, range.high);
    else if (isfinite(range.low) || isfinite(range.high))
        text_printf(text, ", %s", range_describe(text->arena, range));
}

static void put_type(Text *text, const Catalog *catalog, const Option *option)
{
    const Topic *topic = catalog_find(catalog, option);
    if (option_holds(option) != HOLDS_ONE)
        text_printf(text, "%s%s", option_holds(option) == HOLDS_LIST ? "list" : "map",
                    topic ? " of " : "");
    if (topic)
        put_link(text, topic);
    else if (option->type == OPTION_TREE && option->holds == HOLDS_ONE)
        text_puts(text, "as described");
    if (option->length)
        text_printf(text, "%d ", option->length);
    text_puts(text, type_name(option));
    put_range(text, option_range(option));
    if (option->choices)
        text_printf(text, "%s%s", option->type == OPTION_CHOICE ? "" : "; or ",
                    words_describe(text->arena, option->choices));
}

static void put_prose(Text *text, const char *prose)
{
    for (const char *at = prose; at && *at; at++)
        text_printf(text, "%s%c", strchr("|*<", *at) ? "\\" : "", *at);
}

static void put_row(Page *page, const char *owner, const Option *option)
{
    Text row = {.arena = page->text.arena};
    put_type(&row, &page->catalog, option);
    if (option->fallback)
        text_printf(&row, " | `%s` | ", option->fallback);
    else
        text_puts(&row, option->required ? " | required | " : " | | ");
    put_prose(&row, option->help);

    const char *cells = text_string(&row);
    int first = table_intern(&page->rows, cells, row.length, page->owners.count);
    if (first == page->owners.count)
        VEC_PUSH(row.arena, page->owners, owner);
    else if (row.length > LONGEST_REPEATED_ROW)
        cells = arena_format(row.arena, " | | As for [%s](#%s).", page->owners.items[first],
                             page->owners.items[first]);
    text_printf(&page->text, "| `%s` | %s |\n", option->name, cells);
}

static void put_table(Page *page, const Schema *schema)
{
    OptionVec options = catalog_options(page->text.arena, schema);
    if (options.count)
        text_puts(&page->text, "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
    VEC_EACH (option, options)
        put_row(page, schema->name, option);
}

static void put_schema(Page *page, const Schema *schema)
{
    Text *text = &page->text;
    text_puts(text, "\n");
    put_prose(text, schema->help);
    if (schema->shorthand)
        text_printf(text, " A value in place of the map is its `%s`.", schema->shorthand);
    text_puts(text, "\n");
    put_table(page, schema);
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

static void put_family(Page *page, const Topic *topic)
{
    Text *text = &page->text;
    const Variants *variants = topic->variants;
    text_puts(text, "\n`type` is one of");
    for (int i = 0; variants->at(i); i++)
        text_printf(text, "%s `%s`", i ? "," : "", variants->at(i)->name);
    if (variants->fallback)
        text_printf(text, ". The default is `%s`", variants->fallback);
    text_puts(text, variants->common ? ". Every type takes these keys:\n" : ".\n");
    if (variants->common)
        put_table(page, variants->common);
    for (int i = 0; variants->at(i); i++) {
        if (is_described_before(&page->catalog, topic, variants->at(i)))
            continue;
        text_printf(text, "\n### %s\n", variants->at(i)->name);
        put_schema(page, variants->at(i));
    }
}

const char *reference_markdown(Arena *arena)
{
    Page page = {.text.arena = arena, .catalog = catalog_build(arena), .rows.arena = arena};
    Text *text = &page.text;
    text_puts(text, "# Config reference\n\n"
                    "Every key of a config; [Configs](config.md) explains the types. This page is "
                    "what `nntrain reference`\nprints, and `make docs` rewrites it. It leaves out "
                    "bounds of a billion or more, which the\n[JSON Schema](nntrain.schema.json) "
                    "has.\n");
    VEC_EACH (topic, page.catalog) {
        text_printf(text, "\n## %s\n", title(arena, topic));
        if (topic->variants)
            put_family(&page, topic);
        else
            put_schema(&page, topic->schema);
    }
    text_puts(text, "\n## Functions\n\nAn expression may call these, the activations, and its "
                    "config's networks.\n[Expressions](expressions.md#functions) says what each "
                    "gives.\n\n");
    for (int i = 0; function_at(i); i++)
        text_printf(text, "- `%s(%s)`\n", function_at(i)->name, function_at(i)->usage);
    return text_string(text);
}
