#include "train/session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "program/whitening.h"
#include "train/ranks.h"

#include <inttypes.h>
#include <string.h>

int inference_batch_size(const Graph *graph, Target target, int training_batch, int64_t samples)
{
    /* A GPU wants few launches, and a CPU wants activations that stay in its caches. */
    const int64_t budget = target.architecture ? 1 << 25 : 1 << 21;
    const int64_t most_rows = 2048;
    int64_t widest = 1;
    VEC_EACH (node, graph->nodes)
        if (node->shape.batched)
            widest = max64(widest, shape_count(node->shape));
    int64_t rows = most_rows;
    while (rows > 1 && rows > budget / widest)
        rows /= 2;
    return (int)clamp64(samples, 1, max64(rows, training_batch));
}

Routine inference_routine(const Graph *graph, Target target, int training_batch, int64_t samples)
{
    return (Routine){graph, inference_batch_size(graph, target, training_batch, samples),
                     inference_batch_size(graph, target, 1, samples)};
}

void note_streaming(const Backend *backend, EventSink sink)
{
    Arena arena = {0};
    if (backend->streams)
        sink_note(sink, "the data does not fit on the GPU, so it streams through %s there",
                  text_byte_size(&arena, (double)backend->data_bytes));
    arena_free(&arena);
}

static void add_coins(Arena *arena, const Program *program, SampleSet *set)
{
    const uint8_t *coins = program_coins(program, set->count);
    if (!coins)
        return;
    Column *columns = ARENA_ARRAY(arena, Column, set->column_count + 1);
    memcpy(columns, set->columns, (size_t)set->column_count * sizeof *columns);
    columns[set->column_count++] = (Column){.rows = coins, .row_bytes = 1};
    set->columns = columns;
}

/* Training windows start at every token, so to score them all would score each token many times. */
static void add_spaced_set(Session *session)
{
    const Experiment *experiment = session->experiment;
    Fields fields = experiment->program.fields;
    Split split = experiment->dataset.splits[SPLIT_TRAIN];
    int64_t apart = ceil_div(fields.items[0].dim[0], split.windows.stride);
    split.windows.stride *= apart;
    split.count = ceil_div(split.count, apart);
    session->spaced_set = session->job.set_count;
    session->sets[session->job.set_count++] = sample_set(experiment->config.arena, fields, split);
}

static void add_routine(Session *session, int routine, Routine added)
{
    session->routine_index[routine] = session->job.routine_count;
    session->routines[session->job.routine_count++] = added;
}

/* Returns the samples of the largest split that is scored. */
static int64_t add_sets(Session *session, SessionNeeds needs)
{
    const Experiment *experiment = session->experiment;
    const Program *program = &experiment->program;
    int64_t most_scored = 0;
    for (SplitId id = 0; id < SPLIT_COUNT; id++) {
        Split split = program->generated ? (Split){0} : experiment->dataset.splits[id];
        split.count = experiment_samples(experiment, id);
        if (!split.count || !(needs.score[id] || (id == SPLIT_TRAIN && needs.train)))
            continue;
        if (needs.score[id])
            most_scored = max64(most_scored, split.count);
        session->set_index[id] = session->job.set_count;
        session->sets[session->job.set_count++] =
            sample_set(experiment->config.arena, program->fields, split);
    }

    if (experiment->data.text && needs.score[SPLIT_TRAIN] &&
        experiment_samples(experiment, SPLIT_TRAIN))
        add_spaced_set(session);
    if (needs.train && experiment_samples(experiment, SPLIT_TRAIN))
        add_coins(experiment->config.arena, program,
                  &session->sets[session->set_index[SPLIT_TRAIN]]);
    return most_scored;
}

static void add_routines(Session *session, SessionNeeds needs, int64_t most_scored)
{
    const Experiment *experiment = session->experiment;
    const Program *program = &experiment->program;
    int batch_size = (int)program->cursor.batch_size;
    int ranks = world_size(experiment->world);
    if (needs.train)
        add_routine(session, ROUTINE_TRAIN,
                    (Routine){program->train, .batch_size = (int)ceil_div(batch_size, ranks)});
    if (needs.init)
        add_routine(session, ROUTINE_INIT, (Routine){program->init, .batch_size = batch_size});
    if (most_scored)
        add_routine(session, ROUTINE_EVAL,
                    inference_routine(program->eval, session->backend->target,
                                      (int)ceil_div(experiment->spec.train.batch_size, ranks),
                                      ceil_div(most_scored, ranks)));
    if (needs.prediction) {
        Routine routine = session->routines[session->routine_index[ROUTINE_EVAL]];
        routine.graph = needs.prediction->graph;
        if (needs.prediction_rows)
            routine.batch_size = routine.least_batch_size = needs.prediction_rows;
        add_routine(session, ROUTINE_PREDICT, routine);
    }
    Job *job = &session->job;
    session->routine_index[ROUTINE_GENERATE] = job->routine_count;
    if (needs.generation)
        job->routine_count +=
            generator_routines(needs.generation, session->routines + job->routine_count);
}

static Run first_training_batch(const Session *session, int routine)
{
    return (Run){.routine = session->routine_index[routine],
                 .set = session->set_index[SPLIT_TRAIN],
                 .cursor = session->experiment->program.cursor,
                 .count = 1};
}

