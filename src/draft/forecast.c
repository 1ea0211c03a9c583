/* The model is NLinear (Zeng et al., 2023), a linear map of each target's past less its last value,
 * beside a small perceptron that sees every column. Both start at zero, so training starts from
 * "nothing will change", and a trend may leave the range that was trained on. Both work in units
 * of each window's own spread, as in RevIN (Kim et al., 2022), or what they learn from large series
 * would swamp the forecasts of small ones. */
#include "draft/forecast.h"

#include "base/numbers.h"
#include "data/tables/moment.h"
#include "draft/data_section.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LEAST_LOOKBACK = 24, MOST_LOOKBACK = 720, MOST_CHANNELS = 16, WIDTH = 32 };

/* About half a minute on one core. */
static const double flop_budget = 3e11;

static void set(Arena *arena, Settings *settings, const char *key, const char *value,
                const char *comment)
{
    VEC_PUSH(arena, *settings, (Setting){key, value, comment});
}

Settings forecast_probe(Arena *arena)
{
    Settings settings = {0};
    set(arena, &settings, "series", "{lookback: 1, horizon: 1, gaps: ignore}", NULL);
    set(arena, &settings, "fields.x.standardize", "true", NULL);
    set(arena, &settings, "fields.y.standardize", "true", NULL);
    return settings;
}

/* The steps of an average series. */
static int64_t typical_length(const Reading *reading)
{
    const Split *train = &reading->dataset.splits[SPLIT_TRAIN];
    const SeriesOptions *options = reading->spec.series;
    const int64_t *starts = train->windows.starts;
    int64_t window = (int64_t)options->lookback + options->horizon;
    int64_t series = reading->dataset.fields.items[0].timing->series_count;
    return (starts[train->count - 1] + window) / series;
}

/* The steps of the shortest cycle of the calendar that is worth looking back over, or 1. */
static int64_t season_of(const Timing *timing)
{
    double days = timing->step / SECONDS_PER_DAY;
    bool are_dates =
        timing->key_count && (!strcmp(timing->keys[0].type, "date") ||
                              (timing->key_count > 1 && !strcmp(timing->keys[1].type, "number")));
    if (!are_dates || days <= 0)
        return 1;
    double steps = days < 1    ? 1 / days
                   : days == 1 ? (timing->skips_weekends ? 5 : 7)
                               : 365.25 / days;
    return steps >= 1.5 && steps <= MOST_LOOKBACK ? llround(steps) : 1;
}

/* A third of what training has, at most, so that most of it is left for windows. */
static int64_t choose_lookback(const Timing *timing, int64_t horizon, int64_t steps)
{
    int64_t season = season_of(timing);
    int64_t wanted =
        clamp64(max64(4 * horizon, (season == 24 ? 7 : 2) * season), LEAST_LOOKBACK, MOST_LOOKBACK);
    int64_t lookback = clamp64((steps - horizon) / 3, 1, round_up(wanted, season));
    return lookback > season ? lookback / season * season : lookback;
}

static const char *keys_value(Arena *arena, const Timing *timing, bool of_series)
{
    Text list = {.arena = arena};
    int count = 0;
    for (int i = 0; i < timing->key_count; i++)
        if ((strcmp(timing->keys[i].type, "category") == 0) == of_series)
            text_printf(&list, "%s%s", count++ ? ", " : "",
                        column_reference(arena, "", &timing->keys[i]));
    return count > 1 ? arena_format(arena, "[%s]", list.bytes) : count ? list.bytes : NULL;
}

/* Where gaps leave few windows, filled targets are the lesser evil. Where that leaves few too, the
 * gaps are the table's nights or closed seasons, and the rows are taken as consecutive. */
static bool load_windows(Reading *reading, int64_t rows, Recipe *recipe, Error *error)
{
    static const char *const remedies[] = {"fill", "ignore"};
    Settings plain = recipe->data;
    bool ok = reading_load(reading, plain, error);
    for (int i = 0; i < COUNT_OF(remedies); i++) {
        int64_t windows = ok ? reading->dataset.splits[SPLIT_TRAIN].count : 0;
        if (ok && 8 * windows * reading->spec.series->stride >= rows)
            break;
        Reading tried = *reading;
        Settings settings = {0};
        VEC_EACH (setting, plain)
            VEC_PUSH(reading->arena, settings, *setting);
        set(reading->arena, &settings, "series.gaps", remedies[i],
            "Few windows are without a gap.");
        if (reading_load(&tried, settings, &(Error){0}) &&
            tried.dataset.splits[SPLIT_TRAIN].count >= 2 * windows) {
            *reading = tried;
            recipe->data = settings;
            ok = true;
        }
    }
    return ok;
}

