/* A recursive-descent parser for
 *
 *     test    = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
 *     sum     = product {("+" | "-") product}
 *     product = unary {("*" | "/") unary}
 *     unary   = ("-" | "+") unary | power
 *     power   = postfix [("^" | "**") unary]
 *     postfix = primary {"[" index {"," index} "]"}
 *     index   = sum | [sum] ":" [sum] [":" [sum]] | "..."
 *     primary = number | name | name "(" items ")" | "[" items "]" | "(" test ")"
 *     items   = {[name "="] test ","}, without the last comma, and with names only in a call
 *
 * A rule returns NULL once it has filled the error. */
#include "config/expr.h"

#include "base/numbers.h"
#include "config/slips.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_BYTES = 127, MAX_NAME_BYTES = 1024, MAX_UNMATCHED = 256 };

typedef struct {
    Arena *arena;
    const char *text, *next;
    int nesting;
    Error *error;

    /* `source` is where `aligned` was written, and is at `position`. NULL if that is unknown. */
    const char *aligned, *source;
    Position position;
} Parser;

typedef VEC(const Expr *) Exprs;

static const Expr *parse_test(Parser *parser);
static const Expr *parse_sum(Parser *parser);
static const Expr *parse_unary(Parser *parser);

/* YAML takes away quotes and indentation and folds lines, but keeps every other byte in order. So
 * the source is followed by matching those. An escape can defeat that, and then we stay put. */
static void seek_source(Parser *parser, char byte)
{
    int unmatched = 0;
    while (parser->source && *parser->source != byte) {
        unmatched += !isspace((unsigned char)*parser->source);
        if (!*parser->source || unmatched > MAX_UNMATCHED)
            parser->source = NULL;
        else
            position_advance(&parser->position, *parser->source++);
    }
}

static char peek(Parser *parser)
{
    while (isspace((unsigned char)*parser->next))
        parser->next++;
    return *parser->next;
}

/* The position of the next token, or of just past the last. */
static Position here(Parser *parser)
{
    char first = peek(parser);
    for (; parser->aligned < parser->next; parser->aligned++) {
        if (isspace((unsigned char)*parser->aligned))
            continue;
        seek_source(parser, *parser->aligned);
        if (parser->source)
            position_advance(&parser->position, *parser->source++);
    }
    if (first)
        seek_source(parser, first);
    return parser->position;
}

static bool accept(Parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (peek(parser) != token[0] || strncmp(parser->next, token, length) != 0)
        return false;
    parser->next += length;
    return true;
}

static const Expr *unexpected(Parser *parser, const char *wanted)
{
    Position position = here(parser);
    const char *found = "the end of the expression";
    if (*parser->next)
        found = tree_describe(parser->arena, &(Tree){TREE_SCALAR, .text = parser->next});
    const char *hint = slip_in_scalar(parser->text);
    if (*parser->next == '=')
        hint = "; write == to compare, and put a named argument after the others";
    error_fill_at(parser->error, position, "expected %s, not %s%s", wanted, found, hint);
    return NULL;
}

static const Expr *too_deep(Parser *parser, Position position)
{
    error_fill_at(parser->error, position,
                  "the expression is deeper than the limit of %d levels; split it up",
                  EXPR_MAX_DEPTH);
    return NULL;
}

static const Expr *make(Parser *parser, Expr expr, const Expr *const *args, int count)
{
    for (int i = 0; i < count; i++)
        expr.depth = (int)max64(expr.depth, args[i] ? args[i]->depth : 0);
    if (++expr.depth > EXPR_MAX_DEPTH)
        return too_deep(parser, expr.position);
    expr.args = arena_copy(parser->arena, args, (size_t)count * sizeof(const Expr *));
    expr.count = count;
    return arena_copy(parser->arena, &expr, sizeof expr);
}

static const Expr *make_binary(Parser *parser, ExprKind kind, Position position, const Expr *left,
                               const Expr *right)
{
    const Expr *args[] = {left, right};
    return right ? make(parser, (Expr){.kind = kind, .position = position}, args, 2) : NULL;
}

static const char *skip_digits(const char *at)
{
    while (isdigit((unsigned char)*at) || (*at == '_' && isdigit((unsigned char)at[1])))
        at++;
    return at;
}

