#include "model/schedule.h"

#include "ir/build.h"

#include <math.h>

typedef struct {
    Interval warmup;
    double min_lr;
} ScheduleCommon;

typedef struct {
    Graph *g;
    const Variant *schedule;
    const Pace *pace;
    Value step, base, lowest;
    double warmup, end; /* in steps */
} Moment;

typedef struct {
    Schema schema;
    Value (*rate)(const Moment *now);
    bool ends; /* its options are EndOptions */
    bool own_warmup;
} ScheduleKind;

static double steps_in(Interval interval, const Pace *pace)
{
    double unit = interval.unit == INTERVAL_EPOCHS ? (double)pace->steps_per_epoch : 1;
    return interval.amount > 0 ? fmax(round(interval.amount * unit), 1) : 0;
}

/* A count of steps. These vary from run to run, so in a running graph they are literals, which
 * leave its kernels as they were. */
static Value count(const Moment *now, double steps)
{
    if (ir_is_const(now->g, now->step, NULL))
        return ir_const(now->g, steps);
    return ir_literal(now->g, (Shape){0}, &(float){(float)steps});
}

/* From 0 at step `start` to 1 at step `stop`, and level outside them. */
static Value progress(const Moment *now, double start, double stop)
{
    Graph *g = now->g;
    Value done = start == 0 ? now->step : ir_sub(g, now->step, count(now, start));
    Value share = ir_div(g, done, count(now, fmax(stop - start, 1e-3)));
    return ir_min(g, ir_max(g, share, ir_const(g, 0)), ir_const(g, 1));
}

static Value between(Graph *g, Value from, Value to, Value share)
{
    return ir_add(g, ir_mul(g, from, ir_sub(g, ir_const(g, 1), share)), ir_mul(g, to, share));
}

/* Half a cosine wave from 0 to 1. */
static Value ease(Graph *g, Value share)
{
    return ir_shift(g, ir_scale(g, ir_cos(g, ir_scale(g, share, M_PI)), -0.5), 0.5);
}

static Value constant_rate(const Moment *now)
{
    return now->base;
}

typedef struct {
    Interval every;
    double factor;
} StepOptions;

static Value step_rate(const Moment *now)
{
    const StepOptions *opt = now->schedule->options;
    Graph *g = now->g;
    /* Half a step on, so that a division that is not exact cannot fall just short. */
    Value since = ir_max(g, ir_shift(g, now->step, 0.5 - now->warmup), ir_const(g, 0));
    Value drops = ir_floor(g, ir_div(g, since, count(now, steps_in(opt->every, now->pace))));
    return ir_max(g, ir_mul(g, now->base, ir_exp(g, ir_scale(g, drops, log(opt->factor)))),
                  now->lowest);
}

static Value linear_rate(const Moment *now)
{
    return between(now->g, now->base, now->lowest, progress(now, now->warmup, now->end));
}

static Value cosine_rate(const Moment *now)
{
    Value share = progress(now, now->warmup, now->end);
    return between(now->g, now->base, now->lowest, ease(now->g, share));
}

/* PyTorch's OneCycleLR with its default shape. */
static Value one_cycle_rate(const Moment *now)
{
    const ScheduleCommon *common = now->schedule->common;
    Graph *g = now->g;
    double total = now->end;
    double peak = (common->warmup.unit == INTERVAL_NONE ? 0.3 * total : now->warmup) - 1;
    Value first = ir_scale(g, now->base, 1.0 / 25);
    Value last = ir_max(g, ir_scale(g, first, 1e-4), now->lowest);
    Value rising = between(g, first, now->base, ease(g, progress(now, 0, peak)));
    Value falling = between(g, now->base, last, ease(g, progress(now, fmax(peak, 0), total - 1)));
    return ir_select(g, ir_less(g, now->step, count(now, peak)), rising, falling);
}

static const Option step_options[] = {
    OPTION(StepOptions, every, INTERVAL, "Steps or epochs between drops.", .required = true,
           .no_seconds = true, .range = "(0, 1e18]"),
    OPTION(StepOptions, factor, NUMBER, "What each drop multiplies the rate by.", .fallback = "0.1",
           .range = "(0, 1]"),
};

typedef struct {
    Interval end;
} EndOptions;

static const Option end_options[] = {
    OPTION(EndOptions, end, INTERVAL,
           "Steps or epochs after which the rate stays at its last. The default is the whole run.",
           .no_seconds = true, .range = "(0, 1e18]"),
};

