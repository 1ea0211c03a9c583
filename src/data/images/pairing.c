#include "data/images/pairing.h"

#include "data/layouts/names.h"

#include <string.h>

/* The ways to reduce a name to a key, from the strictest. */
typedef enum { KEY_EXACT, KEY_NO_ROLES, KEY_NO_COMMON_ENDS, KEY_KINDS } KeyKind;

/* Each path without its ending, and without its folders or just those that all the paths have. */
static Names stems_of(Arena *arena, Names paths, bool with_folders)
{
    size_t common = strlen(paths.items[0]);
    VEC_EACH (path, paths)
        while (common &&
               (strncmp(*path, paths.items[0], common) != 0 || (*path)[common - 1] != '/'))
            common--;
    Names stems = {0};
    VEC_EACH (path, paths) {
        const char *slash = strrchr(*path, '/');
        const char *start = slash && !with_folders ? slash + 1 : *path + common;
        const char *point = strrchr(start, '.');
        VEC_PUSH(arena, stems,
                 arena_substring(arena, start, point ? (size_t)(point - start) : strlen(start)));
    }
    return stems;
}

/* How many words every name starts with, or ends with. Each name keeps at least one. */
static int count_common(const Names *words, int count, bool from_end)
{
    for (int common = 0;; common++) {
        for (const Names *name = words; name < words + count; name++) {
            if (common + 1 >= name->count)
                return common;
            const char *own = name->items[from_end ? name->count - 1 - common : common];
            if (strcmp(own, words->items[from_end ? words->count - 1 - common : common]) != 0)
                return common;
        }
    }
}

static Names keys_of(Arena *arena, Names stems, KeyKind kind)
{
    if (kind == KEY_EXACT)
        return stems;
    Names *words = ARENA_ARRAY(arena, Names, (size_t)stems.count);
    for (int i = 0; i < stems.count; i++)
        words[i] = name_words(arena, stems.items[i]);
    int head = kind == KEY_NO_COMMON_ENDS ? count_common(words, stems.count, false) : 0;
    int tail = kind == KEY_NO_COMMON_ENDS ? count_common(words, stems.count, true) : 0;
    Names keys = {0};
    for (int i = 0; i < stems.count; i++) {
        Text key = {.arena = arena};
        for (int k = head; k < words[i].count - tail; k++) {
            WordKind meaning = word_kind(words[i].items[k]);
            if (meaning != WORD_PICTURES && meaning != WORD_MASKS)
                text_printf(&key, "%s ", words[i].items[k]);
        }
        VEC_PUSH(arena, keys, text_string(&key));
    }
    return keys;
}

/* A key that several files of one side have pairs none of them. */
static int match_keys(Arena *arena, Names own, Names theirs, Names others, const char **partners)
{
    Table places = {.arena = arena};
    int *matches = ARENA_ARRAY(arena, int, (size_t)own.count);
    bool *is_shared = ARENA_ARRAY(arena, bool, (size_t)own.count);
    for (int i = 0; i < own.count; i++) {
        int first = table_intern(&places, own.items[i], strlen(own.items[i]), i);
        is_shared[first] |= first != i;
        partners[i] = NULL;
    }
    for (int i = 0; i < theirs.count; i++) {
        int place = table_get(&places, theirs.items[i], strlen(theirs.items[i]));
        if (place != TABLE_ABSENT && !is_shared[place])
            partners[place] = matches[place]++ ? NULL : others.items[i];
    }
    int count = 0;
    for (int i = 0; i < own.count; i++)
        count += partners[i] != NULL;
    return count;
}

