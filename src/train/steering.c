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

Steering steering_of(const Experiment *experiment)
{
    return (Steering){.maximize = experiment->program.monitor.maximize,
                      .early_stop = experiment->callbacks.early_stop,
                      .reduce_lr = experiment->callbacks.reduce_lr};
}

StopReason steering_end(const Experiment *experiment, const Progress *progress)
{
    Steering steering = steering_of(experiment);
    StopReason reason = steering_stop(&steering, &progress->standing);
    if (reason != STOP_NONE)
        return reason;
    if (progress->step >= experiment->program.total_steps)
        return experiment->program.ends_by_steps ? STOP_STEPS : STOP_EPOCHS;
    Interval limit = experiment->spec.train.time_limit;
    bool is_late = limit.unit == INTERVAL_SECONDS && progress->seconds >= limit.amount;
    return is_late ? STOP_TIME_LIMIT : STOP_NONE;
}

bool steering_stopped_early(const Experiment *experiment, const Progress *progress)
{
    Steering steering = steering_of(experiment);
    const Standing *standing = &progress->standing;
    return steering_stop(&steering, standing) != STOP_NONE && standing->best_step &&
           standing->best_step != progress->step;
}