static const ScheduleKind kinds[] = {
    {{.name = "constant", .help = "The rate stays as it is."}, .rate = constant_rate},
    {SCHEMA("step", StepOptions, step_options, .help = "The rate drops at intervals."),
     .rate = step_rate},
    {SCHEMA("linear", EndOptions, end_options, .help = "The rate falls to min_lr along a line."),
     linear_rate, .ends = true},
    {SCHEMA("cosine", EndOptions, end_options,
            .help = "The rate falls to min_lr along half a cosine."),
     cosine_rate, .ends = true},
    {SCHEMA(
         "one_cycle", EndOptions, end_options,
         .help =
             "The rate rises from lr / 25 to lr during the warm-up (30% of the run if not given), "
             "then falls to nearly zero."),
     one_cycle_rate, .ends = true, .own_warmup = true},
};

static const Schema *schema_at(int index)
{
    return index < COUNT_OF(kinds) ? &kinds[index].schema : NULL;
}

static const Option common_options[] = {
    OPTION(ScheduleCommon, warmup, INTERVAL,
           "Steps or epochs over which the rate first rises to lr.", .no_seconds = true,
           .range = "[0, 1e18]"),
    OPTION(ScheduleCommon, min_lr, NUMBER, "The rate that it falls no lower than.", .fallback = "0",
           .range = "[0, 1e30]"),
};

static const Schema common_schema = SCHEMA("schedule", ScheduleCommon, common_options,
                                           .help = "Options that every schedule takes.");

const Variants schedule_variants = {
    .name = "schedule", .at = schema_at, .common = &common_schema, .fallback = "constant"};

/* In steps; 0 if the schedule states none. */
static double end_of(const Variant *schedule, const Pace *pace)
{
    return kinds[schedule->index].ends
               ? steps_in(((const EndOptions *)schedule->options)->end, pace)
               : 0;
}

static bool check(Graph *g, const Variant *schedule, const Pace *pace)
{
    const ScheduleKind *kind = &kinds[schedule->index];
    const ScheduleCommon *common = schedule->common;
    double end = end_of(schedule, pace);
    if (kind->ends && end == 0 && pace->total_steps == INT64_MAX) {
        g->position = schedule->tree->position;
        graph_fail(g, "a %s schedule must know when the run ends; set train.epochs or train.steps",
                   kind->schema.name);
    } else if (end > 0 && end <= steps_in(common->warmup, pace)) {
        g->position = tree_position(schedule->tree, "end");
        graph_fail(g, "'end' counts from the start of the run, so it must come after the warm-up");
    } else if (kind->rate == constant_rate && common->min_lr > 0) {
        g->position = tree_position(schedule->tree, "min_lr");
        graph_fail(g, "a constant rate never falls to 'min_lr'; give the schedule another "
                      "'type', or set callbacks.reduce_lr.min_lr");
    }
    return !g->failed;
}

Value schedule_rate(Graph *g, const Variant *schedule, const Pace *pace, Value step, Value base)
{
    if (!schedule->schema)
        return base;
    const ScheduleKind *kind = &kinds[schedule->index];
    const ScheduleCommon *common = schedule->common;
    if (!check(g, schedule, pace))
        return 0;
    double end = end_of(schedule, pace);
    /* A group's rate may lie below min_lr, and is not raised to it. */
    Value lowest = ir_const(g, common->min_lr);
    if (common->min_lr > 0)
        lowest = ir_min(g, lowest, base);
    Moment now = {g,
                  schedule,
                  pace,
                  step,
                  base,
                  lowest,
                  steps_in(common->warmup, pace),
                  end > 0 ? end : (double)pace->total_steps};
    Value rate = kind->rate(&now);
    if (now.warmup == 0 || kind->own_warmup)
        return rate;
    return ir_mul(g, rate, progress(&now, -1, now.warmup - 1));
}

double schedule_rate_at(const Variant *schedule, const Pace *pace, int64_t step, double base)
{
    Arena arena = {0};
    Graph *g = graph_new(&arena, NULL);
    double rate = 0;
    Value value = schedule_rate(g, schedule, pace, ir_const(g, (double)step), ir_const(g, base));
    if (!ir_is_const(g, value, &rate) && !g->failed)
        BUG("a schedule did not fold to a constant");
    arena_free(&arena);
    return rate;
}
