#include "sweep/rounds.h"

#include "base/numbers.h"
#include "train/signals.h"

#include <math.h>
#include <string.h>

/* The share of its steps that a trial has taken at the end of each round. */
static const double marks[] = {0.125, 0.25, 0.5, 1};

enum { LAST_ROUND = COUNT_OF(marks) - 1 };

typedef struct {
    Campaign *campaign;
    int round;
    int *trials; /* of this round */
    int count;
    double *shares;       /* of each trial's steps, that are done */
    double done, planned; /* in whole trials */
    SweepProgress progress;
} Rounds;

static int jobs_of_a_worker(const Campaign *campaign, int trials)
{
    int jobs = campaign->options->jobs;
    return (int)ceil_div(jobs ? min64(jobs, trials) : trials, campaign->crew->size);
}

static Task describe(void *context, Arena *arena, int index, int *at_once)
{
    const Rounds *rounds = context;
    const Campaign *campaign = rounds->campaign;
    int trial = rounds->trials[index];
    *at_once = (int)min64(campaign->at_once[trial], jobs_of_a_worker(campaign, rounds->count));
    Task task = campaign_task(campaign, arena, TASK_TRAIN, trial);
    task.pause = rounds->round < LAST_ROUND ? marks[rounds->round] : 0;
    task.at_once = *at_once;
    return task;
}

static void advance(Rounds *rounds, int trial, double share)
{
    rounds->done += fmax(share - rounds->shares[trial], 0);
    rounds->shares[trial] = fmax(share, rounds->shares[trial]);
}

static void announce(Rounds *rounds, TrialOutcome outcome)
{
    const SweepOptions *options = rounds->campaign->options;
    outcome.results = &rounds->campaign->results;
    outcome.ended = ++rounds->progress.ended;
    options->trial_ended(options->context, &outcome);
}

static void finish_trial(Rounds *rounds, int trial, const Reply *reply)
{
    Campaign *campaign = rounds->campaign;
    SweepResults *results = &campaign->results;
    const Json *end = end_event_find(campaign->arena, reply->end);
    results->ends[trial] = reply->status ? NULL : end;
    advance(rounds, trial, marks[rounds->round]);
    if (reply->status && !campaign->failed++)
        campaign->first_failure = (Status)reply->status;
    if (end_event_is_pause(results->ends[trial]))
        return;
    double score = summary_score(results->ends[trial], results->ranked_by);
    rounds->progress.best = (results->maximize ? fmax : fmin)(rounds->progress.best, score);
    announce(rounds,
             (TrialOutcome){
                 .trial = trial, .status = reply->status, .end = end, .message = reply->message});
}

static bool hear(void *context, int index, const Reply *reply)
{
    Rounds *rounds = context;
    campaign_relay(rounds->campaign, reply);
    if (reply->kind == REPLY_PROGRESS)
        advance(rounds, rounds->trials[index], reply->progress);
    else if (reply->kind == REPLY_DONE)
        finish_trial(rounds, rounds->trials[index], reply);
    return true;
}

static void tick(void *context, int running)
{
    Rounds *rounds = context;
    const SweepOptions *options = rounds->campaign->options;
    rounds->progress.share = fmin(rounds->done / rounds->planned, 1);
    rounds->progress.running = running;
    options->progressed(options->context, &rounds->progress);
}

static int survivors(int settings, int round)
{
    return (int)ceil_div(settings, (int64_t)2 << round);
}

static double planned_work(const Trials *trials, bool prunes)
{
    double work = trials->count * (prunes ? marks[0] : 1);
    for (int round = 0; prunes && round < LAST_ROUND; round++)
        work += survivors(trials->count / trials->repeats, round) * trials->repeats *
                (marks[round + 1] - marks[round]);
    return work;
}

/* Chooses the next round's trials. A setting whose runs have all ended by themselves still competes
 * for its place, by their final scores. */
static void prune(Rounds *rounds)
{
    SweepResults *results = &rounds->campaign->results;
    const Trials *trials = results->trials;
    Arena arena = {0};
    Summary summary = summary_make(&arena, results);
    int kept = survivors(summary.groups.count, rounds->round);
    rounds->count = 0;
    for (int rank = 0; rank < summary.groups.count; rank++) {
        const Group *group = &summary.groups.items[rank];
        bool goes_on = rank < kept && group->tier > rounds->round;
        for (int i = 0; i < trials->repeats; i++) {
            int trial = trials_repeat(trials, group->trial, i);
            bool waits = end_event_is_pause(results->ends[trial]);
            if (waits && goes_on)
                rounds->trials[rounds->count++] = trial;
            else if (waits && results->rounds[trial] == rounds->round)
                announce(rounds, (TrialOutcome){.trial = trial, .end = results->ends[trial]});
            results->rounds[trial] += goes_on;
        }
    }
    arena_free(&arena);
}

bool rounds_run(Campaign *campaign, Error *error)
{
    const SweepOptions *options = campaign->options;
    Arena *arena = campaign->arena;
    int count = campaign->trials.count;
    campaign->results.ends = ARENA_ARRAY(arena, const Json *, count);
    campaign->results.rounds = ARENA_ARRAY(arena, int, count);
    Rounds rounds = {campaign,
                     options->prune ? 0 : LAST_ROUND,
                     ARENA_ARRAY(arena, int, count),
                     count,
                     ARENA_ARRAY(arena, double, count),
                     .planned = planned_work(&campaign->trials, options->prune),
                     .progress = {&campaign->results, .best = NAN}};
    for (int trial = 0; trial < count; trial++)
        rounds.trials[trial] = trial;
    for (;; rounds.round++) {
        Workload workload = {rounds.count,  campaign->crew->size,
                             options->jobs, options->sink,
                             &rounds,       describe,
                             hear,          tick};
        if (!dispatch_run(campaign->crew, &workload, error))
            return false;
        if (rounds.round == LAST_ROUND || signals_caught())
            return true;
        prune(&rounds);
    }
}
