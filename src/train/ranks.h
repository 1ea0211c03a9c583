/* Keeping the ranks of a data-parallel run in step. The leader alone touches the run directory, and
 * hands the others what it finds there. For a single process none of this does anything. */
#pragma once

#include "backend/backend.h"
#include "train/checkpoint.h"
#include "train/experiment.h"

/* Gives each rank what it needs of the leader's checkpoint to read its config and data as the
 * leader does. `run->began` is NULL if there is no checkpoint. */
bool ranks_share_origin(World *world, Arena *arena, CheckpointInfo *run, Error *error);
/* Refuses ranks that see different configs or data. Then gives each the leader's progress. */
bool ranks_share_start(const Experiment *experiment, const CheckpointInfo *info, Progress *progress,
                       Error *error);
/* Loads the back end as the leader's is, so that all ranks round alike and their copies of the
 * state stay equal, and connects it to the others'. */
bool ranks_load(World *world, Arena *arena, Backend *backend, Job *job, Error *error);
/* Gives every back end the leader's state. */
bool ranks_share_state(World *world, Backend *backend, const StateTable *state, Error *error);
/* Sets `caught` if any rank has caught a signal. All then have. */
bool ranks_agree_on_signal(World *world, bool *caught, Error *error);
/* Runs a chunk of training, of which this rank takes its share of each batch. The meters and the
 * divergence are then those of the whole job. */
bool ranks_train(World *world, Backend *backend, Run *run, int meter_count, Error *error);