static bool run_init(Session *session, Error *error)
{
    Run run = first_training_batch(session, ROUTINE_INIT);
    return session->backend->ops->run(session->backend, &run, error) &&
           (run.diverged < 0 ||
            error_set(error, STATUS_DIVERGED,
                      "initialising from the first batch gave a value that is not finite; check "
                      "the scale of the data"));
}

/* Each whitening has a run of the init graph to itself, since its input may depend on those before
 * it. Nothing but its filters is kept from that run. */
static bool whiten(Session *session, Arena *scratch, const float *start, Error *error)
{
    const Program *program = &session->experiment->program;
    Backend *backend = session->backend;
    int64_t floats = program->state->floats;
    if (whitening_count(program) == 0)
        return true;
    float *values = memory_take(scratch, 2 * floats, sizeof(float), "whitening", error);
    if (!values)
        return false;
    float *measured = values + floats;
    memcpy(values, start, (size_t)floats * sizeof(float));
    for (int i = 0; i < whitening_count(program); i++) {
        if (!whitening_is_due(program, i, values))
            continue;
        if (!run_init(session, error) || !backend->ops->read_state(backend, measured, error))
            return false;
        whitening_finish(program, i, measured, values);
        if (!backend->ops->write_state(backend, values, error))
            return false;
    }
    return true;
}

void session_describe(Session *session, const Experiment *experiment, Backend *backend,
                      SessionNeeds needs)
{
    *session =
        (Session){.experiment = experiment, .backend = backend, .prediction = needs.prediction};
    needs.init = needs.init && experiment->program.init;
    session->job = (Job){.state = experiment->program.state,
                         .routines = session->routines,
                         .sets = session->sets,
                         .tuning = needs.tuning,
                         .trains = needs.train,
                         .batches = needs.batches,
                         .data_limit = experiment->data.device_memory};
    add_routines(session, needs, add_sets(session, needs));
}

bool session_open(Session *session, const Experiment *experiment, Backend *backend,
                  SessionNeeds needs, const float *values, Error *error)
{
    session_describe(session, experiment, backend, needs);
    if (!ranks_load(experiment->world, experiment->config.arena, backend, &session->job, error) ||
        !backend->ops->write_state(backend, values, error))
        return false;
    if (!needs.init || !experiment->program.init || !world_leads(experiment->world))
        return true;
    Arena scratch = {0};
    double began = clock_seconds();
    bool ok = whiten(session, &scratch, values, error) && run_init(session, error);
    session->init_seconds = clock_seconds() - began;
    arena_free(&scratch);
    return ok;
}

const char *session_engine(const Session *session)
{
    return engine_name(session->backend->plans[session->routine_index[ROUTINE_TRAIN]].engine);
}

int session_launches(const Session *session)
{
    return session->backend->launches[session->routine_index[ROUTINE_TRAIN]];
}

static int64_t samples_before(const Cursor *cursor, uint64_t number)
{
    int64_t epoch = min64(cursor->samples, (int64_t)cursor->batches_per_epoch * cursor->batch_size);
    return (int64_t)(number / cursor->batches_per_epoch) * epoch +
           cursor_batch(cursor, number).position;
}

bool session_train(Session *session, Steps *steps, Error *error)
{
    Run run = first_training_batch(session, ROUTINE_TRAIN);
    uint64_t end = cursor_first_batch(&run.cursor, (uint64_t)(steps->first + steps->count));
    run.cursor.lr_scale = steps->lr_scale;
    run.first = cursor_first_batch(&run.cursor, (uint64_t)steps->first);
    run.count = (int64_t)(end - run.first);
    run.meters = steps->sums;
    steps->samples = samples_before(&run.cursor, end) - samples_before(&run.cursor, run.first);
    steps->diverged = 0;
    const Experiment *experiment = session->experiment;
    if (!ranks_train(experiment->world, session->backend, &run,
                     experiment->program.train->meters.count, error))
        return false;
    steps->seconds = run.pace * (double)run.count;
    if (run.diverged < 0)
        return true;
    steps->diverged = (int64_t)cursor_batch(&run.cursor, (uint64_t)run.diverged).step + 1;
    return error_set(error, STATUS_DIVERGED,
                     "training diverged at step %" PRId64 ": the loss or an update is not finite; "
                     "lower optimizer.lr or set optimizer.clip_norm",
                     steps->diverged);
}

bool session_profile(Session *session, int64_t batches, double *seconds, Error *error)
{
    Run run = first_training_batch(session, ROUTINE_TRAIN);
    run.count = batches;
    return session->backend->ops->profile(session->backend, &run, seconds, error);
}

Cursor session_prediction_cursor(const Session *session, int64_t samples)
{
    const Routine *routine = &session->routines[session->routine_index[ROUTINE_PREDICT]];
    return inference_cursor(&session->experiment->program, routine->batch_size, samples);
}

bool session_predict(Session *session, SplitId split, Cursor cursor, uint64_t batch, float *values,
                     Error *error)
{
    float *outputs[] = {values};
    Run run = {.routine = session->routine_index[ROUTINE_PREDICT],
               .set = session->set_index[split],
               .cursor = cursor,
               .first = batch,
               .count = 1,
               .outputs = outputs};
    return session->backend->ops->run(session->backend, &run, error);
}
