/* An experiment's graphs and data, loaded on a back end. */
#pragma once

#include "backend/backend.h"
#include "train/event.h"
#include "train/experiment.h"
#include "train/generator.h"
#include "train/sample_set.h"

enum {
    ROUTINE_TRAIN,
    ROUTINE_EVAL,
    ROUTINE_INIT,
    ROUTINE_PREDICT,
    ROUTINE_GENERATE,
    ROUTINE_COUNT = ROUTINE_GENERATE + GENERATOR_ROUTINES
};

/* What will be asked of a session. Only that is compiled and copied to the device. */
typedef struct {
    bool train, init;
    bool score[SPLIT_COUNT];
    const char *tuning; /* of the run that this one continues, or NULL */
    /* For session_predict, or NULL; and the rows of its batches, or 0 for as many as in scoring. */
    const Prediction *prediction;
    int prediction_rows;
    const Generation *generation; /* for a Generator, or NULL */
    double batches;               /* as Job.batches */
} SessionNeeds;

/* Must not move once it is open. */
typedef struct {
    const Experiment *experiment;
    Backend *backend;
    const Prediction *prediction;
    Job job;
    Routine routines[ROUTINE_COUNT];
    SampleSet sets[SPLIT_COUNT + 1];
    int routine_index[ROUTINE_COUNT], set_index[SPLIT_COUNT]; /* in the job */
    int spaced_set; /* for scoring a text's train split: its windows that do not overlap. Or 0. */
    double init_seconds; /* spent initialising from the data, which counts as training */
} Session;

/* Fills in the job, and leaves the back end as it is. */
void session_describe(Session *session, const Experiment *experiment, Backend *backend,
                      SessionNeeds needs);
/* Does that, loads the back end, gives it the state, and runs the init graph if that is asked for.
 * Of several ranks the leader alone runs it, on the whole batch. */
bool session_open(Session *session, const Experiment *experiment, Backend *backend,
                  SessionNeeds needs, const float *values, Error *error);
/* The engine that runs the training step, and the launches that a batch takes. */
const char *session_engine(const Session *session);
int session_launches(const Session *session);

/* Optimizer steps `first` to `first + count - 1`, counted from 0. */
typedef struct {
    int64_t first, count;
    float lr_scale;
    double *sums; /* one for each meter, added to; or NULL */

    /* Set by session_train. */
    int64_t samples;
    double seconds; /* that they took without any wait for the device, if that is shared; else 0 */
    int64_t diverged; /* the number, from 1, of the step that was not finite; else 0 */
} Steps;

/* Fails with STATUS_DIVERGED at a step that is not finite. The state is then of no more use. */
bool session_train(Session *session, Steps *steps, Error *error);
/* Trains that many batches, and gives a batch's seconds in each of session_launches. The state is
 * then of no more use. */
bool session_profile(Session *session, int64_t batches, double *seconds, Error *error);

/* For one pass of the session's prediction over `samples`. */
Cursor session_prediction_cursor(const Session *session, int64_t samples);
/* Fills `values` with the live rows of one batch, from a split that is trained on or scored. */
bool session_predict(Session *session, SplitId split, Cursor cursor, uint64_t batch, float *values,
                     Error *error);

/* The rows of a batch for a graph that only infers, over at most `samples`. It depends only on the
 * model and the kind of device, so that results can be repeated. */
int inference_batch_size(const Graph *graph, Target target, int training_batch, int64_t samples);
Routine inference_routine(const Graph *graph, Target target, int training_batch, int64_t samples);
/* Says so, if the data of a back end that has been loaded streams. */
void note_streaming(const Backend *backend, EventSink sink);
