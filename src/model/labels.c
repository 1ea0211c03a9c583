#include "model/labels.h"

#include "base/suggest.h"
#include "model/function.h"
#include "model/layer.h"
#include "model/model.h"

#include <string.h>

/* The names that one network, or the config outside its networks, uses as labels. */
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
    LabelUse use;
    int depth;
    int layers; /* seen so far; past the limit the config is refused, so the rest do not matter */
} Scan;

static void scan_layers(Scan *scan, Uses *uses, const Tree *layers, const char *input);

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
        scan_layers(scan, uses, layers, input_name(network, 0));
    }
    return uses;
}

static int wanted_argument(const Scan *scan, const Function *function)
{
    return scan->use == AS_LABELS ? function->labels : function->chance;
}

static bool takes_labels(Scan *scan, const char *callee, int argument)
{
    int index = table_get(&scan->network_names, callee, strlen(callee));
    if (!scan->networks || index == TABLE_ABSENT) {
        const Function *function = function_find(callee);
        return function && wanted_argument(scan, function) == argument + 1;
    }
    const char *input = input_name(scan->networks[index], argument);
    return input &&
           table_get(&scan_network(scan, index)->known, input, strlen(input)) != TABLE_ABSENT;
}

/* The name that an argument is, or is some channels of; or NULL. */
static const char *name_beneath(const Expr *expr, const char *input)
{
    while (expr->kind == EXPR_INDEX || expr->kind == EXPR_SLICE)
        expr = expr->args[0];
    if (expr->kind != EXPR_NAME)
        return NULL;
    return strcmp(expr->name, "input") ? expr->name : input;
}

static void scan_expr(Scan *scan, Uses *uses, const Expr *expr, const char *input)
{
    if (!expr || scan->depth > LOWERING_MAX_NESTING)
        return;
    const Function *bare = expr->kind == EXPR_NAME ? function_find(expr->name) : NULL;
    if (bare && bare->compares && wanted_argument(scan, bare))
        uses_add(uses, "y");
    scan->depth++;
    for (int i = 0; i < expr->count; i++) {
        if (expr->kind == EXPR_CALL && takes_labels(scan, expr->name, i))
            uses_add(uses, name_beneath(expr->args[i], input));
        scan_expr(scan, uses, expr->args[i], input);
    }
    scan->depth--;
}

/* An expression, or a list or map of them. */
static void scan_expressions(Scan *scan, Uses *uses, const Tree *tree, const char *input)
{
    const Expr *expr;
    Error ignored;
    if (tree && tree->kind == TREE_SCALAR && expr_parse(scan->arena, tree, &expr, &ignored))
        scan_expr(scan, uses, expr, input);
    for (int i = 0; tree && i < tree->count; i++)
        scan_expressions(scan, uses, tree->items[i], input);
}

static const LayerKind *kind_of(const Tree *layer)
{
    const Tree *type = layer->kind == TREE_MAP ? tree_get(layer, "type") : layer;
    for (int i = 0; type && type->text && layer_kind_at(i); i++)
        if (words_alike(type->text, layer_kind_at(i)->schema.name))
            return layer_kind_at(i);
    return NULL;
}

/* `input` names what the first layer reads, or is NULL if that has no name. */
static void scan_layers(Scan *scan, Uses *uses, const Tree *layers, const char *input)
{
    scan->depth++;
    for (int i = 0; item_at(layers, i) && scan->layers++ < MODEL_MAX_LAYERS; i++, input = NULL) {
        const Tree *layer = item_at(layers, i);
        const LayerKind *kind = kind_of(layer);
        if (tree_get(layer, "from"))
            input = text_at(tree_get(layer, "from"), 0);
        if (kind && kind->takes_labels && scan->use == AS_LABELS)
            uses_add(uses, input);
        for (int k = 0; kind && k < kind->schema.count; k++) {
            const Option *option = &kind->schema.options[k];
            if (option->type == OPTION_EXPR)
                scan_expressions(scan, uses, tree_get(layer, option->name), input);
            else if (option->variants == &layer_variants)
                scan_layers(scan, uses, tree_get(layer, option->name), input);
        }
    }
    scan->depth--;
}

/* What a network uses as labels without having it as an input is a field. */
static void add_free_names(Scan *scan, Uses *fields, int index)
{
    const Tree *network = scan->networks[index];
    const Tree *inputs = tree_get(network, "inputs");
    Uses bound = {.known = {.arena = scan->arena}};
    for (int i = 0; i == 0 || item_at(inputs, i); i++)
        uses_add(&bound, input_name(network, i));
    const Uses *uses = scan_network(scan, index);
    for (int i = 0; i < uses->names.count; i++)
        if (table_get(&bound.known, uses->names.items[i], strlen(uses->names.items[i])) ==
            TABLE_ABSENT)
            uses_add(fields, uses->names.items[i]);
}

Names labels_find(Config *config, LabelUse use)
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
    scan_layers(&scan, &fields, tree_get(root, "model"), "x");
    scan_expressions(&scan, &fields, tree_get(root, "loss"), NULL);
    scan_expressions(&scan, &fields, tree_get(root, "metrics"), NULL);
    scan_expressions(&scan, &fields, tree_get(root, "outputs"), NULL);
    const Tree *phases = tree_get(root, "phases");
    for (int i = 0; item_at(phases, i); i++)
        scan_expressions(&scan, &fields, tree_get(item_at(phases, i), "loss"), NULL);
    return fields.names;
}
