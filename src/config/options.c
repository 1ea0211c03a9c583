#include "config/options.h"

#include "base/suggest.h"
#include "config/keys.h"
#include "config/notes.h"
#include "config/values.h"

#include <string.h>

enum { MAX_LISTED_VARIANTS = 100000 };

static const Option config_options[] = {
    OPTION(ConfigOptions, extends, TREE,
           "A config to inherit from. Maps are merged and lists replaced."),
    OPTION(ConfigOptions, vars, TREE,
           "Named numbers, vectors and matrices, for use in any number or expression.",
           .holds = HOLDS_MAP),
};

const Schema config_schema = SCHEMA("the config", ConfigOptions, config_options, .help = "");

static const Origin defaults_origin = {0};

typedef bool Reader(Config *config, const Option *option, const Tree *tree, void *out,
                    Error *error);

/* Spells out a value that stands for a map: `sgd` as {type: sgd}, where `key` is "type". */
static const Tree *as_map(Config *config, const Tree *tree, const char *key)
{
    const Tree *value = tree->kind == TREE_MAP ? tree->bare : tree;
    if (!key || !value || value->kind == TREE_NULL || tree_get(tree, key))
        return tree;
    Note *note = notes_open(config, tree);
    if (!tree_get(note->meaning, key)) {
        Tree *map = tree_new_like(config->arena, TREE_MAP, tree);
        Trees entries = {0};
        VEC_PUSH(config->arena, entries, tree_with_key(config->arena, value, key, value->position));
        if (tree->kind == TREE_MAP)
            tree_push_entries(config->arena, &entries, tree);
        tree_set_entries(config->arena, map, entries);
        note->meaning = map;
    }
    return note->meaning;
}

/* `loss.extra=...` on `loss: mse` would silently lose the mse. */
static bool check_nothing_lost(Config *config, const Tree *map, Error *error)
{
    if (!map->bare || !map->origin->command_line)
        return true;
    return error_at(error, map->position,
                    "'%s' is %s, which has no keys to set; give the whole new value",
                    map->key ? map->key : "the item", tree_describe(config->arena, map->bare));
}

static bool open_map(Config *config, const Schema *schema, const Tree **tree, Error *error)
{
    static const Tree empty = {TREE_MAP, .origin = &defaults_origin};
    *tree = *tree ? as_map(config, *tree, schema->shorthand) : &empty;
    if ((*tree)->kind != TREE_MAP)
        return value_mismatch(config, &(Option){.name = (*tree)->key ? (*tree)->key : schema->name},
                              *tree, "a map of options", error);
    return true;
}

/* Fields */

/* The entry that stands in for an absent key, or NULL. It is made once for each option. */
static const Tree *default_entry(Config *config, const Option *option)
{
    const char *text = option->fallback;
    if (!text && option->type == OPTION_STRUCT)
        text = "{}";
    if (!text)
        return NULL;
    Note *note = notes_open(config, option);
    if (!note->meaning) {
        const Tree *tree = NULL;
        Error error;
        if (!tree_parse_value(config->arena, &defaults_origin, text, &(TreeUsage){0}, 0, &tree,
                              &error))
            BUG("the default of '%s': %s", option->name, error.message);
        note->meaning = tree_with_key(config->arena, tree, option->name, (Position){0});
    }
    return note->meaning->kind == TREE_NULL ? NULL : note->meaning;
}

static bool read_field(Config *config, const Schema *schema, const Option *option, const Tree *map,
                       void *out, Error *error)
{
    const Tree *value = tree_get(map, option->name);
    if (value)
        return options_read_value(config, option, value, out, error);
    if (option->required)
        return error_at(error, map->position.file ? map->position : config->root->position,
                        "%s needs '%s'", schema->name, option->name);
    value = default_entry(config, option);
    if (!value)
        return true;
    note_default(config, map, value);
    return options_read_value(config, option, value, out, error);
}

static bool read_fields(Config *config, const Schema *schema, const Tree *map, void *out,
                        Error *error)
{
    if (schema->size)
        memset(out, 0, schema->size);
    for (int i = 0; i < schema->count; i++) {
        const Option *option = &schema->options[i];
        void *field = (char *)out + option->offset;
        if (option->type == OPTION_SELF)
            *(const Tree **)field = map->origin == &defaults_origin ? NULL : map;
        else if (option->type == OPTION_FLATTEN
                     ? !read_fields(config, option->schema, map, field, error)
                     : !read_field(config, schema, option, map, field, error))
            return false;
    }
    return true;
}

