#include "train/steering.h"

#include <math.h>

static bool is_better(const Steering *steering, double value, double than)
{
    return steering->maximize ? value > than : value < than;
}

Verdict steering_judge(const Steering *steering, Progress *progress, double value, double rate)
{
    Standing *standing = &progress->standing;
    if (isfinite(value) && (!standing->best_step || is_better(steering, value, standing->best))) {
        *standing =
            (Standing){.monitor = standing->monitor, .best = value, .best_step = progress->step};
        return VERDICT_BEST;
    }
    standing->since_best++;
    standing->since_decision++;

    const ReduceLrOptions *reduce = steering->reduce_lr;
    if (!reduce || standing->since_decision < reduce->patience)
        return VERDICT_NONE;
    standing->since_decision = 0;
    float scale = (float)fmax(progress->lr_scale * reduce->factor, reduce->min_lr / rate);
    if (scale >= progress->lr_scale)
        return VERDICT_NONE;
    progress->lr_scale = scale;
    return VERDICT_RATE_CUT;
}

StopReason steering_stop(const Steering *steering, const Standing *standing)
{
    const EarlyStopOptions *stop = steering->early_stop;
    if (!stop)
        return STOP_NONE;
    if (tree_get(stop->tree, "target") && standing->best_step &&
        !is_better(steering, stop->target, standing->best))
        return STOP_TARGET;
    return stop->patience && standing->since_best >= stop->patience ? STOP_EARLY : STOP_NONE;
}
