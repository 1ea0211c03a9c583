#include "train/loop.h"

#include "base/clock.h"
#include "train/final_scores.h"
#include "train/ranks.h"
#include "train/run_dir.h"
#include "train/sampling.h"
#include "train/score.h"
#include "train/signals.h"
#include "train/steering.h"

#include <math.h>
#include <string.h>

/* Long enough that the host's share is small, and short enough that a signal is heeded promptly. */
static const double chunk_seconds = 0.025;

typedef struct {
    const Experiment *experiment;
    const Program *program;
    Session *session;
    EventSink sink;
    RunLog *log;
    Board *board;
    Saver *saver;

    Progress progress;
    bool unsaved;
    double clock_at_zero; /* the clock's reading when the run had trained for no time */
    int64_t chunk;        /* steps */
    Timetable logging, evaluating, saving, sampling;
    int64_t sampled_step, pause_step;
    int watched; /* the SplitId that evaluation scores, or -1 */

    Arena scratch;             /* freed whenever the step changes */
    Score scores[SPLIT_COUNT]; /* those that were taken at this step */
    Scores best_scores;
} Loop;

static Event event_now(const Loop *loop, EventKind kind)
{
    return (Event){.kind = kind,
                   .step = loop->progress.step,
                   .epoch = loop->progress.epoch,
                   .seconds = clock_seconds() - loop->clock_at_zero};
}

static bool emit(Loop *loop, const Event *event, Error *error)
{
    const char *line = loop->log ? event_json(&loop->scratch, event) : NULL;
    if (line &&
        (!run_log_append(loop->log, line, error) || !board_add_event(loop->board, event, error)))
        return false;
    loop->sink.report(loop->sink.context, event);
    return true;
}

static bool emit_start(Loop *loop, const LoopStart *start, Error *error)
{
    const Backend *backend = loop->session->backend;
    const Program *program = loop->program;
    Event event = event_now(loop, EVENT_START);
    event.start = (StartEvent){
        .device = backend->device,
        .description = backend->description,
        .engine = session_engine(loop->session),
        .precision = precision_name(backend->target.precision),
        .parameters = program->parameters,
        .trainable = program->trainable,
        .total_steps = program->total_steps == INT64_MAX ? 0 : program->total_steps,
        .steps_per_epoch = program->steps_per_epoch,
        .time_limit = loop->experiment->spec.train.time_limit.amount,
        .out = loop->saver->folder,
        .resumed_from = start->resumed_from,
        .finished = start->finished,
    };
    return emit(loop, &event, error);
}

static bool emit_training(Loop *loop, EventKind kind, Error *error)
{
    const Progress *progress = &loop->progress;
    const Stretch *stretch = &progress->stretch;
    Event event = event_now(loop, kind);
    event.train = (TrainEvent){
        .score = score_from_sums(&loop->scratch, loop->program->train, SPLIT_TRAIN, stretch->sums,
                                 stretch->samples),
        .lr = program_learning_rate(loop->program, progress->step - 1) * progress->lr_scale,
        .samples_per_second = (double)stretch->samples / stretch->seconds,
    };
    return emit(loop, &event, error);
}

static bool emit_score(Loop *loop, SplitId split, bool best, Error *error)
{
    Event event = event_now(loop, EVENT_EVAL);
    event.eval = (EvalEvent){.score = loop->scores[split], .best = best};
    return emit(loop, &event, error);
}

static bool emit_checkpoint(void *context, int64_t step, Error *error)
{
    Loop *loop = context;
    Event event = event_now(loop, EVENT_CHECKPOINT);
    event.step = step;
    event.path = path_join(&loop->scratch, loop->saver->folder, RUN_LAST);
    return emit(loop, &event, error);
}

