#include "data/idle.h"

#include <string.h>

/* `path` leads to `map` from `data`, and ends in a point. A key that is `auto` asks for nothing. */
static void note_idle(const DataContext *cx, const Tree *map, const char *path, const char *key,
                      const char *why)
{
    const Tree *value = tree_get(map, key);
    if (value && (!value->text || strcmp(value->text, "auto") != 0))
        context_note(cx, "%s",
                     text_at(cx->scratch, tree_position(map, key),
                             "data.%s%s has no effect, since %s; remove it", path, key, why));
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

/* What some sources hold. */
typedef struct {
    bool tables, floats, image_files, masks;
} Contents;

static void add_contents(const FieldLoad *load, Contents *contents)
{
    contents->masks |= load->is_encoded;
    VEC_EACH (source, load->sources) {
        contents->tables |= (*source)->sheet != NULL;
        contents->image_files |= (*source)->decoded;
        contents->floats |= (*source)->has_floats;
    }
}

static void note_field(const DataContext *cx, const FieldLoad *load)
{
    const Tree *options = load->options->tree;
    const char *path = arena_format(cx->scratch, "fields.%s.", load->field->name);
    if (load->field->rank < 2)
        note_idle(cx, options, path, "interpolation", "the field is not images");
    if (load->field->tokens != TOKENS_WORDS)
        note_idle(cx, options, path, "vocabulary", "the field is not words");
    if (!load->field->column_count)
        note_idle(cx, options, path, "bins", "the field is not from a table");
}

void idle_options_note(const DataContext *cx, FieldLoads loads)
{
    static const char *const for_tables[] = {"header", "encoding", "decimal",
                                             "dates",  "types",    "missing_values"};
    const DataSpec *spec = cx->spec;
    /* A trained model may be given only some of the files that its config was written for. */
    if (cx->request->trained.count)
        return;
    Contents has = {0};
    VEC_EACH (load, loads) {
        add_contents(load, &has);
        note_field(cx, load);
    }
    for (int i = 0; !has.tables && i < COUNT_OF(for_tables); i++)
        note_idle(cx, spec->tree, "", for_tables[i], "none of the data is a table");
    if (spec->missing > MISSING_ERROR && !has.tables && !has.floats)
        note_idle(cx, spec->tree, "", "missing",
                  "only tables and arrays of floats can lack values");
    if (!has.image_files)
        note_idle(cx, spec->tree, "", "images", "none of the data is image files");
    else if (!has.masks)
        note_idle(cx, spec->images.tree, "images.", "void", "none of the data is masks");
    const FieldLoad *y = loads_find(loads, "y");
    if (spec->stratify == STRATIFY_CLASSES && !(y && y->categorical && !y->field->rank))
        note_idle(cx, spec->tree, "", "stratify", "y is not one class for each sample");
    if (is_path_idle(spec))
        note_idle(cx, spec->tree, "", "path",
                  "data.train is given and no file is named relative to it");
}
