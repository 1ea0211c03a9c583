#include "sweep/preflight.h"

#include "base/numbers.h"
#include "sweep/elders.h"
#include "sweep/search.h"
#include "train/signals.h"

typedef struct {
    Coordinator *coordinator;
    int refused; /* the first trial that was, or the count of trials */
    int at_once; /* checks */
    Error *error;
} Preflight;

/* A check takes as much memory as its trial, so the first runs alone to find out how much that is.
 * Only its notes are shown, since those of the others would differ in little but their counts. */
static Task describe(void *context, Arena *arena, int index, int *at_once)
{
    const Preflight *preflight = context;
    *at_once = index ? preflight->at_once : 1;
    return coordinator_task(preflight->coordinator, arena, index ? TASK_CHECK : TASK_FIRST_CHECK,
                            index);
}

static void take_demands(Coordinator *coordinator, int trial, const Demands *demands)
{
    coordinator->checked[trial] =
        (CheckedTrial){coordinator->options->jobs ? demands->most_at_once : demands->best_at_once,
                       arena_string(coordinator->arena, demands->data), demands->has_own_val};
    coordinator->gpus = (int)max64(coordinator->gpus, demands->gpus);
    if (trial > 0)
        return;
    coordinator->results.ranked_by = (ScoreName){arena_string(coordinator->arena, demands->split),
                                                 arena_string(coordinator->arena, demands->metric)};
    coordinator->results.maximize = demands->maximize;
    coordinator->results.unscored = demands->unscored;
}

/* NULL if there is none. */
static const char *objection(const Coordinator *coordinator, const Reply *reply)
{
    if (reply->status)
        return reply->message;
    if (coordinator->options->prune && !reply->demands.has_length)
        return "--prune compares trials at fixed steps; set train.epochs or train.steps";
    if (coordinator->options->prune && reply->demands.unscored)
        return "--prune needs scores to go by; data.holdout=0.2 or --folds 5 makes a val split";
    return NULL;
}

static bool hear(void *context, int index, const Reply *reply)
{
    Preflight *preflight = context;
    Coordinator *coordinator = preflight->coordinator;
    coordinator_relay(coordinator, reply);
    if (reply->kind != REPLY_DONE)
        return true;
    const char *message = objection(coordinator, reply);
    if (!message) {
        take_demands(coordinator, index, &reply->demands);
        preflight->at_once = (int)min64(preflight->at_once, reply->demands.most_at_once);
        return true;
    }
    if (index > preflight->refused)
        return false;
    preflight->refused = index;
    Status status = reply->status ? (Status)reply->status : STATUS_INPUT;
    if (coordinator->trials.count == 1)
        return error_set(preflight->error, status, "%s", message);
    return error_set(preflight->error, status, "%s (in the trial %s)", message,
                     trials_name(coordinator->arena, &coordinator->trials, index));
}

bool preflight_run(Coordinator *coordinator, Error *error)
{
    Trials *trials = &coordinator->trials;
    if (coordinator->options->draws ? !search_draw(coordinator, error)
                                    : !trials_make_grid(trials, error))
        return signals_caught();
    if (coordinator->options->resume)
        coordinator->elders = elders_find(coordinator->arena, trials, coordinator->options->out);
    coordinator->checked = ARENA_ARRAY(coordinator->arena, CheckedTrial, trials->count);
    Preflight preflight = {coordinator, trials->count, world_threads(coordinator->options->world),
                           error};
    Workload workload = {.count = trials->count,
                         .workers = 1,
                         .sink = coordinator->options->sink,
                         .context = &preflight,
                         .describe = describe,
                         .hear = hear};
    return dispatch_run(coordinator->workers, &workload, error) &&
           preflight.refused == trials->count;
}
