#include "data/dataset.h"

#include "data/layout.h"
#include "data/prepare.h"

#include <string.h>

static const char *const split_names[SPLIT_COUNT] = {"train", "val", "test"};

const char *split_name(SplitId split)
{
    return split_names[split];
}

int split_find(const char *name)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (strcmp(name, split_names[split]) == 0)
            return split;
    return -1;
}

/* "; scripts/get-data.sh mnist fetches it" for a path that a script fills, else "". */
static const char *how_to_fetch(Arena *arena, const char *path)
{
    static const char *const known[] = {"mnist", "fashion-mnist", "cifar10"};
    const char *name = path_name(arena, path);
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i]) == 0)
            return arena_format(arena, "; 'scripts/get-data.sh %s' fetches it", name);
    return strcmp(name, "ising") == 0 ? "; 'scripts/ising.py make' makes it" : "";
}

/* Sets `root` to `path` or its fallback, and `absent` to what does not exist, if anything. */
static bool find_root(Loader *loader, const char **root, const char **absent)
{
    const DataSpec *spec = loader->spec;
    const char *path = spec->path ? spec->path : spec->named.items[0].path;
    FileKind kind = FILE_ABSENT;
    *root = spec->path;
    *absent = NULL;
    /* With `train` named in full, nothing need be under `path`. */
    if (spec->splits[SPLIT_TRAIN] && !spec->named.items[0].under_path)
        path = spec->named.items[0].path;
    if (!file_kind(path, &kind, loader->error))
        return false;
    if (kind == FILE_ABSENT && spec->fallback && path == spec->path) {
        if (!file_kind(spec->fallback, &kind, loader->error))
            return false;
        *root = spec->fallback;
        if (kind != FILE_ABSENT)
            loader->dataset->fallback_note =
                arena_format(loader->arena, "%s does not exist, so the fallback %s is used%s", path,
                             spec->fallback, how_to_fetch(loader->scratch, path));
    }
    bool needed = path == spec->path || !loader->request->trained.count;
    *absent = kind == FILE_ABSENT && needed ? path : NULL;
    return true;
}

static bool do_without(Loader *loader, const char *absent)
{
    bool may_invent = loader->request->may_invent;
    if (may_invent && !prepare_invented(loader))
        return false;
    if (loader->dataset->invented) {
        loader_note(loader, "%s does not exist, so the samples are random", absent);
        return true;
    }
    const char *advice = how_to_fetch(loader->scratch, absent);
    if (!*advice && may_invent)
        advice = "; to do without it, give each field's 'shape' or 'classes' under data.fields";
    return error_at(loader->error, tree_position(loader->spec->tree, "path"),
                    "the data %s does not exist%s", absent, advice);
}

/* Every split must have the training split's fields, or training would fail at its end. */
static bool check_complete(Loader *loader)
{
    const Source *examples[SPLIT_COUNT] = {0};
    VEC_EACH (source, loader->sources)
        examples[(*source)->split] = *source;
    if (!examples[SPLIT_TRAIN] && !loader->request->trained.count)
        return error_at(loader->error, tree_position(loader->spec->tree, "path"),
                        "the data has no training split; name its files under data.train");
    for (int index = 0; index < loader->fields.count; index++) {
        for (int split = 0; split < SPLIT_COUNT; split++) {
            const char *name = loader->fields.items[index].field->name;
            if (examples[split] && !loader->dataset->splits[split].rows[index])
                return loader_fail(loader,
                                   "the %s split has %s, from %s, but no %s; add its file, or "
                                   "name the files to use under data.train",
                                   split_names[split], examples[split]->field,
                                   examples[split]->name, name);
        }
    }
    return true;
}

static bool load(Loader *loader)
{
    const char *root = NULL;
    const char *absent = NULL;
    if (!find_root(loader, &root, &absent))
        return false;
    if (absent)
        return do_without(loader, absent);
    return layout_find(loader, root) && loader_run(loader) && check_complete(loader) &&
           prepare_splits(loader);
}

bool dataset_load(Arena *arena, const DataSpec *spec, const DataRequest *request, Dataset *dataset,
                  Error *error)
{
    *dataset = (Dataset){0};
    bool has_files = spec->path || spec->named.count;
    if (!has_files && !spec->fields.count)
        return true;
    Loader loader = loader_open(arena, spec, request, dataset, error);
    bool ok = has_files ? load(&loader) : !request->may_invent || prepare_invented(&loader);
    if (ok && !has_files && !dataset->invented)
        ok = error_at(error, spec->tree->position, "the data names no files; give it a 'path'");
    loader_close(&loader);
    return ok;
}

int dataset_classes(const Dataset *dataset)
{
    int classes = 0;
    int categorical = 0;
    for (int i = 0; i < dataset->fields.count; i++) {
        const Field *field = &dataset->fields.items[i];
        if (!field->classes.count)
            continue;
        classes = field->classes.count;
        categorical++;
        if (strcmp(field->name, "y") == 0)
            return classes;
    }
    return categorical == 1 ? classes : 0;
}

/* hash_bytes is one chain of multiplications. Independent chains run as fast as memory does. */
static uint64_t hash_rows(uint64_t seed, const char *bytes, size_t size)
{
    uint64_t lanes[4] = {0};
    for (; size >= sizeof lanes; size -= sizeof lanes, bytes += sizeof lanes) {
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint64_t word = 0;
            memcpy(&word, bytes + i * sizeof word, sizeof word);
            uint64_t mixed = (lanes[i] + word + 1) * 0x9e3779b97f4a7c15U;
            lanes[i] = mixed ^ mixed >> 29;
        }
    }
    return hash_bytes(hash_bytes(seed, lanes, sizeof lanes), bytes, size);
}

uint64_t dataset_checksum(const Dataset *dataset)
{
    uint64_t hash = 0;
    for (int id = 0; id < SPLIT_COUNT; id++) {
        const Split *split = &dataset->splits[id];
        hash = hash_bytes(hash, &split->count, sizeof split->count);
        for (int i = 0; split->count && i < dataset->fields.count; i++) {
            int64_t size = split->count * field_row_bytes(&dataset->fields.items[i]);
            if (split->rows[i])
                hash = hash_rows(hash, split->rows[i], (size_t)size);
        }
    }
    return hash;
}
