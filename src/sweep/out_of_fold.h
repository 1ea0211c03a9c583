/* Each training row's prediction by the models that did not train on it. */
#pragma once

#include "sweep/worker_context.h"

#define OUT_OF_FOLD_CSV "out_of_fold.csv"
#define OUT_OF_FOLD_NPY "out_of_fold.npy"

/* The task names the runs of one setting: all its folds, for each of its seeds. Sets `name` to that
 * of the file in the sweep's folder, or leaves it if the model has nothing to predict. */
bool out_of_fold_write(WorkerContext *shared, Arena *arena, const Task *task, const char **name,
                       Error *error);
