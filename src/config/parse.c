/* From events to a tree. libyaml's own loader has no limits, keeps repeated keys, and knows nothing
 * of `<<`. */
#include "base/text.h"
#include "base/utf8.h"
#include "config/build.h"
#include "config/events.h"
#include "config/raw_bytes.h"
#include "config/slips.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *name;
    const Tree *tree; /* NULL while it is still being read */
} Anchor;

typedef struct {
    Arena *arena;
    Arena scratch;
    Events events;
    TreeUsage *usage;
    Table anchor_indices;
    VEC(Anchor) anchors;
    Error *error;
} Parser;

static bool parse_node(Parser *parser, int depth, Tree **tree);

static bool count_node(Parser *parser, int depth, const char *text)
{
    Position at = events_position(&parser->events);
    if (depth > TREE_MAX_DEPTH)
        return error_at(parser->error, at, "the config is nested deeper than the limit of %d",
                        TREE_MAX_DEPTH);
    if (++parser->usage->nodes > TREE_MAX_NODES)
        return error_at(parser->error, at,
                        "the config has more nodes than the limit of 1,000,000, counting those "
                        "that aliases repeat");
    for (const char *next = text; next && *next; next++) {
        parser->usage->text_bytes++;
        parser->usage->operators += ispunct((unsigned char)*next) && strchr("+-*/^,([", *next);
    }
    if (parser->usage->operators > TREE_MAX_NODES)
        return error_at(parser->error, at,
                        "the config's expressions have more operators than the limit of 1,000,000");
    if (parser->usage->text_bytes > TREE_MAX_BYTES)
        return error_at(parser->error, at,
                        "the config is larger than the limit of 16 MiB, counting the text that "
                        "aliases repeat");
    return true;
}

static bool copy_node(Parser *parser, const Tree *original, int depth, Tree **tree)
{
    if (!count_node(parser, depth, original->text) ||
        (original->key && !count_node(parser, depth, original->key)))
        return false;
    Tree *copy = *tree = arena_copy(parser->arena, original, sizeof *original);
    int count = original->count + original->null_count;
    copy->items = count ? ARENA_ARRAY(parser->arena, const Tree *, (size_t)count) : NULL;
    for (int i = 0; i < count; i++) {
        Tree *item = NULL;
        if (!copy_node(parser, original->items[i], depth + 1, &item))
            return false;
        copy->items[i] = item;
    }
    return true;
}

static bool parse_alias(Parser *parser, int depth, Tree **tree)
{
    const char *name = (const char *)parser->events.event.data.alias.anchor;
    Position at = events_position(&parser->events);
    int index = table_get(&parser->anchor_indices, name, strlen(name));
    if (index == TABLE_ABSENT || !parser->anchors.items)
        return error_at(parser->error, at, "no anchor '&%s' comes before this alias; " SLIP_PATTERN,
                        name);
    if (!parser->anchors.items[index].tree) {
        Text chain = {.arena = &parser->scratch};
        for (int i = index; i < parser->anchors.count; i++)
            if (!parser->anchors.items[i].tree)
                text_printf(&chain, "%s -> ", parser->anchors.items[i].name);
        return error_at(parser->error, at, "the aliases form a cycle: %s%s", text_string(&chain),
                        name);
    }
    Tree original = *parser->anchors.items[index].tree;
    original.key = NULL;
    return copy_node(parser, &original, depth, tree);
}

/* YAML ends a plain scalar in brackets at the first comma, even one inside a call. */
static bool is_cut_short(const char *text)
{
    int open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open > 0;
}

static void restore_raw_bytes(char *text)
{
    for (const char *at = text; *at; text++) {
        uint32_t code = 0;
        int length = utf8_read(at, &code);
        bool raw = length && is_raw_byte(code);
        *text = raw ? (char)(code - RAW_BYTE_BASE) : *at;
        at += raw ? length : 1;
    }
    *text = '\0';
}

static bool parse_scalar(Parser *parser, Tree *tree)
{
    const yaml_event_t *event = &parser->events.event;
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    if (strlen(text) != event->data.scalar.length)
        return error_at(parser->error, tree->position, "a value may not hold a NUL character");
    tree->quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
                   (tag && strcmp(tag, YAML_STR_TAG) == 0);
    if (!tree->quoted && tree_text_is_null(text))
        return true;
    if (!tree->quoted && parser->events.bracket_depth && is_cut_short(text))
        return error_at(parser->error, tree->position, SLIP_QUOTES);
    char *copy = arena_string(parser->arena, text);
    if (event->data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE)
        restore_raw_bytes(copy);
    tree->kind = TREE_SCALAR;
    tree->text = copy;
    tree->source = events_source(&parser->events);
    return true;
}

