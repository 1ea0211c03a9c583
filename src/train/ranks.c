#include "train/ranks.h"

#include "base/memory.h"
#include "train/signals.h"

#include <math.h>
#include <string.h>

/* Fails on the ranks whose text is not the leader's. */
static bool check_same(World *world, Arena *arena, const char *what, const char *text, Error *error)
{
    const char *leaders = text;
    return world_broadcast_text(world, arena, &leaders, error) &&
           (strcmp(text, leaders) == 0 ||
            error_set(error, STATUS_INPUT,
                      "its %s is not the same as rank 0's; every rank needs the same", what));
}

bool ranks_share_origin(World *world, Arena *arena, CheckpointInfo *run, Error *error)
{
    double resumes = run->began != NULL;
    return world_agree(world, &resumes, 1, error) &&
           (resumes == 0 || (world_broadcast_text(world, arena, &run->began, error) &&
                             world_broadcast_text(world, arena, &run->config, error) &&
                             world_broadcast_text(world, arena, &run->fields, error) &&
                             world_broadcast_text(world, arena, &run->progress, error)));
}

bool ranks_share_start(const Experiment *experiment, const CheckpointInfo *info, Progress *progress,
                       Error *error)
{
    World *world = experiment->world;
    Arena *arena = experiment->config.arena;
    if (!world)
        return true;
    const char *text = world_leads(world) ? progress_to_json(arena, progress) : NULL;
    if (!check_same(world, arena, "config", info->config, error) ||
        !check_same(world, arena, "data", info->data, error) ||
        !world_broadcast_text(world, arena, &text, error))
        return false;
    if (!progress_from_json(arena, text, progress))
        BUG("a progress cannot be read back");
    return true;
}

bool ranks_load(World *world, Arena *arena, Backend *backend, Job *job, Error *error)
{
    if (world_leads(world) && !backend->ops->load(backend, job, error))
        return false;
    if (!world)
        return true;
    job->tuning = backend->tuning;
    if (!world_broadcast_text(world, arena, &job->tuning, error) ||
        (!world_leads(world) && !backend->ops->load(backend, job, error)))
        return false;
    const char *device = arena_format(arena, "kind of device (%s)", backend->fingerprint);
    return check_same(world, arena, device, backend->fingerprint, error) &&
           backend->ops->connect(backend, world, error);
}

bool ranks_share_state(World *world, Backend *backend, const StateTable *state, Error *error)
{
    if (!world)
        return true;
    Arena arena = {0};
    float *values = memory_take(&arena, state->floats, sizeof *values, "the model", error);
    bool ok = values && backend->ops->read_state(backend, values, error) &&
              world_broadcast(world, values, state->floats * (int64_t)sizeof *values, error) &&
              backend->ops->write_state(backend, values, error);
    arena_free(&arena);
    return ok;
}

bool ranks_agree_on_signal(World *world, bool *caught, Error *error)
{
    double number = signals_caught();
    if (!world_agree(world, &number, 1, error))
        return false;
    signals_adopt((int)number);
    *caught = number != 0;
    return true;
}

bool ranks_train(World *world, Backend *backend, Run *run, int meter_count, Error *error)
{
    if (!world)
        return backend->ops->run(backend, run, error);
    Arena arena = {0};
    Run own = *run;
    own.cursor.rank = (uint32_t)world_rank(world);
    own.cursor.ranks = (uint32_t)world_size(world);
    own.meters = ARENA_ARRAY(&arena, double, meter_count);
    bool ok = world_agree(world, NULL, 0, error) && backend->ops->run(backend, &own, error);

    /* Negated, since the ranks agree on the largest and the first is wanted. */
    double diverged = own.diverged < 0 ? -INFINITY : -(double)own.diverged;
    ok = ok && world_agree(world, &diverged, 1, error) &&
         world_sum(world, own.meters, meter_count, error);
    run->diverged = isfinite(diverged) ? (int64_t)-diverged : -1;
    for (int i = 0; ok && run->meters && i < meter_count; i++)
        run->meters[i] += own.meters[i];
    arena_free(&arena);
    return ok;
}
