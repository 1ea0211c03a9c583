#include "support/plan_cases.h"

#include "support/plan_checks.h"

#include <string.h>

/* A full batch and a short one. */
static Trial case_trial(Arena *arena, const PlanCase *row)
{
    Trial trial =
        classifier_trial(arena, row->layers, row->x, row->batch_size, row->batch_size * 3 / 2);
    trial.label = row->why;
    return trial;
}

static void adjust(Target *target, const PlanCase *row)
{
    target->block_rows = row->block_rows;
    if (row->shared_kib)
        target->shared_bytes = row->shared_kib << 10;
    if (row->tf32_kib && target->precision == PRECISION_TF32)
        target->shared_bytes = row->tf32_kib << 10;
    if (row->processors)
        target->processors = row->processors;
}

void plan_cases_check_paths(Arena *arena, const PlanCase *cases, int count)
{
    for (const PlanCase *row = cases; row < cases + count; row++) {
        for (Precision precision = PRECISION_TF32; precision <= PRECISION_BF16; precision++) {
            test_context("%s, in %s", row->why, precision_name(precision));
            Target target = target_typical_gpu(precision, row->engine);
            adjust(&target, row);
            Plan plan = checked_plan(arena, case_trial(arena, row).graph, target, row->batch_size);
            if (!row->takes_path(&plan))
                FAIL("%s", plan_text(&plan, arena));
        }
    }
}

void plan_cases_check_results(Arena *arena, const PlanCase *cases, int count, TestDevice device)
{
    for (const PlanCase *row = cases; row < cases + count; row++) {
        device.engine = row->engine;
        Backend *backend = test_backend(device);
        adjust(&backend->target, row);
        Trial trial = case_trial(arena, row);
        /* Rounding flips a few of a pool's winners, unless the oracle rounds alike. */
        if (strstr(row->layers, "max_pool")) {
            trial.convolves_in_tf32 = device.precision == PRECISION_TF32;
            trial.tolerance = trial.convolves_in_tf32 ? 0 : 0.2;
        }
        trial_check(arena, &trial, backend);
    }
}
