#include "model/field_uses.h"

#include "base/suggest.h"
#include "model/function.h"
#include "model/layer.h"
#include "model/model.h"

#include <string.h>

/* The names that one network, or the config outside its networks, uses in the way sought. */
typedef struct {
    Names names;
    Table known;
    bool scanned;
} Uses;

typedef struct {
    Arena *arena;
    const Tree **networks;
    Table network_names;
    Uses *network_uses;
    FieldUse use;
    int depth;
    int layers; /* seen so far; past the limit the config is refused, so the rest do not matter */
} Scan;

static bool scan_layers(Scan *scan, Uses *uses, const Tree *layers, bool wanted);

static bool uses_have(const Uses *uses, const char *name)
{
    return name && table_get(&uses->known, name, strlen(name)) != TABLE_ABSENT;
}

static void uses_add(Uses *uses, const char *name)
{
    int count = uses->names.count;
    if (name && table_intern(&uses->known, name, strlen(name), count) == count)
        VEC_PUSH(uses->known.arena, uses->names, name);
}

/* Item `index` of a list, where anything else is a list of one; or NULL. */
static const Tree *item_at(const Tree *list, int index)
{
    if (!list || list->kind != TREE_LIST)
        return index == 0 ? list : NULL;
    return index < list->count ? list->items[index] : NULL;
}

static const char *text_at(const Tree *list, int index)
{
    const Tree *item = item_at(list, index);
    return item ? item->text : NULL;
}

static const char *input_name(const Tree *network, int index)
{
    const Tree *inputs = tree_get(network, "inputs");
    return inputs ? text_at(inputs, index) : "x";
}

static const Uses *scan_network(Scan *scan, int index)
{
    Uses *uses = &scan->network_uses[index];
    if (!uses->scanned) {
        const Tree *network = scan->networks[index];
        const Tree *layers = network->kind == TREE_MAP ? tree_get(network, "layers") : network;
        *uses = (Uses){.known = {.arena = scan->arena}, .scanned = true};
        if (scan_layers(scan, uses, layers, false))
            uses_add(uses, input_name(network, 0));
    }
    return uses;
}

/* Counted from 1; or 0. */
static int wanted_argument(const Scan *scan, const Function *function)
{
    if (scan->use == AS_LABELS || (scan->use == AS_LOOKUPS && function == &one_hot_function))
        return function->labels;
    return scan->use == AS_CHANCES ? function->chance : 0;
}

/* Whether an operand is used in the way sought. `wanted` is whether the expression itself is. */
static bool operand_is_wanted(Scan *scan, const Expr *expr, int operand, bool wanted)
{
    if (expr->kind == EXPR_SUBSCRIPT)
        return wanted && operand == 0;
    wanted &= scan->use == AS_IMAGES;
    if (expr->kind != EXPR_CALL)
        return wanted;
    int index = table_get(&scan->network_names, expr->name, strlen(expr->name));
    if (scan->networks && index != TABLE_ABSENT)
        return uses_have(scan_network(scan, index), input_name(scan->networks[index], operand));
    const Function *function = function_find(expr->name);
    return wanted || (function && wanted_argument(scan, function) == operand + 1);
}

/* Like the other scans, it adds the names that it finds to `uses`, and returns whether the input of
 * the layer in hand is one of them. */
static bool scan_expr(Scan *scan, Uses *uses, const Expr *expr, bool wanted)
{
    if (!expr || scan->depth > LOWERING_MAX_NESTING)
        return false;
    if (expr->kind == EXPR_NAME) {
        if (strcmp(expr->name, "input") == 0)
            return wanted;
        const Function *bare = function_find(expr->name);
        if (bare && bare->compares && wanted_argument(scan, bare))
            uses_add(uses, "y");
        uses_add(uses, wanted ? expr->name : NULL);
    }
    bool input = false;
    scan->depth++;
    for (int i = 0; i < expr->count; i++)
        input |= scan_expr(scan, uses, expr->args[i], operand_is_wanted(scan, expr, i, wanted));
    scan->depth--;
    return input;
}

/* An expression, or a list or map of them. */
static bool scan_expressions(Scan *scan, Uses *uses, const Tree *tree, bool wanted)
{
    const Expr *expr;
    Error ignored;
    if (tree && tree->kind == TREE_SCALAR && expr_parse(scan->arena, tree, &expr, &ignored))
        return scan_expr(scan, uses, expr, wanted);
    bool input = false;
    for (int i = 0; tree && i < tree->count; i++)
        input |= scan_expressions(scan, uses, tree->items[i], wanted);
    return input;
}

