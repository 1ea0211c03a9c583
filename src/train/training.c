#include "train/training.h"

#include "base/memory.h"
#include "config/resolved.h"
#include "train/advice.h"
#include "train/best.h"
#include "train/history.h"
#include "train/holdout.h"
#include "train/identity.h"
#include "train/lineage.h"
#include "train/loop.h"
#include "train/ranks.h"
#include "train/resume.h"
#include "train/signals.h"
#include "train/sources.h"

#include <string.h>

static bool find_checkpoint(Training *training, Experiment *given, DataRequest request,
                            bool *is_built, Error *error)
{
    Arena *arena = given->config.arena;
    const TrainingOptions *options = &training->options;
    if (training->claim.resume_from)
        return resume_open(arena, training->claim.resume_from, options->sink, &training->resumed,
                           error);
    if (!training->claim.out &&
        (!identity_search(given, request, is_built, &training->claim.out, error) ||
         (training->claim.out && !claim_out(&training->claim, arena, error))))
        return false;
    if (training->claim.dir.locked &&
        !resume_find(arena, training->claim.out, options->sink, &training->resumed, error))
        return false;
    if (training->resumed.path)
        return true;
    if (training->claim.dir.locked && !history_check_unfinished(training->claim.out, error))
        return false;
    sink_note(options->sink, "there is no checkpoint to resume, so this run starts afresh");
    return true;
}

/* The run whose fields the data must fit, or NULL. */
static const CheckpointInfo *origin_of(const Training *training)
{
    return training->resumed.info.began ? &training->resumed.info : training->options.elder;
}

static bool load_data(const Training *training, Experiment *experiment, DataRequest request,
                      Error *error)
{
    DataLender lender = training->options.lender;
    const CheckpointInfo *run = experiment->continues ? origin_of(training) : NULL;
    return lender.lend ? lender.lend(lender.context, experiment, run, error)
                       : experiment_load_data(experiment, request, error);
}

/* What was fitted to the data when the run began is the authority from then on. */
static bool load_continued(Training *training, const Experiment *given, DataRequest request,
                           Error *error)
{
    Arena *arena = given->config.arena;
    Experiment *continued = ARENA_NEW(arena, Experiment);
    continued->world = given->world;
    training->experiment = continued;
    if (!experiment_read_continued(continued, arena, &given->config, origin_of(training), error))
        return false;
    if (!load_data(training, continued, request, error))
        return training->resumed.path &&
               error_prefix(error, "cannot resume %s", training->resumed.path);
    return experiment_build(continued, error);
}

static bool find_and_load(Training *training, Experiment *given, DataRequest request, Error *error)
{
    CheckpointInfo *run = &training->resumed.info;
    bool is_built = false;
    if (training->claim.resume &&
        ((world_leads(given->world) &&
          !find_checkpoint(training, given, request, &is_built, error)) ||
         !ranks_share_origin(given->world, given->config.arena, run, error)))
        return false;
    const CheckpointInfo *origin = origin_of(training);
    if (origin && (!is_built || checkpoint_began(origin) < CHECKPOINT_FORMAT))
        return load_continued(training, given, request, error);
    return is_built ||
           (load_data(training, given, request, error) && experiment_build(given, error));
}

bool training_load(Training *training, Experiment *given, DataRequest request, Error *error)
{
    training->experiment = given;
    request.marks_train = true;
    bool ok = find_and_load(training, given, request, error);
    experiment_tell_notes(training->experiment, training->options.sink);
    return ok;
}

static void hash_data(void *context)
{
    Training *training = context;
    training->checksum = dataset_checksum(&training->experiment->dataset);
}

/* Sets all that rests on the data's hash, which may have been taken in the background. */
static bool identify(Training *training, Error *error)
{
    const Experiment *experiment = training->experiment;
    bool is_under_way = training->hashing.work;
    background_wait(&training->hashing);
    training->info.data = is_under_way ? experiment_hash_text(experiment, training->checksum)
                                       : experiment_data_hash(experiment);
    return identity_of(experiment, training->info.data, &training->mark.identity, error);
}