static bool emit_end(Loop *loop, StopReason reason, Error *error)
{
    Event event = event_now(loop, EVENT_END);
    Watch watch = {.metric = loop->program->monitor.name};
    watch_parse(&loop->scratch, loop->progress.standing.monitor, &watch);
    event.end = (EndEvent){
        .reason = reason,
        .out = loop->saver->folder,
        .monitor = watch.metric,
        .monitored_split = watch.split ? watch.split : "",
        .best_scores = loop->best_scores,
        .best = loop->progress.standing.best,
        .best_step = loop->progress.standing.best_step,
    };
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        const Score *score = &loop->scores[split];
        if (score->samples && score->samples == session_scored_samples(loop->session, split))
            VEC_PUSH(&loop->scratch, event.end.scores, *score);
    }
    return emit(loop, &event, error);
}

static bool log_stretch(Loop *loop, Error *error)
{
    Stretch *stretch = &loop->progress.stretch;
    if (!stretch->samples)
        return true;
    if (!emit_training(loop, EVENT_TRAIN, error))
        return false;
    *stretch = (Stretch){.sums = stretch->sums, .count = stretch->count};
    memset(stretch->sums, 0, (size_t)stretch->count * sizeof *stretch->sums);
    loop->logging.last_run = clock_seconds();
    return true;
}

static bool save(Loop *loop, SaveKind kind, Error *error)
{
    if ((kind == SAVE_LAST && !loop->unsaved) || !world_leads(loop->experiment->world))
        return true;
    if (!saver_save(loop->saver, kind, loop->session->backend, &loop->progress, error))
        return false;
    if (kind == SAVE_LAST) {
        loop->unsaved = false;
        loop->saving.last_run = clock_seconds();
    }
    return true;
}

static bool score(Loop *loop, SplitId split, int64_t samples, Error *error)
{
    return loop->scores[split].samples == samples ||
           session_score(loop->session, &loop->scratch, split, samples, &loop->scores[split],
                         error);
}

static int64_t watched_samples(const Loop *loop)
{
    int64_t all = session_scored_samples(loop->session, loop->watched);
    int64_t asked = loop->experiment->callbacks.evaluate.samples;
    return asked ? min64(asked, all) : all;
}

static bool evaluation_is_due(const Loop *loop)
{
    int64_t step = loop->progress.step;
    return loop->watched >= 0 && loop->progress.evaluated_step != step &&
           (timetable_is_due(&loop->evaluating, step) ||
            (step == 1 && isfinite(loop->evaluating.seconds)));
}

/* One that a signal cuts short leaves no trace, and is done when the run is resumed. */
static bool evaluate(Loop *loop, Error *error)
{
    Progress *progress = &loop->progress;
    const Score *result = &loop->scores[loop->watched];
    if (!score(loop, loop->watched, watched_samples(loop), error))
        return false;
    if (!result->samples)
        return true;
    progress->evaluated_step = progress->step;
    loop->evaluating.last_run = clock_seconds();
    loop->unsaved = true;
    if (!timetable_has_step(&loop->evaluating, progress->step))
        return emit_score(loop, loop->watched, false, error);

    Steering steering = steering_of(loop->experiment);
    double value = result->metrics.items[loop->program->monitor.meter].value;
    double rate = program_learning_rate(loop->program, progress->step);
    Verdict verdict = steering_judge(&steering, progress, value, rate);
    progress->stopped_early = steering_stopped_early(loop->experiment, progress);
    if (!emit_score(loop, loop->watched, verdict == VERDICT_BEST, error))
        return false;
    if (verdict == VERDICT_RATE_CUT)
        sink_note(loop->sink, "no new best: the learning rate is now %g",
                  rate * progress->lr_scale);
    return verdict != VERDICT_BEST || save(loop, SAVE_BEST, error);
}

