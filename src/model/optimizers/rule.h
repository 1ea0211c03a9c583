/* A kind of optimizer is a schema and a rule for one tensor. To add one, define NAME_optimizer in a
 * file here, name it in list.def, and give it a row in scripts/fixtures/make-torch-fixture.py. */
#pragma once

#include "model/lowering.h"

/* The first member of every kind's options, since each has its own defaults. */
typedef struct {
    double lr, weight_decay;
} Rates;

enum { RATES_OPTION_COUNT = 2 };

#define RATES_OPTIONS(Struct, default_lr, default_decay)                                           \
    OPTION_NAMED("lr", Struct, rates.lr, NUMBER, "The learning rate.", .fallback = (default_lr),   \
                 .range = "[0, 1e30]"),                                                            \
        OPTION_NAMED(                                                                              \
            "weight_decay", Struct, rates.weight_decay, NUMBER,                                    \
            "Pulls weights towards zero. It skips tensors with one axis, unless a group sets it.", \
            .fallback = (default_decay), .range = "[0, 1e30]")

/* One tensor's update. */
typedef struct {
    Lowering *lw;
    const char *prefix; /* of the names of the optimizer's own tensors */
    int slot;
    Value weight, gradient;
    Value lr;
    Value count;        /* of updates, with this one */
    Value weight_decay; /* 0 if there is none */
    Value applies;      /* 0 for a batch that only accumulates */
    Table *numbers;     /* for update_number */
} Update;

typedef struct {
    Schema schema;
    /* The new weight. `options` is the struct of the schema. */
    Value (*rule)(const Update *update, const void *options);
    /* If not NULL, it takes the place of `rule` for tensors of two or more axes, and fills in the
     * new weights of them all at once. */
    void (*matrix_rule)(const Update *updates, int count, const void *options, Value *weights);
    /* Refuses options that do not go together. May be NULL. */
    bool (*check)(const void *options, const Tree *tree, Error *error);
} OptimizerKind;

#define OPTIMIZER(name) extern const OptimizerKind name##_optimizer;
#include "model/optimizers/list.def"
#undef OPTIMIZER

/* A setting as a literal, so that the trials of a sweep over it have the same kernels. */
Value update_number(const Update *update, double number);
/* The optimizer's tensor of that name, which starts at zero, becomes keep * itself + amount.
 * Returns that. */
Value update_running_sum(const Update *update, const char *name, Value keep, Value amount);
/* The gradient with weight decay added to it, as an L2 penalty would. */
Value update_penalized_gradient(const Update *update);
/* `weight`, less what decoupled weight decay takes from it. */
Value update_decayed(const Update *update, Value weight);

/* AdamW with its default betas and eps, whatever `options` is. */
Value adamw_default_rule(const Update *update, const void *options);
