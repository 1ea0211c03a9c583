/* A program is what a config means: pure graphs over one state table. */
#pragma once

#include "data/dataset.h"
#include "ir/cursor.h"
#include "ir/graph.h"
#include "model/comparison.h"
#include "model/summary.h"
#include "program/monitor.h"
#include "program/spec.h"

/* Generated data has no end, so this many optimizer steps count as an epoch. */
enum { GENERATED_EPOCH_STEPS = 100 };

typedef struct {
    StateTable *state;

    /* Their meters are "loss", then its named terms or phases, then the metrics. Each is a sum over
     * the batch's live rows, which meters_average (program/objective.h) turns into a mean. */
    const Graph *train, *eval;
    /* The metrics of a whole split, which have no meters. The eval graph's outputs are for these. A
     * split's score has both kinds of value, with the metrics in the config's order. */
    Comparisons comparisons;
    /* Data-dependent initialisation, or NULL. Run it on training batch 0 before the first step of a
     * new run. It leaves alone what came initialised from `weights`. */
    const Graph *init;

    /* Column i of a graph is field i. These are the data's, or describe the generated ones. */
    Fields fields;
    bool generated; /* the train, eval and init graphs then read no columns */

    /* For the train and init graphs, with an lr_scale of 1. For generated data `samples` is an
     * epoch's worth; the eval graph has streams of its own, so its batches from 0 on are `val`. */
    Cursor cursor;
    int64_t steps_per_epoch;
    int64_t total_steps; /* INT64_MAX if only a time limit ends the run */
    bool ends_by_steps;  /* train.steps, and not train.epochs, set that total */

    Monitor monitor;

    LayerRows layers;
    int64_t parameters, trainable; /* elements of SLOT_PARAMETER slots; those that are updated */
    /* What `predict` can give: the keys of `outputs`, then "output" if there is a `model`. The
     * first is the default. A layer of `model` may also be asked for by name. */
    Names outputs;
    const Error *objection; /* why a new run should not start, or NULL */
    Names notes;            /* for the user, on parts of the config that have no effect */

    ProgramSource *source;
} Program;

/* Sets the config's `classes`, reads the model, losses and optimizers, and builds the graphs, all
 * in the config's arena. `spec` and `data` must outlive the program. The data set needs only its
 * fields where nothing will be trained. */
bool program_build(const Spec *spec, const DataSpec *data, const Dataset *dataset, Program *program,
                   Error *error);

/* Completes the flat array of a new run. Call it after slot_initialize and after loading
 * `weights`, and before the init graph: with `ema` it starts the raw weights off as the plain ones.
 */
void program_start_state(const Program *program, float *values);

/* A program that only predicts does not read LoRA's factors. Call this once its flat array is
 * filled, to add them to their matrices. It does nothing for any other program. */
void program_merge_adapters(const Program *program, float *values);
/* Whether that tensor is frozen, and has no factors of LoRA to learn in its place. */
bool program_never_changes(const Program *program, const char *name);

/* The rate of the update that follows `step` finished ones, before Cursor.lr_scale. With phases,
 * the first's. */
double program_learning_rate(const Program *program, int64_t step);
/* Whether that update would have the same rates, in every group and phase, if the run had the
 * length of the other. */
bool program_rates_agree(const Program *program, const Program *other, int64_t step);

/* For an alternating flip, the train and init graphs read one more column, after the fields': a 0
 * or a 1 for each training sample, which says in which epochs it is mirrored. NULL if they don't.
 */
const uint8_t *program_coins(const Program *program, int64_t samples);

typedef struct {
    const Graph *graph; /* with one output and no other effect */
    const char *name;
    Shape shape;
    const bool *reads; /* for each of the program's fields, whether the graph reads its column */
    bool random;       /* it draws noise, so that another draw gives another result */
    bool is_index;     /* it holds classes by their numbers, as argmax gives them */

    const Field *target; /* that a loss or metric compares it with, or NULL */
    /* The categorical field whose classes the last axis scores, or NULL. The graph gives what the
     * network gives: probabilities if this flag is set, else logits or log-probabilities. */
    const Field *classes_of;
    bool probabilities;
    /* If it is known to hold logits, how many consecutive ones go through one softmax, or 1 if each
     * goes through a sigmoid. Else 0. */
    int64_t logits_at_once;
    /* With which field_restore puts it in the data's own units; or NULL. */
    const Field *units_of;
    const char *caveat; /* for the user, if it may have units that could not be found; else NULL */
} Prediction;

/* The graph of one output; `name` is NULL for the default. Generated fields are read from columns
 * of floats like any others, unless `generate` asks that they be drawn as in evaluation. The state
 * table does not grow. */
bool program_predict(const Program *program, const char *name, bool generate,
                     Prediction *prediction, Error *error);

/* Whether the output has one score for each class, or of two classes one for the second. */
bool prediction_picks_class(const Prediction *prediction);
/* For one sample's scores from such an output: the likeliest class (of tied ones the first, as in
 * `accuracy`), and the probability of any class. */
int prediction_class(const Prediction *prediction, const float *scores);
double prediction_probability(const Prediction *prediction, const float *scores, int class);
