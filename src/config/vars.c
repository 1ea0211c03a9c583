/* Named constants. Each is evaluated on first use, so they may be written in any order. */
#include "config/vars.h"

#include "base/suggest.h"
#include "base/table.h"
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { MAX_EVALUATION_DEPTH = 4 * EXPR_MAX_DEPTH };

typedef struct {
    const char *name;
    const Expr *expr;
    Constant value; /* its `values` are NULL until it is known */
    bool open, needs_classes;
} Var;

struct ConfigVars {
    Table indices;
    VEC(Var) all;
    VEC(const char *) open; /* those being evaluated, outermost first */
    Calculator calculator;
    int depth;
    bool missed_classes; /* why the last evaluation failed */
};

static Var *find_var(const Config *config, const char *name)
{
    int index = table_get(&config->vars->indices, name, strlen(name));
    return index == TABLE_ABSENT ? NULL : &config->vars->all.items[index];
}

bool config_has_var(const Config *config, const char *name)
{
    return strcmp(name, "classes") == 0 || find_var(config, name);
}

/* Whether a subscript is one index or one plain range, which is all that a constant takes. */
static bool selects_columns(const Expr *subscript)
{
    const Expr *index = subscript->args[1];
    return subscript->count == 2 && index && index->kind != EXPR_ELLIPSIS &&
           (index->kind != EXPR_RANGE || !index->args[2]);
}

bool config_is_constant(const Config *config, const Expr *expr)
{
    if (expr->kind == EXPR_NAME)
        return config_has_var(config, expr->name);
    for (int i = 0; i < expr->count; i++)
        if (expr->args[i] && !config_is_constant(config, expr->args[i]))
            return false;
    return expr->kind == EXPR_SUBSCRIPT ? selects_columns(expr) : expr->kind != EXPR_CALL;
}

static bool unknown_name(const Config *config, const Expr *name, Error *error)
{
    Suggestion suggestion = {.word = name->name};
    suggestion_offer(&suggestion, "classes");
    VEC_EACH (var, config->vars->all)
        suggestion_offer(&suggestion, var->name);
    return error_at(error, name->position, "'%s' is not a number, nor one of 'vars'%s", name->name,
                    suggestion_text(config->arena, &suggestion));
}

static bool cycle(const Config *config, const Expr *name, Error *error)
{
    Text chain = {.arena = config->arena};
    VEC_EACH (open, config->vars->open)
        if (chain.length || strcmp(*open, name->name) == 0)
            text_printf(&chain, "%s -> ", *open);
    return error_at(error, name->position, "the vars form a cycle: %s%s", text_string(&chain),
                    name->name);
}

static bool evaluate_var(Config *config, Var *var, Error *error)
{
    if (var->value.values)
        return true;
    Constant value = {0};
    var->open = true;
    VEC_PUSH(config->arena, config->vars->open, var->name);
    bool known = config_constant(config, var->expr, &value, error);
    config->vars->open.count--;
    var->open = false;
    if (known)
        var->value = value;
    var->needs_classes = !known && config->vars->missed_classes;
    return known;
}

static bool evaluate_name(Config *config, const Expr *name, Constant *value, Error *error)
{
    Var *var = find_var(config, name->name);
    if (!var && strcmp(name->name, "classes") != 0)
        return unknown_name(config, name, error);
    if (!config->classes && (!var || var->needs_classes)) {
        config->vars->missed_classes = true;
        return error_at(error, name->position,
                        "'classes' is not known here: it counts the labels of the data's "
                        "categorical field, so write the number or set data.fields.y.classes");
    }
    if (!var)
        return constant_number(&config->vars->calculator, name, config->classes, value, error);
    if (var->open)
        return cycle(config, name, error);
    if (!evaluate_var(config, var, error))
        return false;
    *value = var->value;
    return true;
}

static bool evaluate_subscript(Config *config, const Expr *expr, Constant *value, Error *error)
{
    Constant operand = {0};
    int64_t bounds[2] = {0};
    if (!selects_columns(expr))
        return error_at(error, expr->position,
                        "a constant takes one subscript, as in t[i] or t[a:b]");
    if (!config_constant(config, expr->args[0], &operand, error))
        return false;
    const Expr *index = expr->args[1];
    for (int i = 0; i < (index->kind == EXPR_RANGE ? 2 : 1); i++) {
        const Expr *bound = index->kind == EXPR_RANGE ? index->args[i] : index;
        if (bound && !config_integer(config, bound, &bounds[i], error))
            return false;
    }
    return constant_subscript(&config->vars->calculator, expr, operand, bounds, value, error);
}