Pairs pairs_find(Arena *arena, Names pictures, Names others)
{
    Pairs best = {.partners = ARENA_ARRAY(arena, const char *, (size_t)pictures.count)};
    const char **partners = ARENA_ARRAY(arena, const char *, (size_t)pictures.count);
    int64_t most = min64(pictures.count, others.count);
    for (int way = 0; way < 2 * KEY_KINDS && best.count < most; way++) {
        Arena scratch = {0};
        Names own = keys_of(&scratch, stems_of(&scratch, pictures, way % 2 == 0), way / 2);
        Names theirs = keys_of(&scratch, stems_of(&scratch, others, way % 2 == 0), way / 2);
        int count = match_keys(&scratch, own, theirs, others, partners);
        arena_free(&scratch);
        if (count > best.count) {
            const char **spare = best.partners;
            best = (Pairs){partners, count};
            partners = spare;
        }
    }
    return best;
}

void pairs_note(const DataContext *cx, Pairs pairs, Names pictures, Names others)
{
    Table paired = {.arena = cx->scratch};
    const char *example = NULL;
    for (int i = pictures.count - 1; i >= 0; i--) {
        if (pairs.partners[i])
            table_intern(&paired, pairs.partners[i], strlen(pairs.partners[i]), i);
        else
            example = pictures.items[i];
    }
    if (example)
        context_note(cx, "left out %d of %d images, which have no partner by name, such as %s",
                     pictures.count - pairs.count, pictures.count, example);
    VEC_EACH (other, others) {
        if (table_get(&paired, *other, strlen(*other)) != TABLE_ABSENT)
            continue;
        context_note(cx, "left out %d of %d files, which go with no image, such as %s",
                     others.count - pairs.count, others.count, *other);
        return;
    }
}

bool pairs_refuse(const DataContext *cx, Names pictures, Names others)
{
    return context_fail(
        cx,
        "the files do not pair by name: %d such as %s, and %d such as %s; choose "
        "them with patterns, as in data.train: {x: 'a/*.jpg', y: 'b/*_ids.png'}, or "
        "set data.images.pairing=order",
        pictures.count, pictures.items[0], others.count, others.items[0]);
}

static Names paths_of(const Source *source)
{
    return (Names){.items = source->strings, .count = (int)source->array.dim[0]};
}

/* A table that lists files has paired them already. */
static Source *lone_folder(const FieldLoad *load, SplitId split)
{
    Source *source = load ? sources_find(load->sources, split, NULL) : NULL;
    bool is_folder = source && source->kind == SOURCE_IMAGES && !source->sheet;
    return is_folder && !source->is_paired && source->array.dim[0] == load_count(load, split)
               ? source
               : NULL;
}

static bool pair_split(const DataContext *cx, FieldLoads loads, SplitId split)
{
    const Source *x = lone_folder(loads_find(loads, "x"), split);
    if (!x)
        return true;
    Names pictures = paths_of(x);
    bool *leaves = ARENA_ARRAY(cx->scratch, bool, (size_t)pictures.count);
    VEC_EACH (load, loads) {
        Source *other = lone_folder(load, split);
        if (!other || other == x)
            continue;
        Pairs pairs = pairs_find(cx->scratch, pictures, paths_of(other));
        if (!pairs_suffice(pairs, pictures, paths_of(other)))
            return pairs_refuse(cx, pictures, paths_of(other));
        pairs_note(cx, pairs, pictures, paths_of(other));
        other->strings = pairs.partners;
        other->array.dim[0] = pictures.count;
        for (int i = 0; i < pictures.count; i++)
            leaves[i] |= !pairs.partners[i];
    }
    if (!memchr(leaves, true, (size_t)pictures.count))
        return true;
    VEC_EACH (load, loads)
        VEC_EACH (source, load->sources)
            if ((*source)->split == split && (*source)->array.dim[0] == pictures.count &&
                !source_drop(cx, *source, leaves))
                return false;
    return true;
}

bool pairing_apply(const DataContext *cx, FieldLoads loads)
{
    bool by_name = cx->spec->images.pairing == PAIR_BY_NAME && !cx->predicts;
    for (SplitId split = 0; by_name && split < SPLIT_COUNT; split++)
        if (!pair_split(cx, loads, split))
            return false;
    return true;
}
