#include "data/dataset.h"

#include "data/find.h"
#include "data/invent.h"
#include "data/numbering.h"
#include "data/origins.h"
#include "data/series/series.h"
#include "data/stages.h"
#include "data/text/corpus.h"

#include <string.h>

/* "; scripts/get-data.sh mnist fetches it" for a path that a script fills, else "". */
static const char *how_to_fetch(Arena *arena, const char *path)
{
    static const char *const known[] = {"mnist", "fashion-mnist", "cifar10", "shakespeare"};
    const char *name = path_name(arena, path);
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i]) == 0)
            return arena_format(arena, "; 'scripts/get-data.sh %s' fetches it", name);
    return strcmp(name, "ising") == 0 ? "; 'scripts/ising.py make' makes it" : "";
}

/* Sets `root` to `path` or its fallback, and `absent` to what does not exist, if anything. */
static bool find_root(const DataContext *cx, Dataset *dataset, const char **root,
                      const char **absent)
{
    const DataSpec *spec = cx->spec;
    const char *path = spec->path ? spec->path : spec->named.items[0].path;
    FileKind kind = FILE_ABSENT;
    *root = spec->path;
    *absent = NULL;
    /* With `train` named in full, nothing need be under `path`. */
    if (spec->splits[SPLIT_TRAIN] && !spec->named.items[0].under_path)
        path = spec->named.items[0].path;
    if (!file_kind(path, &kind, cx->error))
        return false;
    if (kind == FILE_ABSENT && spec->fallback && path == spec->path) {
        if (!file_kind(spec->fallback, &kind, cx->error))
            return false;
        *root = spec->fallback;
        if (kind != FILE_ABSENT)
            dataset->fallback_note =
                arena_format(cx->arena, "%s does not exist, so the fallback %s is used%s", path,
                             spec->fallback, how_to_fetch(cx->scratch, path));
    }
    bool needed = path == spec->path || (!cx->request->trained.count && !strchr(path, '*'));
    *absent = kind == FILE_ABSENT && needed ? path : NULL;
    return true;
}

static void take_rows(const DataContext *cx, FieldLoads loads, const int64_t *counts,
                      Dataset *dataset)
{
    dataset->fields = (Fields){loads.count ? loads.items[0].field : NULL, loads.count};
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        dataset->splits[split] = loads_split(cx, loads, split, counts[split]);
}

static bool invent(const DataContext *cx, Dataset *dataset)
{
    FieldLoads loads = {0};
    int64_t counts[SPLIT_COUNT] = {0};
    bool describes = cx->request->may_describe && !cx->spec->path && !cx->spec->named.count;
    if (cx->spec->text) {
        dataset->invented = cx->request->may_invent || describes;
        return !dataset->invented ||
               corpus_invent(cx, &dataset->fields, &dataset->splits[SPLIT_TRAIN]);
    }
    if ((cx->request->may_invent || describes) && !invent_samples(cx, &loads, &counts[SPLIT_TRAIN]))
        return false;
    take_rows(cx, loads, counts, dataset);
    dataset->invented = counts[SPLIT_TRAIN] > 0;
    return true;
}

static bool do_without(const DataContext *cx, const char *absent, Dataset *dataset)
{
    if (!invent(cx, dataset))
        return false;
    if (dataset->invented) {
        context_note(cx, "%s does not exist, so the samples are random", absent);
        return true;
    }
    const char *advice = how_to_fetch(cx->scratch, absent);
    if (!*advice && cx->request->may_invent)
        advice = "; to do without it, give each field's 'shape' or 'classes' under data.fields";
    return error_at(cx->error, tree_position(cx->spec->tree, "path"),
                    "the data %s does not exist%s", absent, advice);
}

static void add_once(const DataContext *cx, Table *seen, Names *paths, const char *path,
                     size_t length)
{
    if (table_intern(seen, path, length, paths->count) == paths->count)
        VEC_PUSH(cx->arena, *paths, arena_substring(cx->arena, path, length));
}

static void list_files(const DataContext *cx, Sources sources, Names *paths)
{
    Names named = *paths;
    Table seen = {.arena = cx->scratch};
    *paths = (Names){0};
    VEC_EACH (path, named)
        add_once(cx, &seen, paths, *path, strlen(*path));
    VEC_EACH (item, sources) {
        const Source *source = *item;
        /* A member of an archive is named as in mnist.npz[x_train]. */
        size_t member = source->member ? strlen(source->member->key) + strlen("[]") : 0;
        add_once(cx, &seen, paths, source->name, strlen(source->name) - member);
    }
}