static bool evaluate(Config *config, const Expr *expr, Constant *value, Error *error)
{
    if (expr->kind == EXPR_NUMBER)
        return constant_number(&config->vars->calculator, expr, expr->number, value, error);
    if (expr->kind == EXPR_NAME)
        return evaluate_name(config, expr, value, error);
    if (expr->kind == EXPR_SUBSCRIPT)
        return evaluate_subscript(config, expr, value, error);
    if (expr->kind == EXPR_KEYWORD)
        return error_at(error, expr->position, "in a constant, arguments have no names");
    Constant *args = ARENA_ARRAY(config->arena, Constant, (size_t)expr->count);
    for (int i = 0; i < expr->count; i++)
        if (!config_constant(config, expr->args[i], &args[i], error))
            return false;
    return constant_apply(&config->vars->calculator, expr, args, value, error);
}

bool config_constant(Config *config, const Expr *expr, Constant *value, Error *error)
{
    config->vars->missed_classes = false;
    if (config->vars->depth >= MAX_EVALUATION_DEPTH)
        return error_at(error, expr->position,
                        "the vars depend on each other deeper than the limit of %d steps",
                        MAX_EVALUATION_DEPTH);
    config->vars->depth++;
    bool known = evaluate(config, expr, value, error);
    config->vars->depth--;
    return known;
}

bool config_number(Config *config, const Expr *expr, double *value, Error *error)
{
    Constant constant = {0};
    if (!config_constant(config, expr, &constant, error))
        return false;
    if (constant.rank)
        return error_at(error, expr->position, "expected one number, not a %s",
                        constant.rank == 1 ? "vector" : "matrix");
    *value = constant.values[0];
    return true;
}

bool number_is_whole(double number)
{
    return fabs(number) <= 0x1p53 && fabs(number - round(number)) <= 1e-9 * fmin(fabs(number), 1e3);
}

bool config_integer(Config *config, const Expr *expr, int64_t *value, Error *error)
{
    double number = 0;
    if (!config_number(config, expr, &number, error))
        return false;
    if (!number_is_whole(number))
        return error_at(error, expr->position, "expected a whole number, not %.10g", number);
    *value = llround(number);
    return true;
}

static bool is_identifier(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static bool mentions(const Tree *tree, const char *name)
{
    for (int i = 0; i < tree->count; i++)
        if (mentions(tree->items[i], name))
            return true;
    return tree->text && strstr(tree->text, name);
}

/* A var that only the command line defines, and that nothing uses, is a misspelling. */
static bool check_used(const Config *config, const Tree *vars, const Tree *entry, Error *error)
{
    if (entry->key_position.line || mentions(config->root, entry->key))
        return true;
    Suggestion suggestion = {.word = entry->key};
    for (int i = 0; i < vars->count; i++)
        if (vars->items[i] != entry)
            suggestion_offer(&suggestion, vars->items[i]->key);
    return error_at(error, entry->key_position, "the config has no var '%s', and uses none%s",
                    entry->key, suggestion_text(config->arena, &suggestion));
}

static bool declare(Config *config, const Tree *entry, Error *error)
{
    if (!is_identifier(entry->key))
        return error_at(error, entry->key_position,
                        "'%s' cannot name a var: use letters, digits and '_', and no digit first",
                        entry->key);
    if (strcmp(entry->key, "classes") == 0)
        return error_at(error, entry->key_position,
                        "'classes' is built in, and comes from the data; choose another name");
    Var var = {.name = entry->key};
    if (!expr_parse(config->arena, entry, &var.expr, error))
        return false;
    table_intern(&config->vars->indices, var.name, strlen(var.name), config->vars->all.count);
    VEC_PUSH(config->arena, config->vars->all, var);
    return true;
}

bool vars_load(Config *config, Error *error)
{
    config->vars = ARENA_NEW(config->arena, ConfigVars);
    config->vars->indices.arena = config->vars->calculator.arena = config->arena;
    const Tree *vars = tree_get(config->root, "vars");
    if (vars && vars->kind != TREE_MAP)
        return error_at(error, vars->position, "'vars' must be a map of names to numbers, not %s",
                        tree_describe(config->arena, vars));
    for (int i = 0; vars && i < vars->count; i++)
        if (!declare(config, vars->items[i], error) ||
            !check_used(config, vars, vars->items[i], error))
            return false;
    VEC_EACH (var, config->vars->all) {
        Error failure;
        if (!evaluate_var(config, var, &failure) && !var->needs_classes) {
            *error = failure;
            return false;
        }
    }
    return true;
}
