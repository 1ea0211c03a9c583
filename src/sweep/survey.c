#include "sweep/survey.h"

#include "base/numbers.h"
#include "train/experiment.h"
#include "train/signals.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* How near to the ends of the ranges they are tried. The ends themselves are never drawn. */
static const double margin = 1e-6;

static bool has_whole_ends(Range range)
{
    return range.kind && range.low == floor(range.low) && range.high == floor(range.high);
}

/* One setting, with each range that far along and each list at its first value. */
static Names setting_at(Arena *arena, const Trials *trials, double share)
{
    Names overrides = {0};
    VEC_EACH (axis, trials->axes)
        VEC_PUSH(arena, overrides,
                 arena_format(arena, "%s=%s", axis->key,
                              axis->range.kind ? range_value(arena, axis->range, share)
                                               : axis->values.items[0]));
    return overrides;
}

static bool try_setting(Campaign *campaign, Names overrides, Reply *reply, Error *error)
{
    return campaign_ask(campaign, (Task){TASK_CHECK, .folder = "", .words = overrides}, reply,
                        error);
}

/* Only the config's readers know which keys take whole numbers. So a range between two whole
 * numbers is taken for one of whole numbers, unless a fraction turns out to be allowed there. */
static bool find_whole_ranges(Campaign *campaign, Error *error)
{
    Arena *arena = campaign->arena;
    Trials *trials = &campaign->trials;
    VEC_EACH (axis, trials->axes)
        axis->range.is_whole = has_whole_ends(axis->range);
    /* A key may rule out both ends of a range such as 0 to 1, so those are settled first. */
    for (int is_wide = 0; is_wide <= 1; is_wide++) {
        VEC_EACH (axis, trials->axes) {
            Range *range = &axis->range;
            if (!range->is_whole || (range->high - range->low > 1) != is_wide)
                continue;
            Names overrides = setting_at(arena, trials, 0.45);
            double fraction = floor((range->low + range->high) / 2) + 0.375;
            VEC_PUSH(arena, overrides, arena_format(arena, "%s=%.17g", axis->key, fraction));
            Reply reply;
            if (!try_setting(campaign, overrides, &reply, error))
                return false;
            range->is_whole = reply.status != STATUS_OK;
        }
    }
    return true;
}

/* A range that reaches too far is refused even if no draw lands there, since a later one might. */
static bool check_ranges(Campaign *campaign, Error *error)
{
    Arena *arena = campaign->arena;
    const Trials *trials = &campaign->trials;
    for (int end = 0; end < 2; end++) {
        Names overrides = setting_at(arena, trials, end ? 1 - margin : margin);
        Text ranges = {.arena = arena};
        VEC_EACH (axis, trials->axes)
            if (axis->range.kind)
                text_printf(&ranges, "%s%s=%s", ranges.length ? " and " : "", axis->key,
                            axis->values.items[0]);
        Reply reply = {0};
        if (ranges.length && !try_setting(campaign, overrides, &reply, error))
            return false;
        if (reply.status)
            return error_set(error, (Status)reply.status, "%s (at the %s end of %s)", reply.message,
                             end ? "high" : "low", text_string(&ranges));
    }
    return true;
}

static bool read_seed(const Campaign *campaign, uint64_t *seed, Error *error)
{
    Arena arena = {0};
    Experiment experiment = {0};
    const char *config = campaign->crew->config;
    Names overrides = setting_at(&arena, &campaign->trials, 0.5);
    if (strcmp(config, "-") == 0)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    bool ok = config_load(&experiment.config, &arena, config,
                          (Overrides){overrides.items, overrides.count}, error) &&
              experiment_read(&experiment, error);
    *seed = (uint64_t)experiment.spec.seed;
    arena_free(&arena);
    return ok;
}

static bool draw_trials(Campaign *campaign, Error *error)
{
    const SweepOptions *options = campaign->options;
    Trials *trials = &campaign->trials;
    uint64_t seed = 0;
    if (!find_whole_ranges(campaign, error) || !check_ranges(campaign, error) ||
        !read_seed(campaign, &seed, error) ||
        !trials_draw(campaign->arena, trials, options->draws, seed, error))
        return false;
    if (trials->count / trials->repeats < options->draws)
        sink_note(options->sink, "there are only %d different settings, so all of them are tried",
                  trials->count / trials->repeats);
    return true;
}

typedef struct {
    Campaign *campaign;
    int refused; /* the first trial that was, or the count of trials */
    Error *error;
} Survey;

static Task describe(void *context, Arena *arena, int index, int *at_once)
{
    const Campaign *campaign = ((Survey *)context)->campaign;
    *at_once = world_threads(campaign->options->world);
    return campaign_task(campaign, arena, TASK_CHECK, index);
}

static void take_demands(Campaign *campaign, int trial, const Demands *demands)
{
    campaign->at_once[trial] =
        campaign->options->jobs ? demands->most_at_once : demands->best_at_once;
    campaign->gpus = (int)max64(campaign->gpus, demands->gpus);
    if (trial > 0)
        return;
    campaign->results.ranked_by = (ScoreName){arena_string(campaign->arena, demands->split),
                                              arena_string(campaign->arena, demands->metric)};
    campaign->results.maximize = demands->maximize;
    campaign->results.unscored = demands->unscored;
}

/* NULL if there is none. */
static const char *objection(const Campaign *campaign, const Reply *reply)
{
    if (reply->status)
        return reply->message;
    if (campaign->options->prune && !reply->demands.has_length)
        return "--prune compares trials at fixed steps; set train.epochs or train.steps";
    if (campaign->options->prune && reply->demands.unscored)
        return "--prune needs scores to go by; data.holdout=0.2 or --folds 5 makes a val split";
    return NULL;
}

static bool hear(void *context, int index, const Reply *reply)
{
    Survey *survey = context;
    Campaign *campaign = survey->campaign;
    campaign_relay(campaign, reply);
    if (reply->kind != REPLY_DONE)
        return true;
    const char *message = objection(campaign, reply);
    if (!message) {
        take_demands(campaign, index, &reply->demands);
        return true;
    }
    if (index > survey->refused)
        return false;
    survey->refused = index;
    Status status = reply->status ? (Status)reply->status : STATUS_INPUT;
    if (campaign->trials.count == 1)
        return error_set(survey->error, status, "%s", message);
    return error_set(survey->error, status, "%s (in the trial %s)", message,
                     trials_name(campaign->arena, &campaign->trials, index));
}

bool survey_run(Campaign *campaign, Error *error)
{
    Trials *trials = &campaign->trials;
    if (campaign->options->draws ? !draw_trials(campaign, error) : !trials_make_grid(trials, error))
        return signals_caught();
    campaign->at_once = ARENA_ARRAY(campaign->arena, int, trials->count);
    Survey survey = {campaign, trials->count, error};
    Workload workload = {.count = trials->count,
                         .workers = 1,
                         .sink = campaign->options->sink,
                         .context = &survey,
                         .describe = describe,
                         .hear = hear};
    return dispatch_run(campaign->crew, &workload, error) && survey.refused == trials->count;
}
