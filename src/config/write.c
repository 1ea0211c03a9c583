#include "config/write.h"

#include "base/text.h"
#include "base/utf8.h"
#include "config/build.h"
#include "config/raw_bytes.h"

#include <ctype.h>
#include <string.h>

enum { INDENT = 2 };

/* Stricter than YAML, so that one rule serves for keys and values, in and out of brackets. */
static bool is_plain(const char *text)
{
    size_t length = strlen(text);
    if (tree_text_is_null(text) || text[length - 1] == ' ' || strncmp(text, "...", 3) == 0)
        return false;
    const char *first = text + (text[0] == '-');
    if (!isalnum((unsigned char)*first) && !strspn(first, "_./"))
        return false;
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(" _./+-*^", *at))
            return false;
    return true;
}

static void write_quoted(Text *text, const char *string)
{
    text_puts(text, "\"");
    for (const char *at = string; *at;) {
        uint32_t code = 0;
        int length = utf8_read(at, &code);
        bool raw = !length || is_raw_byte(code);
        if (raw)
            text_printf(text, "\\u%04x", RAW_BYTE_BASE + (uint8_t)*at);
        else if (code < ' ' || (code >= 0x7F && code < 0xA0))
            text_printf(text, "\\x%02x", code);
        else if (utf8_is_control(code) || code == 0xFEFF || code >> 1 == 0xFFFE >> 1)
            text_printf(text, "\\u%04x", code);
        else
            text_printf(text, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", length, at);
        at += raw ? 1 : length;
    }
    text_puts(text, "\"");
}

static void write_scalar(Text *text, const char *string, bool quoted)
{
    if (quoted || !is_plain(string))
        write_quoted(text, string);
    else
        text_puts(text, string);
}

static void write_key(Text *text, const Tree *entry)
{
    write_scalar(text, entry->key, false);
    text_puts(text, ":");
}

static void write_line(Text *text, const Tree *tree)
{
    if (tree->kind == TREE_NULL || tree->kind == TREE_SCALAR) {
        if (tree->text)
            write_scalar(text, tree->text, tree->quoted);
        else
            text_puts(text, "null");
        return;
    }
    text_puts(text, tree->kind == TREE_MAP ? "{" : "[");
    for (int i = 0; i < tree->count; i++) {
        text_puts(text, i ? ", " : "");
        if (tree->kind == TREE_MAP) {
            write_key(text, tree->items[i]);
            text_puts(text, " ");
        }
        write_line(text, tree->items[i]);
    }
    text_puts(text, tree->kind == TREE_MAP ? "}" : "]");
}

static bool holds_list_of_maps(const Tree *tree)
{
    for (int i = 0; i < tree->count; i++)
        if ((tree->kind == TREE_LIST && tree->items[i]->kind == TREE_MAP) ||
            holds_list_of_maps(tree->items[i]))
            return true;
    return false;
}

/* Settings get a line each; a layer, like any other item of a list, gets one line if it can. The
 * first line goes on from where the text is. */
static void write_block(Text *text, const Tree *tree, int indent)
{
    for (int i = 0; i < tree->count; i++) {
        const Tree *item = tree->items[i];
        bool in_map = tree->kind == TREE_MAP;
        text_printf(text, "%*s%s", i ? indent : 0, "", in_map ? "" : "- ");
        if (in_map)
            write_key(text, item);
        if (holds_list_of_maps(item) || (in_map && item->kind == TREE_MAP && item->count)) {
            if (in_map)
                text_printf(text, "\n%*s", indent + INDENT, "");
            write_block(text, item, indent + INDENT);
        } else {
            text_puts(text, in_map ? " " : "");
            write_line(text, item);
            text_puts(text, "\n");
        }
    }
}

const char *tree_write(Arena *arena, const Tree *map)
{
    Text text = {.arena = arena};
    write_block(&text, map, 0);
    return map->count ? text_string(&text) : "{}\n";
}

const char *tree_write_line(Arena *arena, const Tree *tree)
{
    Text text = {.arena = arena};
    write_line(&text, tree);
    return text_string(&text);
}