static void list_image_folders(const DataContext *cx, FieldLoads loads, Names *folders)
{
    Table seen = {.arena = cx->scratch};
    VEC_EACH (load, loads) {
        VEC_EACH (source, load->sources) {
            for (int64_t i = 0; (*source)->decoded && i < (*source)->array.dim[0]; i++) {
                const char *path = (*source)->strings[i];
                const char *slash = strrchr(path, '/');
                add_once(cx, &seen, folders, slash ? path : ".",
                         slash && slash > path ? (size_t)(slash - path) : 1);
            }
        }
    }
}

static const Fold *describe_fold(const DataContext *cx, FieldLoads loads, Selection val,
                                 bool replaces_val)
{
    Fold *fold = ARENA_NEW(cx->arena, Fold);
    fold->replaces_val = replaces_val;
    fold->all.split.count = load_count(loads.items, SPLIT_TRAIN);
    origins_trace(cx, loads, SPLIT_TRAIN, &fold->all);
    fold->places = arena_copy(cx->arena, val.samples, (size_t)val.count * sizeof *val.samples);
    return fold;
}

static Sources without_val(const DataContext *cx, Sources all)
{
    Sources sources = {0};
    VEC_EACH (source, all)
        if ((*source)->split != SPLIT_VAL)
            VEC_PUSH(cx->scratch, sources, *source);
    if (sources.count < all.count)
        context_note(
            cx,
            "each fold makes a val split of the training samples, so the data's own is not used");
    return sources;
}

static bool load_rows(const DataContext *cx, Sources all, Dataset *dataset)
{
    Sources sources = cx->spec->folds ? without_val(cx, all) : all;
    FieldLoads loads = {0};
    int64_t counts[SPLIT_COUNT] = {0};
    Holdout holdout;
    if (!stages_run(cx, sources, &loads, counts, &holdout))
        return false;
    if (cx->spec->folds && holdout.val.count)
        dataset->fold = describe_fold(cx, loads, holdout.val, sources.count < all.count);
    take_rows(cx, loads, counts, dataset);
    dataset->train_marks = holdout.train_marks;
    dataset->val_marks = holdout.val_marks;
    list_image_folders(cx, loads, &dataset->image_folders);
    return true;
}

static bool load(const DataContext *cx, Dataset *dataset)
{
    const char *root = NULL;
    const char *absent = NULL;
    if (!find_root(cx, dataset, &root, &absent))
        return false;
    if (absent)
        return do_without(cx, absent, dataset);
    if (cx->spec->text)
        return corpus_load(cx, root, &dataset->fields, dataset->splits, &dataset->paths);
    Sources sources = {0};
    if (!find_sources(cx, root, &sources, &dataset->paths) ||
        !(cx->spec->series ? series_load(cx, sources, &dataset->fields, dataset->splits)
                           : load_rows(cx, sources, dataset)))
        return false;
    list_files(cx, sources, &dataset->paths);
    return true;
}

bool dataset_load(Arena *arena, const DataSpec *spec, const DataRequest *request, Dataset *dataset,
                  Error *error)
{
    *dataset = (Dataset){0};
    bool has_files = spec->path || spec->named.count;
    if (!has_files && !spec->fields.count && !spec->text)
        return true;
    DataContext cx = context_open(arena, spec, request, error);
    bool ok = has_files ? load(&cx, dataset) : invent(&cx, dataset);
    if (ok && !has_files && !dataset->invented)
        ok = error_at(error, spec->tree->position, "the data names no files; give it a 'path'");
    dataset->notes = cx.journal->notes;
    context_close(&cx);
    return ok;
}

int dataset_classes(const Dataset *dataset)
{
    int classes = 0;
    int categorical = 0;
    for (int i = 0; i < dataset->fields.count; i++) {
        const Field *field = &dataset->fields.items[i];
        if (!field->classes.count && field->class_counts && strcmp(field->name, "y") == 0)
            return (int)field_size(field);
        if (!field->classes.count)
            continue;
        classes = field->classes.count;
        categorical++;
        if (strcmp(field->name, "y") == 0)
            return classes;
    }
    return categorical == 1 ? classes : 0;
}

uint64_t dataset_checksum(const Dataset *dataset)
{
    uint64_t hash = 0;
    for (int id = 0; id < SPLIT_COUNT; id++) {
        const Split *split = &dataset->splits[id];
        hash = hash_bytes(hash, &split->count, sizeof split->count);
        for (int i = 0; split->count && i < dataset->fields.count; i++) {
            int64_t size = split_field_bytes(split, &dataset->fields.items[i]);
            if (split->rows[i])
                hash = hash_rows(hash, split->rows[i], (size_t)size);
        }
        if (split->windows.starts)
            hash = hash_rows(hash, (const char *)split->windows.starts,
                             (size_t)split->count * sizeof(int64_t));
    }
    return hash;
}