bool options_read_part(Config *config, const Schema *schema, const Tree *map, void *out,
                       Error *error)
{
    return open_map(config, schema, &map, error) && read_fields(config, schema, map, out, error);
}

bool options_read(Config *config, const Schema *schema, const Tree *map, void *out, Error *error)
{
    return open_map(config, schema, &map, error) &&
           (schema->shorthand || check_nothing_lost(config, map, error)) &&
           keys_check(config, schema, NULL, map, error) &&
           read_fields(config, schema, map, out, error);
}

/* Variants */

static bool find_variant(Config *config, const Variants *variants, const Tree *type, Variant *out,
                         Error *error)
{
    for (int i = 0; type->text && variants->at(i); i++) {
        if (words_alike(variants->at(i)->name, type->text)) {
            *out = (Variant){.schema = variants->at(i), .index = i};
            note_spelling(config, type, out->schema->name);
            return true;
        }
    }
    Names names = {0};
    for (int i = 0; variants->at(i); i++)
        VEC_PUSH(config->arena, names, variants->at(i)->name);
    return error_at(error, type->position, "%s %s type %s%s",
                    type->text ? "unknown" : "expected one", variants->name,
                    type->text ? tree_describe(config->arena, type) : "here",
                    keys_advise(config->arena, type->text ? type->text : "", names));
}

static bool read_new(Config *config, const Schema *schema, const Tree *map, const void **out,
                     Error *error)
{
    void *options = arena_alloc(config->arena, 1, schema->size);
    *out = options;
    return read_fields(config, schema, map, options, error);
}

/* The map with its type spelt out, which a map that names none gets from the family. */
static const Tree *typed_map(Config *config, const Variants *variants, const Tree *tree)
{
    const Tree *map = as_map(config, tree, "type");
    if (map->kind != TREE_MAP || tree_get(map, "type") || !variants->fallback)
        return map;
    Note *note = notes_open(config, map);
    if (!tree_get(note->meaning, "type")) {
        Tree *type = tree_new_like(config->arena, TREE_SCALAR, map);
        type->text = variants->fallback;
        Tree *typed = arena_copy(config->arena, map, sizeof *map);
        typed->bare = type;
        note->meaning = as_map(config, typed, "type");
    }
    return note->meaning;
}

bool options_read_variant(Config *config, const Variants *variants, const Tree *tree, Variant *out,
                          Error *error)
{
    if (!tree)
        tree = tree_new_like(config->arena, TREE_MAP, &(Tree){.origin = &defaults_origin});
    const Tree *map = typed_map(config, variants, tree);
    const Tree *type = tree_get(map, "type");
    if (!type)
        return error_at(error, map->position, "this %s needs a 'type', as in {type: %s, ...}",
                        variants->name, variants->at(0)->name);
    if (!find_variant(config, variants, type, out, error))
        return false;
    out->tree = map;
    return keys_check(config, out->schema, variants, map, error) &&
           read_new(config, out->schema, map, &out->options, error) &&
           (!variants->common || read_new(config, variants->common, map, &out->common, error));
}

/* Values */

static bool read_expr(Config *config, const Option *option, const Tree *tree, void *out,
                      Error *error)
{
    if (tree->kind == TREE_MAP)
        return value_mismatch(config, option, tree, "an expression", error);
    return expr_parse(config->arena, tree, out, error);
}

static bool read_tree(Config *config, const Option *option, const Tree *tree, void *out,
                      Error *error)
{
    *(const Tree **)out = tree;
    return option->holds != HOLDS_MAP || check_nothing_lost(config, tree, error);
}

static bool read_struct(Config *config, const Option *option, const Tree *tree, void *out,
                        Error *error)
{
    return options_read(config, option->schema, tree, out, error);
}

