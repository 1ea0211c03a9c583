#include "sweep/sweep.h"

#include "backend/backend.h"
#include "backend/driver.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "config/tree.h"
#include "sweep/check.h"
#include "sweep/child.h"
#include "train/run_dir.h"
#include "train/settings.h"
#include "train/signals.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SUMMARY "summary.csv"

enum { POLL_MICROSECONDS = 5000 };

typedef struct {
    Child child;
    int trial;
} Worker;

typedef struct {
    Arena *arena;
    const SweepOptions *options;
    const char *config, *out;
    Trials trials;
    Freedom *freedoms;
    const Json **ends;
    SweepResults results;

    Worker workers[SWEEP_MOST_JOBS];
    int jobs, gpus;
    int started, ended, failed;
    bool is_waiting;
    Status first_failure;
} Sweep;

/* A pipe can be read only once, so its text is kept as a standard input that can be rewound. */
static bool keep_config(Sweep *sweep, Error *error)
{
    Arena *arena = sweep->arena;
    bool is_stdin = strcmp(sweep->config, "-") == 0;
    FileKind kind = FILE_SPECIAL;
    if (!is_stdin && !file_kind(sweep->config, &kind, error))
        return false;
    if (kind != FILE_SPECIAL)
        return true;
    Bytes text;
    if (is_stdin ? !file_read_descriptor(arena, STDIN_FILENO, "stdin", TREE_MAX_BYTES, &text, error)
                 : !file_read(arena, sweep->config, TREE_MAX_BYTES, &text, error))
        return false;
    sweep->config = "-";
    int copy = memfd_create("config", MFD_CLOEXEC);
    return (copy >= 0 && descriptor_write(copy, text.data, text.size) &&
            dup2(copy, STDIN_FILENO) >= 0) ||
           error_errno(error, STATUS_SYSTEM, "cannot keep the config");
}

static const char *trial_folder(Arena *arena, const Sweep *sweep, int trial)
{
    return path_join(arena, sweep->out, trials_name(arena, &sweep->trials, trial));
}

static bool check_out(const Sweep *sweep, Error *error)
{
    RunDirKind kind = RUN_DIR_EMPTY;
    if (!run_dir_kind(sweep->out, &kind, error))
        return false;
    if (kind == RUN_DIR_RUN)
        return error_set(error, STATUS_INPUT, "%s holds a single run; choose another --out",
                         sweep->out);
    Arena *arena = sweep->arena;
    const char *summary = path_join(arena, sweep->out, SUMMARY);
    if (access(summary, F_OK) == 0 && !summary_is_own(summary))
        return error_set(error, STATUS_INPUT,
                         "%s is not as a sweep wrote it, and this one would replace it; move it, "
                         "or choose another --out",
                         summary);
    if (sweep->options->resume || kind == RUN_DIR_EMPTY)
        return true;
    Names names = {0};
    if (!folder_list(arena, sweep->out, &names, error))
        return false;
    VEC_EACH (name, names) {
        Error not_a_folder;
        if (strcmp(*name, SUMMARY) == 0 ||
            (run_dir_kind(path_join(arena, sweep->out, *name), &kind, &not_a_folder) &&
             kind == RUN_DIR_RUN))
            return error_set(error, STATUS_INPUT,
                             "%s already holds a sweep; add --resume to continue it, or choose "
                             "another --out",
                             sweep->out);
    }
    return true;
}

/* A trial of a sweep that was just killed may still be saving. */
static bool must_wait(Sweep *sweep)
{
    Arena arena = {0};
    const char *folder = trial_folder(&arena, sweep, sweep->started);
    bool is_locked = run_dir_is_locked(folder);
    if (is_locked && !sweep->is_waiting)
        sink_note(sweep->options->sink, "waiting for the lock on %s", folder);
    sweep->is_waiting = is_locked;
    arena_free(&arena);
    return is_locked;
}