bool training_prepare(Training *training, Error *error)
{
    const Experiment *experiment = training->experiment;
    Arena *arena = experiment->config.arena;
    EventSink sink = training->options.sink;
    bool leads = world_leads(experiment->world);
    const CheckpointInfo *origin = origin_of(training);
    training->info = (CheckpointInfo){
        .config = config_resolved(&experiment->config),
        .fields = fields_to_json(arena, experiment->dataset.fields),
        .began = origin ? origin->began : arena_format(arena, "%d", CHECKPOINT_FORMAT),
        .holdout = holdout_hash(experiment),
        .lineage = training->resumed.info.lineage,
    };
    training->mark.began = checkpoint_began(&training->info);
    if (!experiment_check_trainable(experiment, error))
        return false;
    /* A new run by itself needs the hash only once its back end is loaded. */
    if (!training->resumed.path && !experiment->world && !experiment->data_hash)
        background_start(&training->hashing, hash_data, training);
    else if (!identify(training, error))
        return false;
    if (!leads)
        return weights_blank(experiment, &training->weights, error);
    advice_give(experiment, sink);
    if (training->resumed.path)
        return changes_reconcile(experiment, training->info.data, &training->resumed, sink,
                                 &training->continuation, error) &&
               weights_resume(experiment, &training->resumed, sink, &training->weights, error);
    training->continuation = changes_fresh_start(experiment);
    if (!weights_start(experiment, sink, &training->weights, error))
        return false;
    training->info.lineage = lineage_record(experiment, training->weights.parent.lineage);
    return lineage_check(experiment, &training->weights.parent, sink, error);
}

/* A best and a last may be in flight at once, each a copy of the state. */
static bool check_room_to_save(const StateTable *state, Error *error)
{
    Arena trial = {0};
    bool ok = memory_take(&trial, state->floats, SAVE_KINDS * sizeof(float), "checkpoints", error);
    arena_free(&trial);
    return ok;
}

SessionNeeds training_needs(const Experiment *experiment, const Checkpoint *resumed)
{
    SessionNeeds needs = {
        .train = true,
        .batches = (double)experiment->program.total_steps * experiment->program.cursor.accumulate,
        .init = !resumed->info.began,
        .tuning = resumed->path && *resumed->info.tuning ? resumed->info.tuning : NULL,
        .prediction = experiment->sampled,
        .generation = experiment->written,
        .prediction_rows = experiment->sampled ? experiment->callbacks.sample->count : 0,
    };
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        needs.score[split] = experiment_scores(experiment, split);
    return needs;
}

static bool open_session(Training *training, Backend *backend, Error *error)
{
    const Experiment *experiment = training->experiment;
    const Checkpoint *resumed = &training->resumed;
    SessionNeeds needs = training_needs(experiment, resumed);
    if (!ranks_share_start(experiment, &training->info, &training->continuation.progress, error) ||
        !session_open(&training->session, experiment, backend, needs, training->weights.values,
                      error) ||
        !ranks_share_state(experiment->world, backend, experiment->program.state, error))
        return false;

    note_streaming(backend, training->options.sink);
    CheckpointInfo *info = &training->info;
    info->tuning = backend->tuning ? backend->tuning : "";
    info->fingerprint =
        arena_format(experiment->config.arena, "nntrain %s, %s, %s engine, %s",
                     training->options.version, precision_name(backend->target.precision),
                     session_engine(&training->session), backend->fingerprint);
    if (experiment->world)
        info->fingerprint = arena_format(experiment->config.arena, "%s, %d ranks",
                                         info->fingerprint, world_size(experiment->world));
    if (resumed->path && strcmp(info->fingerprint, resumed->info.fingerprint) != 0)
        sink_warn(training->options.sink,
                  "this resume is not exact: the run was on %s, and is now on %s",
                  resumed->info.fingerprint, info->fingerprint);
    return true;
}

static Names list_sources(const Training *training, Arena *arena)
{
    Names sources = sources_of(training->experiment);
    VEC_EACH (path, training->weights.sources)
        VEC_PUSH(arena, sources, *path);
    return sources;
}