static bool parse_list(Parser *parser, int depth, Tree *list)
{
    Trees items = {0};
    while (events_next(&parser->events, parser->error)) {
        if (parser->events.event.type == YAML_SEQUENCE_END_EVENT) {
            list->kind = TREE_LIST;
            list->items = items.items;
            list->count = items.count;
            return true;
        }
        Tree *item = NULL;
        if (!parse_node(parser, depth + 1, &item))
            return false;
        VEC_PUSH(parser->arena, items, item);
    }
    return false;
}

/* `{lr:0.1}` and `{lr: 0,001}` are valid YAML, each with a key that has no value. */
static bool check_empty_entry(Parser *parser, const Tree *entry, const Tree *previous)
{
    if (strchr(entry->key, ':'))
        return error_at(parser->error, entry->key_position, SLIP_COLON);
    if (parser->events.bracket_depth && previous && previous->text &&
        isdigit((unsigned char)entry->key[0]) &&
        slip_is_decimal_comma(arena_format(&parser->scratch, "%s,%s", previous->text, entry->key)))
        return error_at(parser->error, previous->position, SLIP_COMMA);
    return true;
}

static bool parse_entry(Parser *parser, int depth, const Tree *previous, Tree **entry)
{
    Tree *key = NULL;
    if (!parse_node(parser, depth + 1, &key))
        return false;
    if (key->kind != TREE_SCALAR)
        return error_at(parser->error, key->position, "a key must be a word, not %s",
                        tree_describe(&parser->scratch, key));
    if (strlen(key->text) > TREE_MAX_KEY)
        return error_at(parser->error, key->position,
                        "this key is longer than the limit of %d bytes", TREE_MAX_KEY);
    if (!events_next(&parser->events, parser->error) || !parse_node(parser, depth + 1, entry))
        return false;
    (*entry)->key = key->text;
    (*entry)->key_position = key->position;
    return (*entry)->kind != TREE_NULL || key->quoted ||
           check_empty_entry(parser, *entry, previous);
}

/* Adds the entries that a `<<` brings. Of several maps the first wins, so it goes in last. */
static bool push_merged(Parser *parser, const Tree *value, Trees *entries)
{
    const Tree *const *maps = value->kind == TREE_LIST ? value->items : &value;
    for (int i = value->kind == TREE_LIST ? value->count - 1 : 0; i >= 0; i--) {
        if (maps[i]->kind != TREE_MAP)
            return error_at(parser->error, value->key_position,
                            "'<<' merges a map or a list of maps, not %s",
                            tree_describe(&parser->scratch, maps[i]));
        parser->usage->merged += maps[i]->count + maps[i]->null_count;
        if (parser->usage->merged > TREE_MAX_NODES)
            return error_at(parser->error, value->key_position,
                            "'<<' merges more keys in all than the limit of 1,000,000");
        tree_push_entries(&parser->scratch, entries, maps[i]);
    }
    return true;
}

static bool finish_map(Parser *parser, Trees written, Tree *map)
{
    Table keys = {.arena = &parser->scratch};
    Trees entries = {0};
    const Tree *merge = NULL;
    for (int i = 0; i < written.count; i++) {
        const Tree *entry = written.items[i];
        int first = table_intern(&keys, entry->key, strlen(entry->key), i);
        if (first != i)
            return error_at(parser->error, entry->key_position,
                            "the key '%s' is repeated; it is also on line %d", entry->key,
                            written.items[first]->key_position.line);
        if (strcmp(entry->key, "<<") == 0)
            merge = entry;
    }
    if (merge && !push_merged(parser, merge, &entries))
        return false;
    VEC_EACH (entry, written)
        if (*entry != merge)
            VEC_PUSH(&parser->scratch, entries, *entry);
    map->kind = TREE_MAP;
    tree_set_entries(parser->arena, map,
                     merge ? tree_merge_entries(&parser->scratch, entries, false) : entries);
    return true;
}

static bool parse_map(Parser *parser, int depth, Tree *map)
{
    Trees entries = {0};
    Tree *entry = NULL;
    while (events_next(&parser->events, parser->error)) {
        if (parser->events.event.type == YAML_MAPPING_END_EVENT)
            return finish_map(parser, entries, map);
        if (!parse_entry(parser, depth, entry, &entry))
            return false;
        VEC_PUSH(&parser->scratch, entries, entry);
    }
    return false;
}

typedef struct {
    const yaml_char_t *anchor, *tag, *text;
} Properties;

static Properties event_properties(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (Properties){event->data.scalar.anchor, event->data.scalar.tag,
                            event->data.scalar.value};
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (Properties){event->data.sequence_start.anchor, event->data.sequence_start.tag,
                            NULL};
    return (Properties){event->data.mapping_start.anchor, event->data.mapping_start.tag, NULL};
}

