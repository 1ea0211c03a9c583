/* Images whose labels are in their names: cat.0.jpg, Abyssinian_100.jpg, 17_dog.png. */
#include "base/table.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/names.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

enum { LEAST_PER_CLASS = 3 }; /* files on average */

static const char digits[] = "0123456789";
static const char separators[] = " ._-()";

static size_t trim_end(const char *text, size_t length, const char *characters)
{
    while (length && strchr(characters, text[length - 1]))
        length--;
    return length;
}

/* The name without the number at its end, or else at its start; NULL if it has neither. */
static const char *label_of_name(Arena *arena, const char *path)
{
    const char *stem = path_stem(arena, path);
    size_t end = trim_end(stem, strlen(stem), separators);
    size_t before = trim_end(stem, end, digits);
    size_t start = before < end ? 0 : strspn(stem, digits);
    if (before == end && (!start || !strchr(separators, stem[start])))
        return NULL;
    start += strspn(stem + start, separators);
    end = trim_end(stem, before, separators);
    bool is_word = start < end && !isdigit((unsigned char)stem[start]);
    return is_word ? arena_substring(arena, stem + start, end - start) : NULL;
}

/* The name without its last part, as of cat_3fa9c1.jpg; NULL if it has only one. */
static const char *label_before_code(Arena *arena, const char *path)
{
    const char *stem = path_stem(arena, path);
    size_t end = strlen(stem);
    while (end && !strchr("_.", stem[end - 1]))
        end--;
    end = trim_end(stem, end, separators);
    return end && strcspn(stem, digits) >= end ? arena_substring(arena, stem, end) : NULL;
}

/* Returns the first path that has no label, or NULL. */
static const char *read_labels(const DataContext *cx, const regex_t *pattern, Names paths,
                               Names *labels)
{
    bool sees_folders = pattern && strchr(cx->spec->images.pattern, '/');
    VEC_EACH (path, paths) {
        const char *name = sees_folders ? *path : path_name(cx->scratch, *path);
        const char *label = pattern ? NULL : label_of_name(cx->scratch, *path);
        regmatch_t groups[2];
        if (pattern && regexec(pattern, name, 2, groups, 0) == 0 &&
            groups[1].rm_eo > groups[1].rm_so)
            label = arena_substring(cx->scratch, name + groups[1].rm_so,
                                    (size_t)(groups[1].rm_eo - groups[1].rm_so));
        if (!label)
            return *path;
        VEC_PUSH(cx->scratch, *labels, label);
    }
    return NULL;
}

static bool read_stated(const DataContext *cx, Names paths, Names *labels)
{
    const ImageOptions *options = &cx->spec->images;
    regex_t pattern;
    if (options->pattern && regcomp(&pattern, options->pattern, REG_EXTENDED) != 0)
        return error_at(cx->error, tree_position(options->tree, "pattern"),
                        "'pattern' is not a POSIX extended regular expression");
    const char *unlabelled = read_labels(cx, options->pattern ? &pattern : NULL, paths, labels);
    if (options->pattern)
        regfree(&pattern);
    /* A folder in which no name has a label may be the unlabelled test split. */
    return !unlabelled || !labels->count ||
           context_fail(cx, "%s: no label is found in this name; %s", unlabelled,
                        options->pattern ? "the first group of data.images.pattern must match one"
                                         : "data.images.pattern can say where it is");
}

/* Cameras number their files too, as IMG_1.jpg and DSC_1.jpg. */
static bool look_like_classes(Arena *arena, Names labels)
{
    Table seen = {.arena = arena};
    int count = 0;
    int generic = 0;
    VEC_EACH (label, labels) {
        if (table_intern(&seen, *label, strlen(*label), count) < count)
            continue;
        count++;
        generic += name_is_generic(arena, *label);
    }
    return count >= 2 && 2 * generic < count && LEAST_PER_CLASS * count <= labels.count;
}

/* None, unless one rule gives every name a label, and those look like classes. */
static Names guess_labels(Arena *arena, Names paths)
{
    for (int rule = 0; rule < 2; rule++) {
        Names labels = {0};
        VEC_EACH (path, paths) {
            const char *label = (rule ? label_before_code : label_of_name)(arena, *path);
            if (!label)
                break;
            VEC_PUSH(arena, labels, label);
        }
        if (labels.count == paths.count && look_like_classes(arena, labels))
            return labels;
    }
    return (Names){0};
}

bool file_names_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                       Found *found)
{
    (void)may_descend;
    const ImageOptions *options = &cx->spec->images;
    bool is_stated = options->labels == LABELS_NAMES;
    if (!is_stated && (options->labels != LABELS_AUTO || listing->folders.count))
        return true;
    ImageFiles images = {0};
    Names labels = {0};
    if (!images_below(cx, listing->path, &images) ||
        (is_stated && !read_stated(cx, images.paths, &labels)))
        return false;
    if (!is_stated)
        labels = guess_labels(cx->scratch, images.paths);
    if (!labels.count)
        return true;
    images_note_others(cx, listing->path, &images);
    context_note(cx, "%s: the labels are in the files' names, as '%s' is in %s", listing->path,
                 labels.items[0], path_name(cx->scratch, images.paths.items[0]));
    found_add_images(cx, found, SPLIT_TRAIN, "x", listing->path, images.paths);
    found_add_labels(cx, found, SPLIT_TRAIN, listing->path, labels);
    return true;
}