static Names list_inputs(const Training *training, Arena *arena)
{
    Names inputs = list_sources(training, arena);
    if (training->resumed.path)
        VEC_PUSH(arena, inputs, training->resumed.path);
    return inputs;
}

/* Sets aside what the run is about to replace and could not make again, and writes config.yaml. */
static bool ready_directory(Training *training, bool from_last, Error *error)
{
    const Continuation *next = &training->continuation;
    const Checkpoint *resumed = &training->resumed;
    const char *folder = training->claim.dir.path;
    EventSink sink = training->options.sink;
    /* Such a run is only scored, and its files still say how it was trained. */
    bool is_left_alone = from_last && next->finished && !next->rejudged;
    if (!is_left_alone && (!history_keep(folder, resumed, sink, error) ||
                           !run_mark_write(folder, training->mark, training->info.config, error)))
        return false;
    /* After a crash the best may be ahead of the last, but the same config reaches it again. */
    const char *named = training->claim.resume_from;
    bool rewinds = named && !from_last && file_same(named, resumed->path);
    bool takes_another_way = rewinds || next->changed || next->rejudged;
    return (is_left_alone || !takes_another_way ||
            best_retire(&next->progress.standing, folder, sink, error)) &&
           best_bring(resumed, &next->progress.standing, folder, sink, error);
}

static bool run_in_directory(Training *training, RunLog *log, StopReason *reason, Error *error)
{
    const Experiment *experiment = training->experiment;
    const Continuation *next = &training->continuation;
    Arena *arena = experiment->config.arena;
    const char *folder = training->claim.dir.path;
    const char *resumed = training->resumed.path;
    bool from_last = resumed && file_same(resumed, path_join(arena, folder, RUN_LAST));
    if (!ready_directory(training, from_last, error) ||
        !run_log_open(log, path_join(arena, folder, RUN_METRICS), next->progress.step, error) ||
        !board_open(&training->board, arena, folder, next->progress.step, error))
        return false;

    if (next->finished)
        sink_note(training->options.sink, "this run is already finished, so it is only scored");
    bool is_logged = !from_last || !next->finished || !log->ended;
    Saver saver = {
        .folder = folder,
        .keep = experiment->callbacks.checkpoint.keep,
        .state = experiment->program.state,
        .info = training->info,
        .log = log,
        .last_step = from_last ? next->progress.step : -1,
    };
    LoopStart start = {
        .session = &training->session,
        .sink = training->options.sink,
        .log = is_logged ? log : NULL,
        .board = is_logged ? &training->board : NULL,
        .saver = &saver,
        .progress = next->progress,
        .finished = next->finished,
        .resumed_from = resumed,
        .pause_step = training->options.pause_step,
        .unsaved = !from_last || next->rejudged,
    };
    return loop_run(&start, reason, error);
}

/* The part of a rank that has no directory, log or checkpoints. */
static bool follow_leader(Training *training, StopReason *reason, Error *error)
{
    LoopStart start = {.session = &training->session,
                       .sink = training->options.sink,
                       .saver = &(Saver){.folder = ""},
                       .progress = training->continuation.progress};
    return loop_run(&start, reason, error);
}

bool training_run(Training *training, Backend *backend, StopReason *reason, Error *error)
{
    if (!open_session(training, backend, error) ||
        (!training->info.data && !identify(training, error)) ||
        !check_room_to_save(training->experiment->program.state, error))
        return false;
    signals_catch();
    if (!world_leads(training->experiment->world))
        return follow_leader(training, reason, error);
    Arena *arena = training->experiment->config.arena;
    training->info.origin = training->weights.origin;
    training->info.sources = sources_record(
        training->experiment, list_sources(training, arena),
        training->resumed.path ? training->resumed.info.sources : training->weights.parent.sources);
    RunLog log = {0};
    bool ok = claim_directory(&training->claim, arena, training->experiment->spec.name,
                              list_inputs(training, arena), error) &&
              run_in_directory(training, &log, reason, error);
    Error later;
    ok = board_close(&training->board, ok ? error : &later) && ok;
    return run_log_close(&log, ok ? error : &later) && ok;
}

void training_close(Training *training)
{
    background_wait(&training->hashing);
    run_dir_close(&training->claim.dir);
}
