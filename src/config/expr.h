/* The syntax of expressions. Names and functions mean nothing here: the caller resolves them. */
#pragma once

#include "config/tree.h"

enum { EXPR_MAX_DEPTH = 512 }; /* of the syntax tree, so a caller may recurse over it */

typedef enum {
    EXPR_NUMBER,
    EXPR_NAME,      /* may be dotted: encoder.mu */
    EXPR_CALL,      /* name(args...) */
    EXPR_KEYWORD,   /* name=args[0], among the last arguments of a call */
    EXPR_LIST,      /* [args...]: a vector, or a matrix if its items are lists. Never empty. */
    EXPR_SUBSCRIPT, /* args[0][args[1], ...] */
    EXPR_RANGE,     /* in a subscript, args[0]:args[1]:args[2]; what was left out is NULL */
    EXPR_ELLIPSIS,  /* in a subscript, "..." */
    EXPR_NEGATE,    /* -args[0] */
    EXPR_ADD,       /* args[0] + args[1], and so on */
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_POWER,
    EXPR_LESS,
    EXPR_AT_MOST,
    EXPR_GREATER,
    EXPR_AT_LEAST,
    EXPR_EQUAL,
    EXPR_UNEQUAL,
} ExprKind;

typedef struct Expr Expr;

struct Expr {
    ExprKind kind;
    Position position; /* of the number, name, operator or opening bracket */
    double number;
    const char *name;
    const Expr **args;
    int count;
    int depth; /* 1 for a leaf */
};

/* Parses a scalar. A YAML list of expressions gives an EXPR_LIST. */
bool expr_parse(Arena *arena, const Tree *tree, const Expr **expr, Error *error);
/* Text that parses to the same expression, with only the brackets it needs. */
const char *expr_format(Arena *arena, const Expr *expr);
