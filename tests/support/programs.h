/* Programs from YAML text, over fields that are described and not loaded. */
#pragma once

#include "program/program.h"
#include "support/trial.h"

/* A field of floats of that shape, and one that holds an index of so many classes. */
#define REAL_FIELD(field_name, ...)                                                                \
    {                                                                                              \
        .name = (field_name), .rank = sizeof((int[]){__VA_ARGS__}) / sizeof(int),                  \
        .dim = {__VA_ARGS__}, .scale = 1                                                           \
    }
#define LABEL_FIELD(field_name, classes_count)                                                     \
    {                                                                                              \
        .name = (field_name), .bytes = true, .classes.count = (classes_count), .scale = 1          \
    }
#define FIELDS_OF(array) ((Fields){array, COUNT_OF(array)})

/* The config is called test.yaml, and the train split has `samples` samples. */
bool try_program(Arena *arena, const char *yaml, Fields fields, int samples, Program *program,
                 Error *error);
/* The same, but a failure ends the test. Every graph is verified. */
Program test_program(Arena *arena, const char *yaml, Fields fields, int samples);
/* With the train graph of a data-parallel job. */
Program test_program_for_ranks(Arena *arena, const char *yaml, Fields fields, int samples);
/* Over fields that have their rows. */
Program test_program_of_data(Arena *arena, const char *yaml, const Dataset *dataset);
Prediction test_prediction(const Program *program, const char *name);

/* One epoch of one of the program's graphs, from its initial state, on random data in every field.
 */
Trial program_trial(Arena *arena, const Program *program, const Graph *graph);
/* Takes `trial->state` through the trial's batches in the oracle, and returns the last of them. */
Oracle trial_advance(Arena *arena, Trial *trial);
/* The values of an output in the trial's first batch, row after row. */
const double *trial_output(Arena *arena, Trial trial, const Program *program, const char *name);
/* The means of the graph's meters over all of the trial's batches, in the oracle. */
const double *trial_means(Arena *arena, Trial trial);
/* A tensor's place in the trial's state. */
float *trial_tensor(const Trial *trial, const char *name);
/* The training of those layers, which end in a comma, and of a head for three classes, by SGD. */
Trial classifier_trial(Arena *arena, const char *layers, Field x, int batch_size, int samples);