/* A name may be used again, and then means the newer node. */
static int open_anchor(Parser *parser, const char *name)
{
    int index = table_intern(&parser->anchor_indices, name, strlen(name), parser->anchors.count);
    if (index == parser->anchors.count)
        VEC_PUSH(&parser->scratch, parser->anchors,
                 (Anchor){arena_string(&parser->scratch, name), NULL});
    parser->anchors.items[index].tree = NULL;
    return index;
}

/* Reads the node that the current event begins. */
static bool parse_node(Parser *parser, int depth, Tree **tree)
{
    static const char standard_tags[] = "tag:yaml.org,2002:";
    yaml_event_type_t type = parser->events.event.type;
    if (type == YAML_ALIAS_EVENT)
        return parse_alias(parser, depth, tree);
    Properties properties = event_properties(&parser->events.event);
    if (!count_node(parser, depth, (const char *)properties.text))
        return false;
    Tree *node = *tree = ARENA_NEW(parser->arena, Tree);
    node->origin = parser->events.origin;
    node->position = events_position(&parser->events);
    const char *tag = (const char *)properties.tag;
    if (tag && strncmp(tag, standard_tags, sizeof standard_tags - 1) != 0)
        return error_at(parser->error, node->position, "unknown YAML tag '%s'; " SLIP_PATTERN, tag);

    int anchor = properties.anchor ? open_anchor(parser, (const char *)properties.anchor) : -1;
    bool parsed = false;
    if (type == YAML_SCALAR_EVENT)
        parsed = parse_scalar(parser, node);
    else if (type == YAML_SEQUENCE_START_EVENT)
        parsed = parse_list(parser, depth, node);
    else
        parsed = parse_map(parser, depth, node);
    if (anchor >= 0)
        parser->anchors.items[anchor].tree = node;
    return parsed;
}

/* Empty documents are passed over, so a stray `---` at either end does no harm. */
static bool parse_stream(Parser *parser, int depth, const Tree **tree)
{
    const Origin *origin = parser->events.origin;
    *tree = tree_new_like(parser->arena, TREE_NULL,
                          &(Tree){.position.file = origin->name, .origin = origin});
    while (events_next(&parser->events, parser->error)) {
        if (parser->events.event.type == YAML_STREAM_END_EVENT)
            return true;
        if (parser->events.event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        Position start = events_position(&parser->events);
        Tree *document = NULL;
        if (!events_next(&parser->events, parser->error) || !parse_node(parser, depth, &document))
            return false;
        if (document->kind == TREE_NULL)
            continue;
        if ((*tree)->kind != TREE_NULL)
            return error_at(parser->error, start,
                            "a second YAML document starts here; a config is one document, so "
                            "remove the '---'");
        *tree = document;
    }
    return false;
}

bool tree_parse_within(Arena *arena, const Origin *origin, const void *bytes, size_t size,
                       TreeUsage *usage, int depth, const Tree **tree, Error *error)
{
    usage->file_bytes += size;
    if (usage->file_bytes > TREE_MAX_BYTES)
        return error_at(error, ((Position){.file = origin->name}),
                        "the config is larger than the limit of 16 MiB");
    Parser parser = {.arena = arena, .usage = usage, .error = error};
    parser.anchor_indices.arena = &parser.scratch;
    bool parsed = events_open(&parser.events, arena, origin, bytes, size, error) &&
                  parse_stream(&parser, depth + 1, tree);
    events_close(&parser.events);
    arena_free(&parser.scratch);
    return parsed;
}

bool tree_parse(Arena *arena, const Origin *origin, const void *bytes, size_t size,
                const Tree **tree, Error *error)
{
    return tree_parse_within(arena, origin, bytes, size, &(TreeUsage){0}, 0, tree, error);
}

bool tree_parse_value(Arena *arena, const Origin *origin, const char *text, TreeUsage *usage,
                      int depth, const Tree **tree, Error *error)
{
    text += strspn(text, " ");
    if (strspn(text, "[{\"'") || strncmp(text, "- ", 2) == 0 || strstr(text, ": ") ||
        strchr(text, '\n'))
        return tree_parse_within(arena, origin, text, strlen(text), usage, depth, tree, error);
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    Tree *value = ARENA_NEW(arena, Tree);
    *value = (Tree){TREE_SCALAR, .position.file = origin->name, .origin = origin,
                    .text = arena_substring(arena, text, length)};
    *tree = tree_text_is_null(value->text) ? tree_new_like(arena, TREE_NULL, value) : value;
    return true;
}
