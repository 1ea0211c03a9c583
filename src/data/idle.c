#include "data/idle.h"

#include <string.h>

static void note_idle(const DataContext *cx, const char *key, const char *why)
{
    context_note(cx, "%s",
                 text_at(cx->scratch, tree_position(cx->spec->tree, key),
                         "data.%s has no effect, since %s; remove it", key, why));
}

/* Naming `train` on the command line is a fair way to set the config's `path` aside. */
static bool is_path_idle(const DataSpec *spec)
{
    const Tree *path = tree_get(spec->tree, "path");
    const Tree *train = spec->splits[SPLIT_TRAIN];
    if (!path || !train)
        return false;
    VEC_EACH (named, spec->named)
        if (named->under_path && named->path[0] != '/')
            return false;
    bool overridden = train->origin->command_line;
    for (int i = 0; i < train->count; i++)
        overridden |= train->items[i]->origin->command_line;
    return path->origin->command_line || !overridden;
}

void idle_options_note(const DataContext *cx, Sources sources)
{
    static const char *const for_tables[] = {"header", "encoding", "decimal",
                                             "dates",  "types",    "missing_values"};
    const DataSpec *spec = cx->spec;
    /* A trained model may be given only some of the files that its config was written for. */
    if (cx->request->trained.count)
        return;
    bool has_table = false;
    bool has_floats = false;
    VEC_EACH (source, sources) {
        has_table |= (*source)->sheet != NULL;
        has_floats |= (*source)->kind == SOURCE_ARRAY && (*source)->array.type >= ELEMENT_F16;
    }
    for (int i = 0; !has_table && i < COUNT_OF(for_tables); i++) {
        const Tree *value = tree_get(spec->tree, for_tables[i]);
        if (value && (!value->text || strcmp(value->text, "auto") != 0))
            note_idle(cx, for_tables[i], "none of the data is a table");
    }
    if (spec->missing > MISSING_ERROR && !has_table && !has_floats)
        note_idle(cx, "missing", "only tables and arrays of floats can lack values");
    if (is_path_idle(spec))
        note_idle(cx, "path", "data.train is given and no file is named relative to it");
}
