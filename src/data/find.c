#include "data/find.h"

#include "data/layouts/layout.h"
#include "data/layouts/one_file.h"

#include <string.h>

enum { MAX_DESCENT = 3 };

static Layout *const layouts[] = {
#define LAYOUT(name) name##_layout,
#include "data/layouts/list.def"
#undef LAYOUT
};

static bool recognise(const DataContext *cx, const char *path, int depth, Sources *sources);

/* Of what a path holds, adds one split as `wanted`: that split, or the only one. */
static bool recognise_split(const DataContext *cx, const char *path, SplitId wanted, int depth,
                            Sources *sources)
{
    Sources found = {0};
    if (!recognise(cx, path, depth, &found))
        return false;
    bool present = sources_find(found, wanted, NULL);
    SplitId chosen = present || !found.count ? wanted : found.items[0]->split;
    VEC_EACH (item, found) {
        Source *source = *item;
        if (source->split != chosen && !present)
            return context_fail(cx, "%s: holds several splits, but not '%s'", path,
                                split_name(wanted));
        if (source->split == chosen) {
            source->split = wanted;
            VEC_PUSH(cx->scratch, *sources, source);
        } else {
            arena_free(&source->arena);
        }
    }
    return true;
}

static bool unrecognised(const DataContext *cx, const Listing *listing)
{
    Names names = listing->files.count ? listing->files : listing->folders;
    if (!names.count)
        return context_fail(cx, "%s: the folder is empty", listing->path);
    return context_fail(cx,
                        "%s: no data set is recognised among %s; give the path of one table, "
                        "or of a folder of tables, arrays or images, or name the files under "
                        "data.train",
                        listing->path, names_text(cx->scratch, names));
}

static bool recognise(const DataContext *cx, const char *path, int depth, Sources *sources)
{
    FileKind kind = FILE_ABSENT;
    Listing listing;
    Found found = {0};
    if (!file_kind(path, &kind, cx->error))
        return false;
    if (kind != FILE_FOLDER)
        return one_file_sources(cx, path, sources);
    if (!listing_read(cx->scratch, path, &listing, cx->error))
        return false;
    for (int i = 0; !found.sources.count && !found.nested.count; i++) {
        if (i == COUNT_OF(layouts))
            return unrecognised(cx, &listing);
        if (!layouts[i](cx, &listing, depth < MAX_DESCENT, &found))
            return false;
    }
    VEC_EACH (source, found.sources)
        VEC_PUSH(cx->scratch, *sources, *source);
    VEC_EACH (inner, found.nested)
        if (inner->split == ANY_SPLIT
                ? !recognise(cx, inner->path, depth + 1, sources)
                : !recognise_split(cx, inner->path, (SplitId)inner->split, MAX_DESCENT, sources))
            return false;
    return true;
}

bool split_is_needed(const DataContext *cx, SplitId split)
{
    const bool *skip = cx->request->skip;
    bool feeds_val = split == SPLIT_TRAIN && data_spec_holds_out(cx->spec) && !skip[SPLIT_VAL];
    bool is_divided = split == SPLIT_TRAIN && cx->spec->series && cx->spec->series->splits.count;
    return !cx->request->trained.count || !skip[split] || feeds_val || is_divided;
}

/* What is named for a split replaces what was recognised: the whole split, or one field of it. */
static bool is_replaced(const DataContext *cx, const Source *source)
{
    VEC_EACH (named, cx->spec->named)
        if (named->split == source->split &&
            (!named->field || (source->field && strcmp(named->field, source->field) == 0)))
            return true;
    return false;
}

bool find_sources(const DataContext *cx, const char *root, Sources *sources, Names *paths)
{
    Sources recognised = {0};
    if (root && !cx->spec->splits[SPLIT_TRAIN]) {
        VEC_PUSH(cx->arena, *paths, arena_string(cx->arena, root));
        if (!recognise(cx, root, 0, &recognised))
            return false;
    }
    VEC_EACH (source, recognised) {
        if (split_is_needed(cx, (*source)->split) && !is_replaced(cx, *source))
            VEC_PUSH(cx->scratch, *sources, *source);
        else
            arena_free(&(*source)->arena);
    }
    VEC_EACH (named, cx->spec->named) {
        const char *path = path_join(cx->scratch, named->under_path ? root : NULL, named->path);
        if (!split_is_needed(cx, named->split))
            continue;
        VEC_PUSH(cx->arena, *paths, arena_string(cx->arena, path));
        if (named->field)
            source_add(cx, sources, named->split, named->field, path);
        else if (!recognise_split(cx, path, named->split, 0, sources))
            return false;
    }
    return true;
}
