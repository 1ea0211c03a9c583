#include "base/clock.h"
#include "base/median.h"
#include "cli/load.h"
#include "cli/profile.h"
#include "train/session.h"
#include "train/weights.h"

#include <math.h>

enum { ROUNDS = 7 };
static const double round_seconds = 0.1, warm_up_seconds = 0.2;

typedef struct {
    Session *session;
    const float *start; /* the state that every round begins from */
    Steps steps;
    Profile profile; /* empty unless it is asked for */
} Bench;

/* Times `count` steps. Each round trains afresh, so that none can diverge where a run would not. */
static bool time_steps(Bench *bench, int64_t count, double *seconds, Error *error)
{
    Backend *backend = bench->session->backend;
    if (!backend->ops->write_state(backend, bench->start, error))
        return false;
    bench->steps.count = count;
    double began = clock_seconds();
    bool ok = session_train(bench->session, &bench->steps, error);
    *seconds = fmax(clock_seconds() - began, 1e-7);
    return ok;
}

/* Gives each round's seconds, sorted. The warm-up also finds how many steps make a round. */
static bool measure(Bench *bench, double rounds[ROUNDS], Error *error)
{
    int64_t count = 1;
    double seconds = 0;
    if (!time_steps(bench, count, &seconds, error))
        return false;
    for (double began = clock_seconds(); clock_seconds() - began < warm_up_seconds;) {
        if (!time_steps(bench, count, &seconds, error))
            return false;
        count = (int64_t)ceil(round_seconds / seconds * (double)count);
    }
    for (int round = 0; round < ROUNDS; round++)
        if (!time_steps(bench, count, &rounds[round], error))
            return false;
    sort_for_median(rounds, ROUNDS);
    return true;
}

static bool take_profile(Arena *arena, Bench *bench, Error *error)
{
    Session *session = bench->session;
    Backend *backend = session->backend;
    double *seconds = ARENA_ARRAY(arena, double, session_launches(session));
    if (!backend->ops->write_state(backend, bench->start, error) ||
        !session_profile(session, bench->steps.count, seconds, error))
        return false;
    const Plan *plan = &backend->plans[session->routine_index[ROUTINE_TRAIN]];
    bench->profile = profile_describe(arena, plan, seconds);
    return true;
}

static void print_json(Arena *arena, const Bench *bench, const double rounds[ROUNDS])
{
    const Session *session = bench->session;
    double to_step_us = 1e6 / (double)bench->steps.count;
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", "bench");
    json_put_float(&json, "step_us", (float)(rounds[ROUNDS / 2] * to_step_us));
    json_put_float(&json, "samples_per_second",
                   (float)((double)bench->steps.samples / rounds[ROUNDS / 2]));
    json_put_string(&json, "engine", session_engine(session));
    json_put_string(&json, "precision", precision_name(session->backend->target.precision));
    json_put_integer(&json, "launches", session_launches(session));
    json_put_string(&json, "device", session->backend->device);
    json_put_string(&json, "description", session->backend->description);
    json_put_integer(&json, "batch_size", session->experiment->spec.train.batch_size);
    json_put_float(&json, "min_step_us", (float)(rounds[0] * to_step_us));
    json_put_float(&json, "max_step_us", (float)(rounds[ROUNDS - 1] * to_step_us));
    json_put_integer(&json, "memory_bytes", session->backend->memory_bytes);
    json_put_integer(&json, "data_bytes", session->backend->data_bytes);
    if (bench->profile.launches.count)
        profile_put_json(&json, &bench->profile);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static void print_text(Arena *arena, const Bench *bench, const double rounds[ROUNDS])
{
    const Session *session = bench->session;
    const Backend *backend = session->backend;
    double steps = (double)bench->steps.count;
    if (bench->profile.launches.count)
        profile_print(arena, &bench->profile);
    terminal_print(stdout, STYLE_BOLD, "%s a step, %s samples/s\n",
                   format_duration(arena, rounds[ROUNDS / 2] / steps),
                   format_rough(arena, (double)bench->steps.samples / rounds[ROUNDS / 2]));
    terminal_print(stdout, STYLE_PLAIN, "median of %d rounds of %s steps, from %s to %s\n", ROUNDS,
                   format_count(arena, bench->steps.count),
                   format_duration(arena, rounds[0] / steps),
                   format_duration(arena, rounds[ROUNDS - 1] / steps));
    terminal_print(stdout, STYLE_PLAIN, "%s (%s), %s, %s engine, batch %d, %d launches, %s\n",
                   backend->device, backend->description, precision_name(backend->target.precision),
                   session_engine(session), session->experiment->spec.train.batch_size,
                   session_launches(session), text_byte_size(arena, (double)backend->memory_bytes));
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    EventSink sink = display_sink(&invocation->display);
    Experiment *experiment = NULL;
    if (!load_config(invocation, &experiment, error))
        return false;
    device_start(&invocation->device, &experiment->spec);

    Weights weights = {0};
    Backend *backend = NULL;
    Session *session = ARENA_NEW(arena, Session);
    DataRequest request = {.may_invent = true, .batch_size = experiment->spec.train.batch_size};
    if (!load_data_and_build(invocation, experiment, request, error) ||
        !experiment_check_trainable(experiment, error) ||
        !weights_start(experiment, sink, &weights, error) ||
        !device_finish(&invocation->device, sink, &backend, error) ||
        !session_open(session, experiment, backend, (SessionNeeds){.train = true, .init = true},
                      weights.values, error) ||
        !backend->ops->read_state(backend, weights.values, error))
        return false;

    note_streaming(backend, sink);
    double *sums = ARENA_ARRAY(arena, double, experiment->program.train->meters.count);
    Bench bench = {session, weights.values, .steps = {.lr_scale = 1, .sums = sums}};
    double rounds[ROUNDS];
    if (!measure(&bench, rounds, error) ||
        (arguments_has(&invocation->arguments, "--profile") && !take_profile(arena, &bench, error)))
        return false;
    (invocation->json ? print_json : print_text)(arena, &bench, rounds);
    return true;
}

static const Flag flags[] = {
    {.name = "--profile", .help = "Also time each launch and each layer."},
    QUIET_FLAG,
    {0},
};

const Command bench_command = {
    .name = "bench",
    .usage = "CONFIG [KEY=VALUE ...] [--profile] [--quiet]",
    .summary = "Time the training step.",
    .details = "It is the real step, with its data, metrics and optimizer. Nothing is saved.\n",
    .syntax = {.flags = flags, .operand = "a config", .most_operands = 1, .takes_overrides = true},
    .run = run,
};