/* It comes before a step's last.safetensors, so a resumed run never has it left to do. */
static bool sample_if_due(Loop *loop, Error *error)
{
    int64_t step = loop->progress.step;
    if ((!loop->experiment->sampled && !loop->experiment->written) || !loop->board ||
        loop->sampled_step == step ||
        (!timetable_is_due(&loop->sampling, step) &&
         steering_end(loop->experiment, &loop->progress) == STOP_NONE))
        return true;
    loop->sampled_step = step;
    bool ok = sampling_draw(loop->session, loop->board, step, error);
    loop->sampling.last_run = clock_seconds();
    return ok;
}

/* Never goes past a step that is on a timetable. */
static bool train_chunk(Loop *loop, Error *error)
{
    Progress *progress = &loop->progress;
    int64_t stop = min64(progress->step + loop->chunk, loop->program->total_steps);
    stop = min64(stop, timetable_next(&loop->logging, progress->step));
    stop = min64(stop, timetable_next(&loop->evaluating, progress->step));
    stop = min64(stop, timetable_next(&loop->saving, progress->step));
    stop = min64(stop, timetable_next(&loop->sampling, progress->step));
    if (loop->pause_step > progress->step)
        stop = min64(stop, loop->pause_step);
    Steps steps = {.first = progress->step,
                   .count = stop - progress->step,
                   .lr_scale = progress->lr_scale,
                   .sums = progress->stretch.sums};
    arena_free(&loop->scratch);
    memset(loop->scores, 0, sizeof loop->scores);

    double began = clock_seconds();
    bool ok = session_train(loop->session, &steps, error);
    double seconds = fmax(clock_seconds() - began, 1e-7);
    if (!ok) {
        progress->step = max64(progress->step, steps.diverged - 1);
        return false;
    }
    /* The ranks' clocks differ, and these two decide what they all do next. */
    double times[] = {steps.seconds > 0 ? steps.seconds : seconds,
                      clock_seconds() - loop->clock_at_zero};
    if (!world_agree(loop->experiment->world, times, COUNT_OF(times), error))
        return false;
    /* A short chunk overstates a step's time, so this approaches the right size from below. */
    loop->chunk = max64(1, (int64_t)(chunk_seconds / times[0] * (double)steps.count));
    loop->unsaved = true;
    progress->step = stop;
    progress->epoch = ceil_div(stop, loop->program->steps_per_epoch);
    progress->seconds = times[1];
    progress->stretch.samples += steps.samples;
    progress->stretch.seconds += seconds;
    return emit_training(loop, EVENT_PROGRESS, error);
}

/* Each callback can tell from the progress whether it has run at this step, so a resumed run
 * enters at the top like any other. */
static bool train(Loop *loop, StopReason *reason, Error *error)
{
    for (;;) {
        int64_t step = loop->progress.step;
        World *world = loop->experiment->world;
        double evaluates = evaluation_is_due(loop);
        bool caught = false;
        if ((timetable_is_due(&loop->logging, step) && !log_stretch(loop, error)) ||
            !world_agree(world, &evaluates, 1, error) ||
            (evaluates > 0 && !evaluate(loop, error)) || !sample_if_due(loop, error) ||
            !ranks_agree_on_signal(world, &caught, error))
            return false;
        *reason = caught ? STOP_SIGNAL : steering_end(loop->experiment, &loop->progress);
        if (*reason == STOP_NONE && step > 0 && step == loop->pause_step)
            *reason = STOP_PAUSE;
        if (*reason != STOP_NONE)
            return true;
        if ((step > 0 && timetable_is_due(&loop->saving, step) && !save(loop, SAVE_LAST, error)) ||
            !saver_poll(loop->saver, error) || !train_chunk(loop, error))
            return false;
    }
}

/* Scores every held-out split whole, and logs those that the log does not have yet. A pause logs
 * nothing, so that the run's history is the same as without it. */