static const Expr *parse_number(Parser *parser, Position position)
{
    const char *end = skip_digits(parser->next);
    if (*end == '.')
        end = skip_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        end = isdigit((unsigned char)*exponent) ? skip_digits(exponent) : end;
    }
    char digits[MAX_NUMBER_BYTES + 1] = {0};
    for (int length = 0; parser->next < end && length < MAX_NUMBER_BYTES; parser->next++)
        if (*parser->next != '_')
            digits[length++] = *parser->next;
    double number = strtod(digits, NULL);
    if (parser->next < end || !isfinite(number)) {
        error_fill_at(parser->error, position, "this number is too large or too long");
        return NULL;
    }
    return make(parser, (Expr){EXPR_NUMBER, position, .number = number}, NULL, 0);
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* An argument of a call, which may have a name. Once one has, the rest must. */
static const Expr *parse_argument(Parser *parser, bool after_keyword)
{
    Expr keyword = {EXPR_KEYWORD, .position = here(parser)};
    const char *end = parser->next;
    while (is_name_byte(*end))
        end++;
    const char *sign = end + strspn(end, " ");
    if (end == parser->next || sign[0] != '=' || sign[1] == '=')
        return after_keyword ? unexpected(parser, "a named argument") : parse_test(parser);
    keyword.name = arena_substring(parser->arena, parser->next, (size_t)(end - parser->next));
    parser->next = sign + 1;
    const Expr *value = parse_test(parser);
    return value ? make(parser, keyword, &value, 1) : NULL;
}

/* The items of a call or a list, and the bracket that ends them. */
static const Expr *parse_items(Parser *parser, Expr expr, const char *close)
{
    Exprs items = {0};
    while ((expr.kind == EXPR_LIST && !items.count) || !accept(parser, close)) {
        bool named = items.count && items.items[items.count - 1]->kind == EXPR_KEYWORD;
        const Expr *item =
            expr.kind == EXPR_CALL ? parse_argument(parser, named) : parse_test(parser);
        if (!item)
            return NULL;
        VEC_PUSH(parser->arena, items, item);
        if (!accept(parser, ",") && peek(parser) != *close)
            return unexpected(parser, arena_format(parser->arena, "',' or '%s'", close));
    }
    return make(parser, expr, items.items, items.count);
}

static const Expr *parse_name(Parser *parser, Position position)
{
    const char *start = parser->next;
    while (is_name_byte(*parser->next) || (*parser->next == '.' && is_name_byte(parser->next[1])))
        parser->next++;
    if (parser->next - start > MAX_NAME_BYTES) {
        error_fill_at(parser->error, position, "this name is longer than the limit of %d bytes",
                      MAX_NAME_BYTES);
        return NULL;
    }
    const char *name = arena_substring(parser->arena, start, (size_t)(parser->next - start));
    if (accept(parser, "("))
        return parse_items(parser, (Expr){EXPR_CALL, position, .name = name}, ")");
    return make(parser, (Expr){EXPR_NAME, position, .name = name}, NULL, 0);
}

static const Expr *parse_primary(Parser *parser)
{
    Position position = here(parser);
    char first = peek(parser);
    if (isdigit((unsigned char)first) || (first == '.' && isdigit((unsigned char)parser->next[1])))
        return parse_number(parser, position);
    if (is_name_byte(first))
        return parse_name(parser, position);
    if (accept(parser, "["))
        return parse_items(parser, (Expr){.kind = EXPR_LIST, .position = position}, "]");
    if (!accept(parser, "("))
        return unexpected(parser, "a number, a name or '('");
    const Expr *inner = parse_test(parser);
    return !inner || accept(parser, ")") ? inner : unexpected(parser, "')'");
}

static const Expr *parse_index(Parser *parser)
{
    Position position = here(parser);
    if (accept(parser, "..."))
        return make(parser, (Expr){.kind = EXPR_ELLIPSIS, .position = position}, NULL, 0);
    const Expr *parts[3] = {0};
    if (peek(parser) != ':') {
        parts[0] = parse_sum(parser);
        if (!parts[0] || peek(parser) != ':')
            return parts[0];
    }
    for (int i = 1; i < COUNT_OF(parts) && accept(parser, ":"); i++) {
        if (strchr(":,]", peek(parser)))
            continue;
        parts[i] = parse_sum(parser);
        if (!parts[i])
            return NULL;
    }
    return make(parser, (Expr){.kind = EXPR_RANGE, .position = position}, parts, COUNT_OF(parts));
}

