#include "sweep/rungs.h"

#include "base/numbers.h"
#include "train/signals.h"

#include <math.h>
#include <string.h>

/* The share of its steps that a trial has taken at the end of each rung. */
static const double marks[] = {0.125, 0.25, 0.5, 1};

enum { LAST_RUNG = COUNT_OF(marks) - 1 };

typedef struct {
    Coordinator *coordinator;
    int rung;
    int *trials; /* of this rung */
    int count;
    double *shares;       /* of each trial's steps, that are done */
    double done, planned; /* in whole trials */
    SweepProgress progress;
} Rungs;

static int jobs_of_a_worker(const Coordinator *coordinator, int trials)
{
    int jobs = coordinator->options->jobs;
    return (int)ceil_div(jobs ? min64(jobs, trials) : trials, coordinator->workers->size);
}

static Task describe(void *context, Arena *arena, int index, int *at_once)
{
    const Rungs *rungs = context;
    const Coordinator *coordinator = rungs->coordinator;
    int trial = rungs->trials[index];
    *at_once = (int)min64(coordinator->checked[trial].at_once,
                          jobs_of_a_worker(coordinator, rungs->count));
    Task task = coordinator_task(coordinator, arena, TASK_TRAIN, trial);
    task.data = coordinator->checked[trial].data;
    task.pause = rungs->rung < LAST_RUNG ? marks[rungs->rung] : 0;
    task.at_once = *at_once;
    return task;
}

static void advance(Rungs *rungs, int trial, double share)
{
    rungs->done += fmax(share - rungs->shares[trial], 0);
    rungs->shares[trial] = fmax(share, rungs->shares[trial]);
}

static void announce(Rungs *rungs, TrialOutcome outcome)
{
    const SweepOptions *options = rungs->coordinator->options;
    outcome.results = &rungs->coordinator->results;
    outcome.ended = ++rungs->progress.ended;
    options->trial_ended(options->context, &outcome);
}

static void finish_trial(Rungs *rungs, int trial, const Reply *reply)
{
    Coordinator *coordinator = rungs->coordinator;
    SweepResults *results = &coordinator->results;
    const Json *end = end_event_find(coordinator->arena, reply->end);
    results->ends[trial] = reply->status ? NULL : end;
    advance(rungs, trial, marks[rungs->rung]);
    if (reply->status && !coordinator->failed++)
        coordinator->first_failure = (Status)reply->status;
    if (end_event_is_pause(results->ends[trial]))
        return;
    double score = summary_score(results->ends[trial], results->ranked_by);
    rungs->progress.best = (results->maximize ? fmax : fmin)(rungs->progress.best, score);
    announce(rungs,
             (TrialOutcome){
                 .trial = trial, .status = reply->status, .end = end, .message = reply->message});
}

static bool hear(void *context, int index, const Reply *reply)
{
    Rungs *rungs = context;
    coordinator_relay(rungs->coordinator, reply);
    if (reply->kind == REPLY_PROGRESS)
        advance(rungs, rungs->trials[index], reply->progress);
    else if (reply->kind == REPLY_DONE)
        finish_trial(rungs, rungs->trials[index], reply);
    return true;
}

static void tick(void *context, int running)
{
    Rungs *rungs = context;
    const SweepOptions *options = rungs->coordinator->options;
    rungs->progress.share = fmin(rungs->done / rungs->planned, 1);
    rungs->progress.running = running;
    options->progressed(options->context, &rungs->progress);
}

static int survivors(int settings, int rung)
{
    return (int)ceil_div(settings, (int64_t)2 << rung);
}

static double planned_work(const Trials *trials, bool prunes)
{
    double work = trials->count * (prunes ? marks[0] : 1);
    for (int rung = 0; prunes && rung < LAST_RUNG; rung++)
        work += survivors(trials->count / trials->repeats, rung) * trials->repeats *
                (marks[rung + 1] - marks[rung]);
    return work;
}

/* Chooses the next rung's trials. A setting whose runs have all ended by themselves still competes
 * for its place, by their final scores. */
static void prune(Rungs *rungs)
{
    SweepResults *results = &rungs->coordinator->results;
    const Trials *trials = results->trials;
    Arena arena = {0};
    Summary summary = summary_make(&arena, results, RANK_FOR_PRUNING);
    int kept = survivors(summary.settings.count, rungs->rung);
    rungs->count = 0;
    for (int rank = 0; rank < summary.settings.count; rank++) {
        const RankedSetting *setting = &summary.settings.items[rank];
        bool goes_on =
            rank < kept && setting->is_whole && results->rungs[setting->trial] == rungs->rung;
        for (int i = 0; i < trials->repeats; i++) {
            int trial = trials_repeat(trials, setting->trial, i);
            bool waits = end_event_is_pause(results->ends[trial]);
            if (waits && goes_on)
                rungs->trials[rungs->count++] = trial;
            else if (waits && results->rungs[trial] == rungs->rung)
                announce(rungs, (TrialOutcome){.trial = trial, .end = results->ends[trial]});
            results->rungs[trial] += goes_on;
        }
    }
    arena_free(&arena);
}

/* If every setting that went on has since failed, the best of those that were pruned takes their
 * place, so that the search has a winner. False if there is no need, or no such setting. */
static bool reprieve(Rungs *rungs)
{
    const SweepResults *results = &rungs->coordinator->results;
    Arena arena = {0};
    const RankedSetting *best = summary_make(&arena, results, RANK_FINALLY).settings.items;
    rungs->count = 0;
    for (int i = 0; best->is_whole && i < results->trials->repeats; i++) {
        int trial = trials_repeat(results->trials, best->trial, i);
        if (end_event_is_pause(results->ends[trial]))
            rungs->trials[rungs->count++] = trial;
    }
    rungs->progress.ended -= rungs->count;
    arena_free(&arena);
    return rungs->count > 0;
}

bool rungs_run(Coordinator *coordinator, Error *error)
{
    const SweepOptions *options = coordinator->options;
    Arena *arena = coordinator->arena;
    int count = coordinator->trials.count;
    coordinator->results.ends = ARENA_ARRAY(arena, const Json *, count);
    coordinator->results.rungs = ARENA_ARRAY(arena, int, count);
    Rungs rungs = {coordinator,
                   options->prune ? 0 : LAST_RUNG,
                   ARENA_ARRAY(arena, int, count),
                   count,
                   ARENA_ARRAY(arena, double, count),
                   .planned = planned_work(&coordinator->trials, options->prune),
                   .progress = {&coordinator->results, .best = NAN}};
    for (int trial = 0; trial < count; trial++)
        rungs.trials[trial] = trial;
    for (;;) {
        Workload workload = {rungs.count,   coordinator->workers->size,
                             options->jobs, options->sink,
                             &rungs,        describe,
                             hear,          tick};
        if (!dispatch_run(coordinator->workers, &workload, error))
            return false;
        if (signals_caught() || (rungs.rung == LAST_RUNG && !reprieve(&rungs)))
            return true;
        if (rungs.rung < LAST_RUNG) {
            prune(&rungs);
            rungs.rung++;
        }
    }
}