static const LayerKind *kind_of(const Tree *layer)
{
    const Tree *type = layer->kind == TREE_MAP ? tree_get(layer, "type") : layer;
    for (int i = 0; type && type->text && layer_kind_at(i); i++)
        if (words_alike(type->text, layer_kind_at(i)->schema.name))
            return layer_kind_at(i);
    return NULL;
}

static bool scan_layer(Scan *scan, Uses *uses, const Tree *layer, bool wanted)
{
    const LayerKind *kind = kind_of(layer);
    if (!kind)
        return false;
    wanted |= uses_have(uses, text_at(tree_get(layer, "name"), 0));
    wanted &= scan->use == AS_IMAGES && !kind->changes_axes;
    bool input =
        scan->use == AS_IMAGES ? kind->takes_images : scan->use != AS_CHANCES && kind->takes_labels;
    bool has_parts = false;
    for (int k = 0; k < kind->schema.count; k++) {
        const Option *option = &kind->schema.options[k];
        if (option->type == OPTION_EXPR)
            input |= scan_expressions(scan, uses, tree_get(layer, option->name), wanted);
        else if (option->variants == &layer_variants)
            input |= scan_layers(scan, uses, tree_get(layer, option->name), wanted);
        else
            continue;
        has_parts = true;
    }
    return input || (wanted && !has_parts);
}

/* From the last layer to the first, since a use passes back to whatever made the value. */
static bool scan_layers(Scan *scan, Uses *uses, const Tree *layers, bool wanted)
{
    int count = !layers ? 0 : layers->kind == TREE_LIST ? layers->count : 1;
    scan->depth++;
    for (int i = count - 1; i >= 0 && scan->layers++ < MODEL_MAX_LAYERS; i--) {
        const Tree *from = tree_get(item_at(layers, i), "from");
        wanted = scan_layer(scan, uses, item_at(layers, i), wanted);
        for (int k = 0; wanted && item_at(from, k); k++)
            uses_add(uses, text_at(from, k));
        wanted &= !from;
    }
    scan->depth--;
    return wanted;
}

/* What a network uses so without having it as an input is a field. */
static void add_free_names(Scan *scan, Uses *fields, int index)
{
    const Tree *network = scan->networks[index];
    const Tree *inputs = tree_get(network, "inputs");
    Uses bound = {.known = {.arena = scan->arena}};
    for (int i = 0; i == 0 || item_at(inputs, i); i++)
        uses_add(&bound, input_name(network, i));
    const Uses *uses = scan_network(scan, index);
    for (int i = 0; i < uses->names.count; i++)
        if (!uses_have(&bound, uses->names.items[i]))
            uses_add(fields, uses->names.items[i]);
}

Names fields_used_as(Config *config, FieldUse use)
{
    Arena *arena = config->arena;
    const Tree *root = config->root;
    const Tree *networks = tree_get(root, "networks");
    int count = networks && networks->kind == TREE_MAP ? networks->count : 0;
    Scan scan = {arena,
                 count ? networks->items : NULL,
                 {.arena = arena},
                 .network_uses = ARENA_ARRAY(arena, Uses, count),
                 .use = use};
    for (int i = 0; i < count; i++)
        table_intern(&scan.network_names, networks->items[i]->key, strlen(networks->items[i]->key),
                     i);

    Uses fields = {.known = {.arena = arena}};
    for (int i = 0; i < count; i++)
        add_free_names(&scan, &fields, i);
    scan_expressions(&scan, &fields, tree_get(root, "loss"), false);
    scan_expressions(&scan, &fields, tree_get(root, "metrics"), false);
    const Tree *phases = tree_get(root, "phases");
    for (int i = 0; item_at(phases, i); i++)
        scan_expressions(&scan, &fields, tree_get(item_at(phases, i), "loss"), false);
    const Tree *outputs = tree_get(root, "outputs");
    for (int i = outputs ? outputs->count - 1 : -1; i >= 0; i--)
        scan_expressions(&scan, &fields, outputs->items[i],
                         use == AS_IMAGES && uses_have(&fields, outputs->items[i]->key));
    if (scan_layers(&scan, &fields, tree_get(root, "model"), uses_have(&fields, "output")))
        uses_add(&fields, "x");
    return fields.names;
}
