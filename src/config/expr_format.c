#include "base/json.h"
#include "config/expr.h"

typedef enum {
    BINDS_TEST,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_UNARY,
    BINDS_POWER,
    BINDS_POSTFIX
} Binding;

static const struct {
    const char *symbol;
    Binding binding, left, right;
} operators[] = {
    [EXPR_NEGATE] = {"-", BINDS_UNARY, .right = BINDS_UNARY},
    [EXPR_ADD] = {" + ", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT},
    [EXPR_SUBTRACT] = {" - ", BINDS_SUM, BINDS_SUM, BINDS_PRODUCT},
    [EXPR_MULTIPLY] = {" * ", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_UNARY},
    [EXPR_DIVIDE] = {" / ", BINDS_PRODUCT, BINDS_PRODUCT, BINDS_UNARY},
    [EXPR_POWER] = {"^", BINDS_POWER, BINDS_POSTFIX, BINDS_UNARY},
    [EXPR_LESS] = {" < ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
    [EXPR_AT_MOST] = {" <= ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
    [EXPR_GREATER] = {" > ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
    [EXPR_AT_LEAST] = {" >= ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
    [EXPR_EQUAL] = {" == ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
    [EXPR_UNEQUAL] = {" != ", BINDS_TEST, BINDS_SUM, BINDS_SUM},
};

static void format(Text *text, const Expr *expr, Binding wanted);

static void format_items(Text *text, const Expr *expr, int first, const char *open,
                         const char *close)
{
    text_puts(text, open);
    for (int i = first; i < expr->count; i++) {
        text_puts(text, i > first ? ", " : "");
        format(text, expr->args[i], expr->kind == EXPR_SUBSCRIPT ? BINDS_SUM : BINDS_TEST);
    }
    text_puts(text, close);
}

static void format_range(Text *text, const Expr *range)
{
    for (int i = 0; i < range->count; i++) {
        text_puts(text, i == 1 || (i == 2 && range->args[i]) ? ":" : "");
        if (range->args[i])
            format(text, range->args[i], BINDS_SUM);
    }
}

static void format_operator(Text *text, const Expr *expr, Binding wanted)
{
    bool brackets = operators[expr->kind].binding < wanted;
    text_puts(text, brackets ? "(" : "");
    if (expr->count == 2)
        format(text, expr->args[0], operators[expr->kind].left);
    text_puts(text, operators[expr->kind].symbol);
    format(text, expr->args[expr->count - 1], operators[expr->kind].right);
    text_puts(text, brackets ? ")" : "");
}

static void format(Text *text, const Expr *expr, Binding wanted)
{
    switch (expr->kind) {
    case EXPR_NUMBER:
        text_puts(text, number_text(expr->number).text);
        break;
    case EXPR_NAME:
        text_puts(text, expr->name);
        break;
    case EXPR_CALL:
        text_puts(text, expr->name);
        format_items(text, expr, 0, "(", ")");
        break;
    case EXPR_LIST:
        format_items(text, expr, 0, "[", "]");
        break;
    case EXPR_KEYWORD:
        text_printf(text, "%s=", expr->name);
        format(text, expr->args[0], BINDS_TEST);
        break;
    case EXPR_SUBSCRIPT:
        format(text, expr->args[0], BINDS_POSTFIX);
        format_items(text, expr, 1, "[", "]");
        break;
    case EXPR_RANGE:
        format_range(text, expr);
        break;
    case EXPR_ELLIPSIS:
        text_puts(text, "...");
        break;
    default:
        format_operator(text, expr, wanted);
    }
}

const char *expr_format(Arena *arena, const Expr *expr)
{
    Text text = {.arena = arena};
    format(&text, expr, BINDS_TEST);
    return text_string(&text);
}
