#include "draft/data_section.h"

#include "base/humanize.h"
#include "base/numbers.h"
#include "config/build.h"
#include "config/write.h"

#include <string.h>

enum { LINE_WIDTH = 100, MOST_NAMED_COLUMNS = 24 };

const char *yaml_text(Arena *arena, const char *text, bool quoted)
{
    return tree_write_line(arena, &(Tree){.kind = TREE_SCALAR, .text = text, .quoted = quoted});
}

const char *column_reference(Arena *arena, const char *prefix, const FieldColumn *column)
{
    if (field_column_name(column))
        return yaml_text(arena, arena_format(arena, "%s%s", prefix, column->name), true);
    return arena_format(arena, *prefix ? "\"%s%d\"" : "%s%d", prefix, column->index);
}

const char *column_title(Arena *arena, const FieldColumn *column)
{
    return field_column_name(column) ? yaml_text(arena, column->name, false)
                                     : arena_format(arena, "column %d", column->index);
}

/* Wraps the words into lines, which break only after a `separator`. The first line starts with
 * `first`, and the others with `rest`. */
static void put_wrapped(Text *text, const char *first, const char *rest, const char *separator,
                        const char *words)
{
    for (const char *prefix = first; *words; prefix = rest) {
        const char *end = words;
        while (*end) {
            const char *next = strstr(end, separator);
            next = next ? next + strlen(separator) : strchr(end, '\0');
            if (end > words && strlen(prefix) + (size_t)(next - words) > LINE_WIDTH)
                break;
            end = next;
        }
        text_printf(text, "%s%.*s\n", prefix, (int)(end - words) - (*end != '\0'), words);
        words = end;
    }
}

void wrapped_put(Text *text, const char *first, const char *rest, const char *line)
{
    put_wrapped(text, first, rest, ", ", line);
}

void remark_put(Text *text, const char *words)
{
    put_wrapped(text, "  # ", "  # ", " ", words);
}

const char *path_seen_from(Arena *arena, const char *folder, const char *path)
{
    path = path_join(arena, path_absolute(arena, path_folder(arena, path)), path_name(arena, path));
    Text relative = {.arena = arena};
    const char *above = folder ? path_absolute(arena, folder) : "/";
    for (; strcmp(above, "/") != 0; above = path_folder(arena, above)) {
        size_t length = strlen(above);
        if (strncmp(path, above, length) == 0 && path[length] == '/') {
            text_puts(&relative, !relative.length && path[length + 1] == '~' ? "./" : "");
            text_puts(&relative, path + length + 1);
            return text_string(&relative);
        }
        text_puts(&relative, "../");
    }
    return path;
}

static const Tree *with_paths_from(Arena *arena, const char *folder, const Tree *tree)
{
    Tree *copy = arena_copy(arena, tree, sizeof *tree);
    if (tree->kind == TREE_SCALAR) {
        copy->text = path_seen_from(arena, folder, tree->text);
        copy->quoted = false;
    }
    copy->items = ARENA_ARRAY(arena, const Tree *, tree->count);
    for (int i = 0; i < tree->count; i++)
        copy->items[i] = with_paths_from(arena, folder, tree->items[i]);
    return copy;
}

/* For a path, or a map that has one under `file`. */
static const Tree *with_file_from(Arena *arena, const char *folder, const Tree *tree)
{
    const Tree *file = tree_get(tree, "file");
    if (!file)
        return with_paths_from(arena, folder, tree);
    return tree_with_entry(arena, tree, with_paths_from(arena, folder, file));
}

/* One key with its value, and the comment of the last setting at or below `path`. */
static void put_line(Text *text, int indent, const Tree *entry, const char *path, Settings settings)
{
    const char *comment = NULL;
    size_t length = strlen(path);
    VEC_EACH (setting, settings)
        if (setting->comment && strncmp(setting->key, path, length) == 0 &&
            (!setting->key[length] || setting->key[length] == '.'))
            comment = setting->comment;
    const char *line = arena_format(text->arena, "%*s%s: %s", indent, "",
                                    yaml_text(text->arena, entry->key, false),
                                    tree_write_line(text->arena, entry));
    if (!comment)
        text_printf(text, "%s\n", line);
    else if (strlen(line) + strlen("  # ") + strlen(comment) <= LINE_WIDTH)
        text_printf(text, "%s  # %s\n", line, comment);
    else
        text_printf(text, "%*s# %s\n%s\n", indent, "", comment, line);
}

/* A split's files are looked for under `path` if that is a folder, so theirs are made absolute. */
void data_section_put(Text *text, const Tree *data, Settings settings, const char *folder,
                      const char *remarks)
{
    Arena *arena = text->arena;
    text_puts(text, "data:\n");
    for (int i = 0; i < data->count; i++) {
        const Tree *entry = data->items[i];
        if (!strcmp(entry->key, "path") || !strcmp(entry->key, "fallback"))
            entry = with_paths_from(arena, folder, entry);
        else if (!strcmp(entry->key, "tokenizer"))
            entry = with_file_from(arena, folder, entry);
        else if (split_find(entry->key) >= 0)
            entry = with_paths_from(arena, NULL, entry);
        if (strcmp(entry->key, "fields") != 0)
            put_line(text, 2, entry, entry->key, settings);
    }
    const Tree *fields = tree_get(data, "fields");
    text_printf(text, "%s%s", remarks, fields ? "  fields:\n" : "");
    for (int i = 0; fields && i < fields->count; i++)
        put_line(text, 4, fields->items[i], arena_format(arena, "fields.%s", fields->items[i]->key),
                 settings);
}

static void put_column(Text *list, const FieldColumn *column)
{
    Arena *arena = list->arena;
    bool has_words = !strcmp(column->type, "category") || !strcmp(column->type, "tags");
    text_puts(list, column_title(arena, column));
    if (has_words)
        text_printf(list, " (%s%s", format_count(arena, column->words.count),
                    column->gaps ? "; " : ")");
    if (column->width && column->gaps)
        text_printf(list, "%s%s empty)", has_words ? "" : " (", format_count(arena, column->gaps));
}

static void put_type(Text *text, const Field *x, const FieldColumn *first)
{
    Text list = {.arena = text->arena};
    text_printf(&list, "%s%s: ", first->type, first->width ? "" : ", left out");
    int count = 0;
    for (const FieldColumn *column = first; column < x->columns + x->column_count; column++) {
        if (strcmp(column->type, first->type) != 0 || !column->width != !first->width ||
            ++count > MOST_NAMED_COLUMNS)
            continue;
        text_puts(&list, count > 1 ? ", " : "");
        put_column(&list, column);
    }
    if (count > MOST_NAMED_COLUMNS)
        text_printf(&list, " and %s more", format_count(text->arena, count - MOST_NAMED_COLUMNS));
    put_wrapped(text, "  #   ", "  #     ", ", ", text_string(&list));
}

void columns_describe(Text *text, const Field *x)
{
    if (!x->column_count)
        return;
    text_puts(text,
              "  # The inputs as they were read. `types: {NAME: category}` would change one.\n");
    for (int is_left_out = 0; is_left_out < 2; is_left_out++) {
        Table listed = {.arena = text->arena};
        for (int i = 0; i < x->column_count; i++) {
            const FieldColumn *column = &x->columns[i];
            if ((column->width == 0) == is_left_out &&
                table_intern(&listed, column->type, strlen(column->type), i) == i)
                put_type(text, x, column);
        }
    }
}
