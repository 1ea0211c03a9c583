#include "program/class_weights.h"

#include "base/suggest.h"
#include "data/context.h"

#include <string.h>

/* The things that a config gives a weight each: a field's classes, or the 1s of its labels. */
typedef struct {
    Config *config;
    const Tree *tree;
    const Field *field;
    bool has_labels;
    int count;
    float *weights;
    float *of_zeros; /* if it has labels, the weights of their 0s */
    Error *error;
} Reader;

/* y, or else the only field with classes; or -1. */
static int find_target(Fields fields)
{
    int target = fields_find(fields, "y");
    if (target >= 0)
        return target;
    for (int i = 0; i < fields.count; i++) {
        if (fields.items[i].classes.count && target >= 0)
            return -1;
        target = fields.items[i].classes.count ? i : target;
    }
    return target;
}

/* Each class that occurs gets the same total weight, and the average sample a weight of 1. */
static void balance(const double *counts, int classes, float *weights)
{
    double total = 0;
    int present = 0;
    for (int i = 0; i < classes; i++) {
        total += counts[i];
        present += counts[i] > 0;
    }
    for (int i = 0; i < classes; i++)
        weights[i] = counts[i] > 0 ? (float)(total / present / counts[i]) : 1;
}

static bool read_balanced(const Reader *r, bool invented)
{
    const double *counts = r->field->class_counts;
    if (!counts)
        return invented || error_at(r->error, r->tree->position,
                                    "the classes of %s have not been counted; give "
                                    "their weights as a list",
                                    r->field->name);
    if (!r->has_labels)
        balance(counts, r->count, r->weights);
    for (int i = 0; r->has_labels && i < r->count; i++) {
        float pair[2];
        balance((double[]){counts[r->count] - counts[i], counts[i]}, 2, pair);
        r->of_zeros[i] = pair[0];
        r->weights[i] = pair[1];
    }
    return true;
}

static bool read_weight(const Reader *r, const Tree *tree, int index)
{
    static const Option option = {.name = "class_weights",
                                  .type = OPTION_NUMBER,
                                  .size = sizeof(double),
                                  .range = "[0, 1e30]"};
    double weight = 1;
    bool ok = options_read_value(r->config, &option, tree, &weight, r->error);
    r->weights[index] = (float)weight;
    return ok;
}

static bool read_list(const Reader *r)
{
    if (r->tree->count != r->count)
        return error_at(r->error, r->tree->position,
                        "class_weights lists %d weights, but %s has %d %s%s", r->tree->count,
                        r->field->name, r->count, r->has_labels ? "labels" : "classes",
                        r->has_labels && r->tree->count == 2
                            ? "; to weigh its 0s and 1s, give that field 'classes: 2'"
                            : "");
    for (int i = 0; i < r->count; i++)
        if (!read_weight(r, r->tree->items[i], i))
            return false;
    return true;
}

static bool read_map(const Reader *r)
{
    Arena *arena = r->config->arena;
    const char **names = ARENA_ARRAY(arena, const char *, r->count);
    Table places = {.arena = arena};
    for (int i = 0; i < r->count; i++) {
        names[i] = r->field->classes.count ? NULL : field_channel_name(arena, r->field, i);
        names[i] = names[i] ? names[i] : classes_name(arena, &r->field->classes, i);
        table_intern(&places, names[i], strlen(names[i]), i);
    }
    for (int i = 0; i < r->tree->count; i++) {
        const Tree *item = r->tree->items[i];
        int place = table_get(&places, item->key, strlen(item->key));
        if (place == TABLE_ABSENT)
            return error_at(r->error, item->key_position, "%s has no class '%s'; it has %s%s",
                            r->field->name, item->key,
                            classes_text(arena, &(Classes){.count = r->count, .names = names}),
                            suggest(arena, item->key, names, r->count));
        if (!read_weight(r, item, place))
            return false;
    }
    return true;
}

bool class_weights_read(const Spec *spec, const Dataset *dataset, ClassWeights *weights,
                        Error *error)
{
    const Tree *tree = spec->class_weights;
    *weights = (ClassWeights){.field = find_target(dataset->fields)};
    if (!tree)
        return true;
    const Field *field = weights->field < 0 ? NULL : &dataset->fields.items[weights->field];
    bool has_labels = field && !field->classes.count && names_contain(spec->chances, field->name);
    if (!field || !(field->classes.count || has_labels || names_contain(spec->labels, field->name)))
        return error_at(error, tree->key_position,
                        "class_weights needs a field y with classes, or only one field with them");

    int count = field->classes.count ? field->classes.count : (int)field_channels(field);
    weights->shape = has_labels ? SHAPE(2, count) : SHAPE(count);
    float *values = ARENA_ARRAY(spec->config->arena, float, shape_count(weights->shape));
    for (int64_t i = 0; i < shape_count(weights->shape); i++)
        values[i] = 1;
    weights->values = values;
    float *stated = has_labels ? values + count : values;
    Reader r = {spec->config, tree, field, has_labels, count, stated, values, error};
    if (tree->kind != TREE_SCALAR)
        return tree->kind == TREE_LIST ? read_list(&r) : read_map(&r);
    if (words_alike(tree->text, "balanced"))
        return read_balanced(&r, dataset->invented);
    return error_at(error, tree->position,
                    "class_weights must be 'balanced', a list with a weight for each class, or a "
                    "map of classes to weights, but is %s",
                    tree_describe(spec->config->arena, tree));
}
