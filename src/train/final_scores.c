#include "train/final_scores.h"

#include "train/best.h"
#include "train/ranks.h"
#include "train/score.h"
#include "train/weights.h"

/* Only the leader can see the run directory. */
static bool load_best(Session *session, Arena *arena, const char *folder, const Standing *standing,
                      bool *found, Error *error)
{
    const Experiment *experiment = session->experiment;
    Backend *backend = session->backend;
    Checkpoint best = {0};
    Weights weights;
    if (world_leads(experiment->world) && !best_find(arena, folder, standing, &best, error))
        return false;
    if (best.path && (!weights_resume(experiment, &best, sink_silent(), &weights, error) ||
                      !backend->ops->write_state(backend, weights.values, error)))
        return false;
    double leader_has_it = best.path != NULL;
    if (!world_agree(experiment->world, &leader_has_it, 1, error))
        return false;
    *found = leader_has_it > 0;
    return !*found ||
           ranks_share_state(experiment->world, backend, experiment->program.state, error);
}

bool final_scores_of_best(Session *session, Arena *arena, const char *folder,
                          const Standing *standing, Scores *scores, Error *error)
{
    bool found = false;
    Scores taken = {0};
    *scores = taken;
    if (!load_best(session, arena, folder, standing, &found, error))
        return false;
    for (SplitId split = 0; found && split < SPLIT_COUNT; split++) {
        if (!experiment_scores(session->experiment, split))
            continue;
        Score score;
        if (!session_score(session, arena, split, session_scored_samples(session, split), &score,
                           error))
            return false;
        if (!score.samples)
            return true;
        VEC_PUSH(arena, taken, score);
    }
    *scores = taken;
    return true;
}
