/* The functions of expressions. To add one, define NAME_function in a file under functions/, name
 * it in functions/list.def, and give it a row in tests/model/functions.c. */
#pragma once

#include "model/lowering.h"

#include <limits.h>

typedef struct Function Function;

typedef struct {
    const Function *function;
    const Value *args;        /* NULL if the function is lazy */
    const Expr *const *exprs; /* NULL if it was written bare, as in `loss: mse` */
    int count;                /* of those that have no name */
    const Expr *axis;         /* the argument of that name, or NULL */
    bool keepdims;
} Call;

struct Function {
    const char *name;
    const char *usage; /* its arguments: "logits, labels[, smoothing]" */
    int least, most;   /* how many */
    Value (*lower)(Lowering *lw, const Call *call);
    Op op;            /* for a lowering that several functions share */
    bool lazy;        /* it lowers its own arguments */
    bool compares;    /* it starts with a prediction and a target; bare, those are `output` and y */
    bool maximize;    /* as a metric, more is better */
    bool minimize;    /* less is; as it is of any other that `compares` */
    bool elementwise; /* each element of its result comes from the same one of its arguments */
    bool takes_axis;  /* it takes the named argument `axis` */
    bool reduces;     /* and `keepdims` */
    bool whole_split; /* it is a metric that model/comparison.h describes */
    int labels;       /* the argument, counted from 1, that holds class indices; or 0 */
    int chance;       /* likewise the one that holds a probability, or a label of two classes */
};

#define FUNCTION(name) extern const Function name##_function;
#include "model/functions/list.def"
#undef FUNCTION

/* NULL past the last. */
const Function *function_at(int index);
/* NULL if there is none of that name. */
const Function *function_find(const char *name);

/* Lowers a call whose arguments are ready, and notes what it shows of them and of its result. */
Value function_apply(Lowering *lw, const Call *call);
/* Takes in an EXPR_KEYWORD, or fails the graph if the function has no such argument. */
void call_add_keyword(Lowering *lw, Call *call, const Expr *keyword);

/* Objects to the root of x if that is a mean square of one number, and so no root mean square. */
void function_check_root(Lowering *lw, Value x);
/* Objects to computing with x if it holds the places of labels that are other numbers, such as -1
 * and 1, unless `other` is such a place too. */
void function_check_numbering(Lowering *lw, Value x, Value other);
/* Objects if a function such as mse would take a logit, or the place of a label, for a quantity. */
void function_check_quantities(Lowering *lw, const Call *call);

/* An argument that must be a constant number within [low, high], or `absent` if it was left out.
 * Otherwise fails the graph and gives `low`. */
double call_number(Lowering *lw, const Call *call, int index, double absent, double low,
                   double high);
/* The same for a whole number from 1 to `high`. */
int64_t call_count(Lowering *lw, const Call *call, int index, int64_t absent, int64_t high);
/* An argument that is there and must be a whole number from 0 to `count` - 1. */
int64_t call_index(Lowering *lw, const Call *call, int index, int64_t count);
/* The whole numbers that the arguments from `index` on are, or that one list there holds. */
IntList call_integers(Lowering *lw, const Call *call, int index);
/* The same for one expression. */
IntList call_integers_of(Lowering *lw, const Expr *expr);
/* The one axis of x that an expression gives. */
int call_axis(Lowering *lw, const Expr *expr, Value x);
