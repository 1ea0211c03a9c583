/* Holding the config that is given now against the one that a checkpoint was trained with. */
#pragma once

#include "train/experiment.h"

/* How a run goes on. */
typedef struct {
    Progress progress;
    bool finished; /* no step is left, so the run is only scored */
    bool changed;  /* the steps to come will differ from those that the old config would take */
    bool rejudged; /* the progress is no longer that of the checkpoint */
} Continuation;

/* That of a run that has not begun. */
Continuation changes_fresh_start(const Experiment *experiment);

/* For a resume. `now` is built, and `data` is the hash of its samples. Refuses another model, seed,
 * data, preprocessing or batch size, and any new setting for a run that has no step left. Otherwise
 * it notes what has changed, and resets the parts of the progress that no longer apply, such as the
 * best value of another metric. */
bool changes_reconcile(const Experiment *now, const char *data, const Checkpoint *checkpoint,
                       EventSink sink, Continuation *continuation, Error *error);
/* Stricter, for a trial of a sweep: `now` itself must have led to that checkpoint. */
bool changes_check_none(const Experiment *now, const char *data, const Checkpoint *checkpoint,
                        Error *error);
