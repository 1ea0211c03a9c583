#include "program/monitor.h"

#include "base/suggest.h"
#include "model/expression.h"
#include "program/direction.h"
#include "program/source.h"

#include <string.h>

static Better meter_direction(const ProgramSource *source, int meter)
{
    if (meter < source->objective.first_metric)
        return BETTER_LOWER;
    VEC_EACH (comparison, source->survey->comparisons)
        if (comparison->place == meter)
            return comparison->measure == MEASURE_RMSE || comparison->measure == MEASURE_PERPLEXITY
                       ? BETTER_LOWER
                       : BETTER_HIGHER;
    return direction_of(source->survey, source->survey_meters[meter]);
}

static bool is_fraction(const ProgramSource *source, int meter)
{
    const Objective *objective = &source->objective;
    if (meter < objective->first_metric)
        return false;
    const Function *function =
        expression_function(objective->metrics.items[meter - objective->first_metric].expr);
    /* A layer or an output may have a function's name. */
    return function && function->maximize && function->whole_split == !source->survey_meters[meter];
}

/* The place of the meter that the config names, or else of the one that it implies; or -1. */
static int find_meter(const ProgramSource *source)
{
    const MonitorSpec *monitor = &source->spec->monitor;
    const Objective *objective = &source->objective;
    if (!monitor->metric) {
        int first = objective->metrics.count ? objective->first_metric : 0;
        return monitor->mode != MONITOR_AUTO || meter_direction(source, first) ? first : 0;
    }
    for (int meter = 0; meter < objective->meters.count; meter++)
        if (strcmp(objective->meters.items[meter], monitor->metric) == 0)
            return meter;
    return -1;
}

bool monitor_choose(const ProgramSource *source, Monitor *chosen, Error *error)
{
    const MonitorSpec *monitor = &source->spec->monitor;
    const Names *meters = &source->objective.meters;
    Position position = tree_position(monitor->tree, "metric");
    int meter = find_meter(source);
    if (meter < 0)
        return error_at(
            error, position,
            "cannot monitor '%s', which is not the loss, one of its terms or in 'metrics'%s",
            monitor->metric,
            suggest(source->spec->config->arena, monitor->metric, meters->items, meters->count));
    Better better = monitor->mode == MONITOR_AUTO  ? meter_direction(source, meter)
                    : monitor->mode == MONITOR_MAX ? BETTER_HIGHER
                                                   : BETTER_LOWER;
    if (better == BETTER_UNKNOWN)
        return error_at(error, position,
                        "the expression of '%s' does not show whether higher or lower is better; "
                        "add monitor.mode=max or monitor.mode=min",
                        monitor->metric);
    chosen->name = meters->items[meter];
    chosen->meter = meter;
    if (!monitor->metric && meter == 0 && source->objective.metrics.count)
        chosen->passed_over = meters->items[source->objective.first_metric];
    chosen->maximize = better == BETTER_HIGHER;
    chosen->fraction = is_fraction(source, meter);
    chosen->restored = lowering_facts(source->survey, source->survey_meters[meter])->restored;
    return true;
}
