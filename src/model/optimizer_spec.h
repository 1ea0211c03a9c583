/* The `optimizer` section of a config, and the settings that it gives each tensor. */
#pragma once

#include "model/optimizers/rule.h"
#include "model/schedule.h"

extern const Variants optimizer_variants;

/* `tree` may be NULL, for Adam with its defaults. */
bool optimizer_read(Config *config, const Tree *tree, Variant *optimizer, Error *error);
/* Refuses a group that matches none of the names, or sets nothing. */
bool optimizer_check_groups(const Variant *optimizer, const char *const *names, int count,
                            Error *error);
/* The limit on the gradients' joint norm, or 0. */
double optimizer_clip_norm(const Variant *optimizer);

typedef struct {
    const OptimizerKind *kind;
    const void *options; /* the struct of the kind's schema */
    Rates rates;
    const Variant *schedule;
} TensorSettings;

TensorSettings optimizer_settings(const Variant *optimizer, const Slot *tensor);

/* The scheduled rate of the update that follows `step` finished ones, outside any group. */
double optimizer_rate(const Variant *optimizer, const Pace *pace, int64_t step);
/* Whether runs of two lengths give that update the same rates, in every group too. */
bool optimizer_rates_agree(const Variant *optimizer, const Pace *one, const Pace *other,
                           int64_t step);
