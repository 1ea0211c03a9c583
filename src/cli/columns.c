#include "cli/columns.h"

#include "base/utf8.h"
#include "cli/terminal.h"
#include "data/columns/column.h"

#include <string.h>

/* A longer run of plain numbers, such as an image's pixels, is one line. */
enum { LONGEST_RUN = 30 };
/* A survey has whole questions as its headings. */
enum { LONGEST_NAME = 40 };

static bool is_plain(const FieldColumn *column)
{
    return strcmp(column->type, number_column.name) == 0 && !column->gaps && !column->words.count;
}

static const char *name_of(Arena *arena, const FieldColumn *column)
{
    const char *name = field_column_name(column);
    if (!name)
        return arena_format(arena, "%d", column->index);
    size_t shown = utf8_valid_length(name, strnlen(name, LONGEST_NAME));
    return arena_format(arena, "%.*s%s", (int)shown, name, name[shown] ? "..." : "");
}

static const char *type_of(const Field *field, const FieldColumn *column)
{
    return field->classes.count && column->width && !field->tokens ? "label" : column->type;
}

static const char *detail_of(Arena *arena, const Field *field, const FieldColumn *column)
{
    if (field->tokens)
        return arena_format(arena, "%s different tokens",
                            format_count(arena, field->classes.count));
    if (field->classes.count && column->width)
        return field->column_count == 1 ? classes_text(arena, &field->classes) : "";
    const char *detail = column_describe(arena, column);
    if (!column->flags_gaps)
        return detail;
    return arena_format(arena, "%s%swith a flag for empty cells", detail, *detail ? ", " : "");
}

static void add_field(Listing *listing, const Field *field)
{
    Arena *arena = listing->arena;
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        int run = 0;
        while (i + run < field->column_count && is_plain(column + run))
            run++;
        int count = run > LONGEST_RUN ? run : 1;
        i += count - 1;
        if (count > 1)
            listing_add(listing, "%s to %s", name_of(arena, column),
                        name_of(arena, &field->columns[i]));
        else
            listing_add(listing, "%s", name_of(arena, column));
        listing_add(listing, "%s", field->name);
        listing_add(listing, "%s", type_of(field, column));
        listing_add(listing, "%s",
                    column->width ? format_count(arena, (int64_t)count * column->width) : "");
        listing_add(listing, "%s", column->gaps ? format_count(arena, column->gaps) : "");
        listing_add(listing, "%s", detail_of(arena, field, column));
    }
}

void columns_print(Arena *arena, Fields fields)
{
    Listing listing = {.arena = arena, .layout = "lllrrl"};
    listing_add_words(&listing,
                      (const char *[]){"column", "field", "type", "width", "missing", "", NULL});
    int heading = listing.cells.count;
    for (int i = 0; i < fields.count; i++)
        add_field(&listing, &fields.items[i]);
    if (listing.cells.count == heading)
        return;
    listing_print(&listing, stdout);
    terminal_print(stdout, STYLE_PLAIN, "\n");
}

static void put_column(JsonWriter *json, const Field *field, const FieldColumn *column)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", column->name);
    json_put_integer(json, "index", column->index);
    json_put_string(json, "field", field->name);
    json_put_string(json, "type", type_of(field, column));
    json_put_integer(json, "width", column->width);
    json_put_integer(json, "missing", column->gaps);
    json_put_string(json, "detail", detail_of(json->text->arena, field, column));
    json_end_object(json);
}

void columns_put(JsonWriter *json, Fields fields)
{
    json_begin_array(json, "columns");
    for (const Field *field = fields.items; field < fields.items + fields.count; field++)
        for (int i = 0; i < field->column_count; i++)
            put_column(json, field, &field->columns[i]);
    json_end_array(json);
}
