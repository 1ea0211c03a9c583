#include "sweep/sweep.h"

#include "base/numbers.h"
#include "sweep/criterion.h"
#include "sweep/folder.h"
#include "sweep/preflight.h"
#include "sweep/rungs.h"
#include "sweep/winner.h"
#include "train/run_dir.h"
#include "train/signals.h"

static bool predict_out_of_fold(Coordinator *coordinator, const RankedSetting *winner, Error *error)
{
    const SweepOptions *options = coordinator->options;
    Task task = {TASK_OUT_OF_FOLD, .folder = options->out,
                 .words = winner_runs(coordinator->arena, &coordinator->trials, winner),
                 .at_once = 1};
    Reply reply;
    if (!coordinator_ask(coordinator, task, &reply, error))
        return false;
    if (reply.status)
        return error_set(error, (Status)reply.status, "cannot predict out of fold: %s",
                         reply.message);
    if (*reply.message)
        sink_note(options->sink, "the best setting's prediction for each row is in %s",
                  path_join(coordinator->arena, options->out, reply.message));
    return true;
}

static bool conclude(Coordinator *coordinator, Error *error)
{
    const SweepOptions *options = coordinator->options;
    Arena *arena = coordinator->arena;
    Summary summary = summary_make(arena, &coordinator->results, RANK_FINALLY);
    options->ranked(options->context, &summary);
    criterion_warn(coordinator, &summary);
    const RankedSetting *winner = winner_of(&summary);
    bool has_own_val = winner && coordinator->checked[winner->trial].has_own_val;
    if (!summary_write(arena, &summary, path_join(arena, options->out, SWEEP_SUMMARY), error) ||
        !sweep_folder_tidy(options->out, error) ||
        !winner_write(arena, &summary, coordinator->workers->config, has_own_val, options->out,
                      error))
        return false;
    if (winner && summary.settings.count > 1)
        sink_note(options->sink, "the best setting is in %s",
                  path_join(arena, options->out, WINNER_CONFIG));
    return (!winner || !options->folds || predict_out_of_fold(coordinator, winner, error)) &&
           (!coordinator->failed ||
            error_set(error, coordinator->first_failure, "%d of %d trials failed",
                      coordinator->failed, coordinator->trials.count));
}

static bool train_and_rank(Coordinator *coordinator, Error *error)
{
    const SweepOptions *options = coordinator->options;
    if (options->resume &&
        !sweep_folder_check_runs(options->out, &coordinator->trials, options->sink, error))
        return false;
    if (!criterion_settle(coordinator, error))
        return false;
    if (!coordinator->options->world)
        coordinator->workers->size = (int)clamp64(coordinator->gpus, 1, MOST_WORKERS);
    if (!rungs_run(coordinator, error) || (!signals_caught() && !conclude(coordinator, error)))
        return false;
    if (signals_caught())
        sink_warn(coordinator->options->sink, "interrupted; add --resume to continue");
    return true;
}

static bool lead(Arena *arena, const SweepOptions *options, WorkerSet *workers, RunDir *lock,
                 Error *error)
{
    Coordinator coordinator = {arena, options, workers, .said.arena = arena};
    coordinator.results.trials = &coordinator.trials;
    if (!trials_parse(arena, options->axes, options->folds, &coordinator.trials, error) ||
        !snapshot_take(arena, options->config, &coordinator.trials, &workers->config, error) ||
        !sweep_folder_check(options->out, workers->config, options->resume, error) ||
        !worker_set_share_config(workers, arena, error))
        return false;
    signals_catch();
    return preflight_run(&coordinator, error) &&
           (signals_caught() ||
            (run_dir_open(lock, options->out, error) && train_and_rank(&coordinator, error))) &&
           worker_set_dismiss(workers, error);
}

bool sweep_run(Arena *arena, const SweepOptions *options, int *signal, Error *error)
{
    WorkerSet *workers = ARENA_NEW(arena, WorkerSet);
    workers->world = options->world;
    workers->size = world_size(options->world);
    RunDir lock = {0};
    bool ok = world_leads(options->world) ? lead(arena, options, workers, &lock, error)
                                          : worker_set_share_config(workers, arena, error) &&
                                                worker_set_serve(workers, error);
    worker_set_close(workers);
    run_dir_close(&lock);
    *signal = signals_caught();
    return ok;
}