static bool start_trial(Sweep *sweep, int place, Error *error)
{
    Arena arena = {0};
    int trial = sweep->started++;
    const char *folder = trial_folder(&arena, sweep, trial);
    const char *fixed[] = {"train",  sweep->config, arena_format(&arena, "--out=%s", folder),
                           "--json", "--quiet",     "--resume"};
    Names arguments = {0};
    for (int i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(&arena, arguments, fixed[i]);
    Names overrides = trials_overrides(&arena, &sweep->trials, trial);
    VEC_EACH (override, overrides)
        VEC_PUSH(&arena, arguments, *override);
    if (sweep->freedoms[trial].any_gpu && sweep->gpus > 1)
        VEC_PUSH(&arena, arguments, arena_format(&arena, "device=cuda:%d", place % sweep->gpus));
    if (sweep->freedoms[trial].any_threads && sweep->jobs > 1)
        VEC_PUSH(
            &arena, arguments,
            arena_format(&arena, "threads=%d", (int)max64(1, threads_available() / sweep->jobs)));

    Worker *worker = &sweep->workers[place];
    worker->trial = trial;
    bool ok = child_start(&worker->child, arguments, strcmp(sweep->config, "-") == 0, error);
    arena_free(&arena);
    return ok;
}

static void finish_trial(Sweep *sweep, int trial, const ChildResult *result)
{
    TrialOutcome outcome = {.results = &sweep->results,
                            .trial = trial,
                            .ended = ++sweep->ended,
                            .status = result->status,
                            .end = end_event_find(sweep->arena, result->out),
                            .messages = result->err};
    if (result->status > 128 && signals_caught())
        return;
    if (result->status == 0)
        sweep->ends[trial] = outcome.end;
    else if (!sweep->failed++)
        sweep->first_failure = result->status <= STATUS_DIVERGED ? result->status : STATUS_SYSTEM;
    sweep->options->trial_ended(sweep->options->context, &outcome);
}

/* After a signal, or a failure to start a trial, it waits for those that are running to save. */
static bool run_trials(Sweep *sweep, Error *error)
{
    bool ok = true;
    for (bool is_busy = true; is_busy; usleep(POLL_MICROSECONDS)) {
        is_busy = false;
        for (int place = 0; place < sweep->jobs; place++) {
            Worker *worker = &sweep->workers[place];
            Arena scratch = {0};
            ChildResult result;
            if (child_collect(&worker->child, &scratch, &result))
                finish_trial(sweep, worker->trial, &result);
            arena_free(&scratch);
            bool is_stopping = !ok || signals_caught();
            bool has_more = !is_stopping && sweep->started < sweep->trials.count;
            if (is_stopping)
                child_stop(&worker->child);
            if (has_more && !worker->child.process && !must_wait(sweep))
                ok = start_trial(sweep, place, error);
            is_busy = is_busy || has_more || worker->child.process;
        }
    }
    return ok;
}

static void warn_of_ranking(const Sweep *sweep)
{
    EventSink sink = sweep->options->sink;
    if (sweep->results.unscored)
        sink_warn(sink,
                  "with no val or test split the trials have no scores to be ranked by; "
                  "data.holdout=0.2 makes one, and callbacks.evaluate.split=train needs none");
    else if (sweep->trials.count > 1 && strcmp(sweep->results.ranked_by.split, "test") == 0)
        sink_warn(sink, "the test split chooses the best trial, so that trial's test scores will "
                        "flatter it; data.holdout makes a val split");
    VEC_EACH (axis, sweep->trials.axes)
        if (axis->values.count > 1 && setting_is_under(axis->key, "loss") &&
            strcmp(sweep->results.ranked_by.metric, "loss") == 0)
            sink_warn(sink,
                      "the trials are ranked by a loss that %s changes; to compare them fairly, "
                      "add a metric, as in 'metrics=[mae]'",
                      axis->key);
}

/* Where there is a driver, a trial that uses the CPU warns of it by itself. */
static void find_gpus(Sweep *sweep)
{
    bool spreads = false;
    bool may_fall_back = false;
    for (int trial = 0; trial < sweep->trials.count; trial++) {
        spreads = spreads || (sweep->jobs > 1 && sweep->freedoms[trial].any_gpu);
        may_fall_back = may_fall_back || sweep->freedoms[trial].any_device;
    }
    if (may_fall_back && !nvidia_driver_is_present())
        sink_note(sweep->options->sink, "using the CPU: %s",
                  cuda_describe(sweep->arena, false).problem);
    else if (spreads)
        sweep->gpus = cuda_describe(sweep->arena, false).devices.count;
}

static bool run_locked(Sweep *sweep, int *signal, Error *error)
{
    const SweepOptions *options = sweep->options;
    Arena *arena = sweep->arena;
    find_gpus(sweep);
    warn_of_ranking(sweep);

    signals_catch();
    if (!run_trials(sweep, error))
        return false;
    *signal = signals_caught();
    if (*signal) {
        sink_warn(options->sink, "interrupted; add --resume to continue");
        return true;
    }
    Summary summary = summary_make(arena, &sweep->results);
    options->ranked(options->context, &summary);
    return summary_write(arena, &summary, path_join(arena, sweep->out, SUMMARY), error) &&
           (!sweep->failed || error_set(error, sweep->first_failure, "%d of %d trials failed",
                                        sweep->failed, sweep->trials.count));
}

bool sweep_run(Arena *arena, const SweepOptions *options, int *signal, Error *error)
{
    Sweep sweep = {
        .arena = arena, .options = options, .config = options->config, .out = options->out};
    if (!trials_parse(arena, options->axes, &sweep.trials, error) || !keep_config(&sweep, error) ||
        !check_out(&sweep, error))
        return false;
    sweep.jobs = (int)min64(options->jobs, sweep.trials.count);
    sweep.freedoms = ARENA_ARRAY(arena, Freedom, sweep.trials.count);
    sweep.ends = ARENA_ARRAY(arena, const Json *, sweep.trials.count);
    sweep.results = (SweepResults){.trials = &sweep.trials, .ends = sweep.ends};

    RunDir lock = {0};
    bool ok = sweep_check(arena, sweep.config, sweep.out, &sweep.results, sweep.freedoms, error) &&
              run_dir_open(&lock, sweep.out, error) && run_locked(&sweep, signal, error);
    run_dir_close(&lock);
    return ok;
}