static const Expr *parse_subscript(Parser *parser, const Expr *operand)
{
    Expr expr = {.kind = EXPR_SUBSCRIPT, .position = here(parser)};
    Exprs args = {0};
    VEC_PUSH(parser->arena, args, operand);
    parser->next++;
    do {
        const Expr *index = parse_index(parser);
        if (!index)
            return NULL;
        VEC_PUSH(parser->arena, args, index);
    } while (accept(parser, ","));
    return accept(parser, "]") ? make(parser, expr, args.items, args.count)
                               : unexpected(parser, "',' or ']'");
}

static const Expr *parse_power(Parser *parser)
{
    const Expr *base = parse_primary(parser);
    while (base && peek(parser) == '[')
        base = parse_subscript(parser, base);
    Position position = here(parser);
    if (base && (accept(parser, "^") || accept(parser, "**")))
        return make_binary(parser, EXPR_POWER, position, base, parse_unary(parser));
    return base;
}

static const Expr *parse_unary(Parser *parser)
{
    Position position = here(parser);
    if (++parser->nesting > EXPR_MAX_DEPTH)
        return too_deep(parser, position);
    const Expr *expr = NULL;
    if (accept(parser, "-")) {
        expr = parse_unary(parser);
        if (expr)
            expr = make(parser, (Expr){.kind = EXPR_NEGATE, .position = position}, &expr, 1);
    } else {
        expr = accept(parser, "+") ? parse_unary(parser) : parse_power(parser);
    }
    parser->nesting--;
    return expr;
}

static const Expr *parse_product(Parser *parser)
{
    const Expr *left = parse_unary(parser);
    while (left && (peek(parser) == '*' || peek(parser) == '/')) {
        Position position = here(parser);
        ExprKind kind = *parser->next++ == '*' ? EXPR_MULTIPLY : EXPR_DIVIDE;
        left = make_binary(parser, kind, position, left, parse_unary(parser));
    }
    return left;
}

static const Expr *parse_sum(Parser *parser)
{
    const Expr *left = parse_product(parser);
    while (left && (peek(parser) == '+' || peek(parser) == '-')) {
        Position position = here(parser);
        ExprKind kind = *parser->next++ == '+' ? EXPR_ADD : EXPR_SUBTRACT;
        left = make_binary(parser, kind, position, left, parse_product(parser));
    }
    return left;
}

static const Expr *parse_test(Parser *parser)
{
    static const struct {
        const char *symbol;
        ExprKind kind;
    } tests[] = {{"<=", EXPR_AT_MOST}, {">=", EXPR_AT_LEAST}, {"==", EXPR_EQUAL},
                 {"!=", EXPR_UNEQUAL}, {"<", EXPR_LESS},      {">", EXPR_GREATER}};
    const Expr *left = parse_sum(parser);
    Position position = here(parser);
    for (int i = 0; left && i < COUNT_OF(tests); i++) {
        if (!accept(parser, tests[i].symbol))
            continue;
        const Expr *test = make_binary(parser, tests[i].kind, position, left, parse_sum(parser));
        if (test && (peek(parser) == '<' || peek(parser) == '>'))
            return unexpected(parser, "one comparison at a time, as in (a < b) * (b < c)");
        return test;
    }
    return left;
}

static const Expr *parse_scalar(Parser *parser, const Tree *scalar)
{
    parser->text = parser->next = parser->aligned = scalar->text;
    parser->source = scalar->source;
    parser->position = scalar->position;
    if (parser->source && (*parser->source == '|' || *parser->source == '>'))
        seek_source(parser, '\n');
    const Expr *expr = parse_test(parser);
    return !expr || !peek(parser) ? expr : unexpected(parser, "an operator");
}

static const Expr *parse_tree(Parser *parser, const Tree *tree)
{
    if (tree->kind == TREE_SCALAR)
        return parse_scalar(parser, tree);
    if (tree->kind != TREE_LIST || !tree->count) {
        error_fill_at(parser->error, tree->position, "expected a number or an expression, not %s",
                      tree->kind == TREE_LIST ? "an empty list"
                                              : tree_describe(parser->arena, tree));
        return NULL;
    }
    Exprs items = {0};
    for (int i = 0; i < tree->count; i++) {
        const Expr *item = parse_tree(parser, tree->items[i]);
        if (!item)
            return NULL;
        VEC_PUSH(parser->arena, items, item);
    }
    return make(parser, (Expr){.kind = EXPR_LIST, .position = tree->position}, items.items,
                items.count);
}

bool expr_parse(Arena *arena, const Tree *tree, const Expr **expr, Error *error)
{
    *expr = parse_tree(&(Parser){.arena = arena, .error = error}, tree);
    return *expr;
}
