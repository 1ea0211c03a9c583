#include "train/score.h"

#include "metrics/metrics.h"
#include "program/objective.h"
#include "train/ranks.h"

#include <math.h>
#include <string.h>

Score score_from_sums(Arena *arena, const Graph *graph, SplitId split, const double *sums,
                      int64_t samples)
{
    Score score = {.split = split_name(split), .samples = samples};
    double *means = ARENA_ARRAY(arena, double, graph->meters.count);
    int count = meters_average(graph, sums, samples, means);
    for (int i = 0; i < count; i++)
        VEC_PUSH(arena, score.metrics, (Metric){graph->meters.items[i].name, means[i]});
    return score;
}

/* Puts the metrics of the whole split among the means that the score has. */
static bool add_metrics(Metrics *metrics, Arena *arena, World *world, Score *score, Error *error)
{
    const Comparisons *comparisons = &metrics->program->comparisons;
    double *values = ARENA_ARRAY(arena, double, comparisons->count);
    if (!metrics_finish(metrics, arena, world, values, error))
        return false;
    for (int i = 0; i < comparisons->count; i++) {
        int place = comparisons->items[i].place;
        VEC_PUSH(arena, score->metrics, (Metric){0});
        Metric *at = score->metrics.items + place;
        memmove(at + 1, at, (size_t)(score->metrics.count - 1 - place) * sizeof *at);
        *at = (Metric){comparisons->items[i].name, values[i]};
    }
    return true;
}

static int scored_set(const Session *session, SplitId split)
{
    return split == SPLIT_TRAIN && session->spaced_set ? session->spaced_set
                                                       : session->set_index[split];
}

int64_t session_scored_samples(const Session *session, SplitId split)
{
    return session->sets[scored_set(session, split)].count;
}

bool session_score(Session *session, Arena *arena, SplitId split, int64_t samples, Score *score,
                   Error *error)
{
    Backend *backend = session->backend;
    const Routine *routine = &session->routines[session->routine_index[ROUTINE_EVAL]];
    Run run = {
        .routine = session->routine_index[ROUTINE_EVAL],
        .set = scored_set(session, split),
        .cursor = inference_cursor(&session->experiment->program, routine->batch_size, samples),
        .meters = ARENA_ARRAY(arena, double, routine->graph->meters.count),
    };
    /* Signals are looked for after so much work, and not so much time, since the sums' last bits
     * may depend on how the batches are grouped. */
    double work = backend->target.architecture ? 1e13 : 1e10;
    int64_t group =
        max64(1, (int64_t)(work / fmax(graph_flops(routine->graph), 1e3) / routine->batch_size));
    *score = (Score){0};
    World *world = session->experiment->world;
    int ranks = world_size(world);
    Metrics metrics;
    if (!metrics_start(&metrics, arena, &session->experiment->program, &run.cursor, error))
        return false;
    for (int64_t first = 0; first < run.cursor.batches_per_epoch; first += group * ranks) {
        bool caught = false;
        if (!ranks_agree_on_signal(world, &caught, error))
            return false;
        if (caught)
            return true;
        /* Ranks take whole batches. */
        int64_t count = min64(group * ranks, run.cursor.batches_per_epoch - first);
        int64_t before = count * world_rank(world) / ranks;
        run.first = (uint64_t)(first + before);
        run.count = count * (world_rank(world) + 1) / ranks - before;
        if (run.count > 0 && !metrics_run(&metrics, backend, run, error))
            return false;
    }
    if (!world_sum(world, run.meters, routine->graph->meters.count, error))
        return false;
    *score = score_from_sums(arena, routine->graph, split, run.meters, samples);
    return add_metrics(&metrics, arena, world, score, error);
}