static bool read_pointer(Config *config, const Option *option, const Tree *tree, void *out,
                         Error *error)
{
    bool on = false;
    *(void **)out = NULL;
    if (value_is_bool(tree, &on) && !(option->schema->shorthand && strspn(tree->text, "01"))) {
        note_spelling(config, tree, on ? "true" : "false");
        if (!on)
            return true;
        tree = notes_open(config, tree)->meaning = tree_new_like(config->arena, TREE_MAP, tree);
    } else if (tree->bare && value_is_bool(tree->bare, &on)) {
        Tree *map = arena_copy(config->arena, tree, sizeof *tree);
        map->bare = NULL;
        tree = notes_open(config, tree)->meaning = map;
    }
    *(void **)out = arena_alloc(config->arena, 1, option->schema->size);
    return options_read(config, option->schema, tree, *(void **)out, error);
}

static bool read_variant(Config *config, const Option *option, const Tree *tree, void *out,
                         Error *error)
{
    return options_read_variant(config, option->variants, tree, out, error);
}

typedef struct {
    Reader *read;
    size_t size;  /* of what `read` fills; 0 for the size of the option's schema */
    bool is_list; /* the field is a list of those */
} TypeInfo;

static const TypeInfo types[] = {
    [OPTION_BOOL] = {value_read_bool, .size = sizeof(bool)},
    [OPTION_INT] = {value_read_numbers, .size = sizeof(int)},
    [OPTION_NUMBER] = {value_read_numbers, .size = sizeof(double)},
    [OPTION_PAIR] = {value_read_numbers, .size = 2 * sizeof(int)},
    [OPTION_INTS] = {value_read_numbers, .size = sizeof(IntList)},
    [OPTION_NUMBERS] = {value_read_numbers, .size = sizeof(NumberList)},
    [OPTION_STRING] = {value_read_string, .size = sizeof(char *)},
    [OPTION_STRINGS] = {value_read_string, .size = sizeof(char *), .is_list = true},
    [OPTION_CHOICE] = {value_read_choice, .size = sizeof(int)},
    [OPTION_PATH] = {value_read_path, .size = sizeof(char *)},
    [OPTION_INTERVAL] = {value_read_interval, .size = sizeof(Interval)},
    [OPTION_INTERVALS] = {value_read_interval, .size = sizeof(Interval), .is_list = true},
    [OPTION_SIZE] = {value_read_size, .size = sizeof(int64_t)},
    [OPTION_PATTERNS] = {value_read_string, .size = sizeof(char *), .is_list = true},
    [OPTION_EXPR] = {read_expr, .size = sizeof(Expr *)},
    [OPTION_TREE] = {read_tree, .size = sizeof(Tree *)},
    [OPTION_STRUCT] = {.read = read_struct},
    [OPTION_POINTER] = {read_pointer, .size = sizeof(void *)},
    [OPTION_STRUCTS] = {read_struct, .is_list = true},
    [OPTION_VARIANT] = {read_variant, .size = sizeof(Variant)},
    [OPTION_VARIANTS] = {read_variant, .size = sizeof(Variant), .is_list = true},
};

typedef LIST_OF(void) AnyList;

/* Before they are read, since each takes far more memory than its few bytes of YAML. */
static bool count_variants(Config *config, const Variants *variants, const Tree *list, Error *error)
{
    Note *own = notes_open(config, list);
    Note *all = notes_open(config, variants);
    all->listed += list->count - own->listed;
    own->listed = list->count;
    if (all->listed > MAX_LISTED_VARIANTS)
        return error_at(error, list->position,
                        "the config lists more %ss than the limit of 100,000", variants->name);
    return true;
}

bool options_read_value(Config *config, const Option *option, const Tree *value, void *out,
                        Error *error)
{
    const TypeInfo *type = &types[option->type];
    size_t size = type->size ? type->size : option->schema->size;
    if (option->size && option->size != (type->is_list ? sizeof(AnyList) : size) &&
        !option_is_wide(option))
        BUG("the field of '%s' does not have its option's type", option->name);
    if (!type->is_list)
        return type->read(config, option, value, out, error);

    const Tree *const *trees = value->kind == TREE_LIST ? value->items : &value;
    int count = value->kind == TREE_LIST ? value->count : 1;
    if (!value_check_length(option, value, count, error) ||
        (option->variants && !count_variants(config, option->variants, value, error)))
        return false;
    char *items = arena_alloc(config->arena, (size_t)count, size);
    memcpy(out, &(AnyList){items, count}, sizeof(AnyList));
    for (int i = 0; i < count; i++)
        if (!type->read(config, option, trees[i], items + (size_t)i * size, error))
            return false;
    return true;
}