static bool score_finally(Loop *loop, StopReason *reason, Error *error)
{
    Progress *progress = &loop->progress;
    bool pauses = *reason == STOP_PAUSE;
    if (!pauses && !log_stretch(loop, error))
        return false;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!experiment_scores(loop->experiment, split))
            continue;
        int64_t samples = session_scored_samples(loop->session, split);
        bool is_watched = (int)split == loop->watched;
        if (!score(loop, split, samples, error))
            return false;
        if (!loop->scores[split].samples) {
            *reason = STOP_SIGNAL;
            return true;
        }
        bool is_logged = progress->scored_step == progress->step ||
                         (is_watched && progress->evaluated_step == progress->step &&
                          watched_samples(loop) == samples);
        if (!pauses && !is_logged && !emit_score(loop, split, false, error))
            return false;
    }
    if (!pauses)
        progress->scored_step = progress->step;
    return true;
}

/* The last thing that a run does, since it leaves other weights on the back end. */
static bool score_best(Loop *loop, StopReason *reason, Error *error)
{
    if (*reason == STOP_SIGNAL || !loop->progress.stopped_early)
        return true;
    if (!final_scores_of_best(loop->session, &loop->scratch, loop->saver->folder,
                              &loop->progress.standing, &loop->best_scores, error))
        return false;
    if (!loop->best_scores.count && signals_caught())
        *reason = STOP_SIGNAL;
    return true;
}

/* After a failure, what was queued before it is still worth having on the disk. A run that diverges
 * before its first checkpoint saves the last finite value of each weight, which the device kept. */
static void wind_up(Loop *loop, const Error *cause)
{
    Error later;
    bool diverged = cause->status == STATUS_DIVERGED;
    bool ok = saver_finish(loop->saver, &later);
    if (ok && diverged && loop->saver->last_step < 0) {
        loop->progress.diverged = loop->unsaved = true;
        loop->progress.epoch = ceil_div(loop->progress.step, loop->program->steps_per_epoch);
        ok = save(loop, SAVE_LAST, &later) && saver_finish(loop->saver, &later);
    }
    if (!ok && strcmp(later.message, cause->message) != 0)
        sink_warn(loop->sink, "%s", later.message);
    if (diverged)
        emit_end(loop, STOP_DIVERGED, &later);
}

bool loop_run(const LoopStart *start, StopReason *reason, Error *error)
{
    const Experiment *experiment = start->session->experiment;
    const Callbacks *callbacks = &experiment->callbacks;
    Arena *arena = experiment->config.arena;
    int64_t epoch = experiment->program.steps_per_epoch;
    Loop loop = {
        .experiment = experiment,
        .program = &experiment->program,
        .session = start->session,
        .sink = start->sink,
        .log = start->log,
        .board = start->board,
        .saver = start->saver,
        .progress = start->progress,
        .unsaved = start->unsaved,
        .clock_at_zero = clock_seconds() - start->progress.seconds - start->session->init_seconds,
        .chunk = 1,
        .logging = timetable_new(arena, callbacks->log.every, epoch),
        .evaluating = timetable_new(arena, callbacks->evaluate.every, epoch),
        .saving = timetable_new(arena, callbacks->checkpoint.every, epoch),
        .sampling = timetable_new(
            arena, callbacks->sample ? callbacks->sample->every : (IntervalList){0}, epoch),
        .sampled_step = start->progress.step,
        .pause_step = start->pause_step,
        .watched = experiment_watched_split(experiment),
    };
    loop.saver->saved = emit_checkpoint;
    loop.saver->context = &loop;

    /* A run that resumes from an older checkpoint saves it as the last, to match its log. */
    bool ok = emit_start(&loop, start, error) &&
              (!start->resumed_from || save(&loop, SAVE_LAST, error)) &&
              train(&loop, reason, error) &&
              (*reason == STOP_SIGNAL || score_finally(&loop, reason, error)) &&
              save(&loop, SAVE_LAST, error) && saver_finish(loop.saver, error) &&
              score_best(&loop, reason, error) && emit_end(&loop, *reason, error);
    if (!ok)
        wind_up(&loop, error);
    loop.saver->context = NULL;
    arena_free(&loop.scratch);
    return ok;
}