bool forecast_choose_windows(Reading *reading, Recipe *recipe, Error *error)
{
    Arena *arena = reading->arena;
    const Timing *timing = reading->dataset.fields.items[0].timing;
    int64_t horizon = reading->request->horizon;
    int64_t steps = typical_length(reading);
    bool needs_holdout = !reading->dataset.splits[SPLIT_VAL].count;
    double share = needs_holdout
                       ? fmax(0.15, ceil(100 * 1.25 * (double)(horizon + 1) / (double)steps) / 100)
                       : 0;
    int64_t trained = (int64_t)((double)steps * (1 - share));
    if (trained <= horizon)
        return error_set(
            error, STATUS_INPUT,
            "%s: a window is longer than the data: to train and test a forecast of %" PRId64
            " steps takes a series of about %" PRId64 ", and it has %" PRId64
            "; give --forecast fewer",
            reading->request->path, horizon, needs_holdout ? horizon * 5 / 2 + 3 : horizon + 1,
            steps);
    int64_t lookback = choose_lookback(timing, horizon, trained);
    if (!needs_holdout)
        lookback = clamp64(
            reading->dataset.splits[SPLIT_VAL].count / timing->series_count - horizon, 1, lookback);
    recipe_set(recipe, "series.lookback", arena_format(arena, "%" PRId64, lookback), NULL);
    recipe_set(recipe, "series.horizon", arena_format(arena, "%" PRId64, horizon), NULL);
    if (keys_value(arena, timing, false))
        recipe_set(recipe, "series.time", keys_value(arena, timing, false), NULL);
    if (keys_value(arena, timing, true))
        recipe_set(recipe, "series.group", keys_value(arena, timing, true), NULL);
    if (needs_holdout)
        recipe_set(recipe, "holdout", arena_format(arena, "%g", share),
                   "The latest rows are not trained on, and decide when to stop.");
    recipe_set(recipe, "fields.x.standardize", "true", NULL);
    recipe_set(recipe, "fields.y.standardize", "true", NULL);
    return load_windows(reading, reading->dataset.splits[SPLIT_TRAIN].count, recipe, error);
}

/* The channels of x that are the targets, as an expression; NULL if some target is no input. */
static const char *past_of_targets(Arena *arena, const Task *task)
{
    Names parts = {0};
    for (int i = 0, start = 0, end = -1; i < task->y->column_count; i++) {
        const FieldColumn *target = &task->y->columns[i];
        const FieldColumn *input = task->x->columns;
        while (input < task->x->columns + task->x->column_count &&
               (input->index != target->index || !input->width))
            input++;
        if (!target->width)
            continue;
        if (input == task->x->columns + task->x->column_count)
            return NULL;
        parts.count -= input->first == end;
        start = input->first == end ? start : input->first;
        end = input->first + 1;
        VEC_PUSH(arena, parts, arena_format(arena, "x[%d:%d]", start, end));
    }
    Text list = {.arena = arena};
    VEC_EACH (part, parts)
        text_printf(&list, "%s%s", list.length ? ", " : "", *part);
    return parts.count > 1 ? arena_format(arena, "concat(%s)", list.bytes) : list.bytes;
}

void recipe_for_forecasts(const Task *task, int64_t samples, Recipe *recipe)
{
    int64_t horizon = task->y->dim[0];
    int64_t targets = task->y->dim[1];
    const char *past = past_of_targets(recipe->arena, task);
    Text *layers = &recipe->layers;
    recipe->width = WIDTH;
    recipe->about = past ? "The last value, plus a linear map of the past, plus a perceptron."
                         : "A perceptron.";
    if (past)
        text_printf(
            layers,
            "  - {type: expr, name: past, value: \"%s\"}  # The target's place among the inputs.\n"
            "  - {type: expr, name: spread, value: \"mean(abs(past - mean(past, axis=0)), axis=0) "
            "+ 1e-4\"}\n"
            "  - {type: expr, value: \"transpose((past - past[-1, :]) / spread)\"}\n"
            "  - {type: dense, name: linear, units: %" PRId64 ", init: zeros}\n"
            "  - {type: expr, value: \"transpose(layer_norm(transpose(x), 1e-8))\"}\n",
            past, horizon);
    if (task->x->dim[1] > MOST_CHANNELS)
        text_printf(layers, "  - {type: dense, units: %d}\n", MOST_CHANNELS);
    text_printf(
        layers,
        "  - flatten\n"
        "  - {type: dense, units: width, activation: relu}\n"
        "  - {type: dropout, rate: 0.3}\n"
        "  - {type: dense, units: %" PRId64 ", init: zeros}\n"
        "  - {type: reshape, shape: [%" PRId64 ", %" PRId64 "]}\n%s",
        horizon * targets, horizon, targets,
        past ? "  - {type: expr, value: \"past[-1, :] + spread * (transpose(linear) + input)\"}\n"
             : "");

    recipe->batch_size = clamp64((int64_t)exp2(round(log2((double)samples / 64))), 8, 256);
    int64_t steps = ceil_div(samples, recipe->batch_size);
    double epoch_flops =
        6.0 * (double)samples * (double)task->x->dim[0] *
        (double)(horizon * targets + WIDTH * min64(task->x->dim[1], MOST_CHANNELS));
    recipe->epochs = clamp64(min64(3000 / steps, (int64_t)(flop_budget / epoch_flops)), 3, 300);
    recipe->lr = fmin(3e-3, 0.1 / (double)task->x->dim[0]);
    recipe->weight_decay = 0.05;
    recipe->ema = 1 - 1 / fmax(20, (double)steps);
}
