/* One row of what `predict` has computed, in the user's terms. */
#pragma once

#include "data/dataset.h"
#include "program/program.h"

/* A classifier of more classes gives only the probability of the likeliest. */
enum { ANSWER_MOST_CLASSES = 128 };

/* What is known of the answers before any is computed. */
typedef struct {
    Prediction prediction;
    int64_t inputs, draws;      /* row r is draw r % draws of input r / draws */
    const char *const *sources; /* each input's file; or NULL */
    const int64_t *positions;   /* each input's place in its file, if some were dropped; or NULL */
    const char *id_name;        /* of the inputs' id column; or NULL */
    const char *const *ids;
    Forecasts forecasts;
    bool are_of_best; /* the weights are those of a best.safetensors */
    const int *folds; /* that each input was held out in; or NULL */

    /* Set by answers_describe. */
    const Classes *classes; /* NULL unless the output picks a class */
    bool is_forecast;       /* the output is the next steps of a time series */
    bool is_multi_label;    /* each element answers a question of its own, yes or no */
    int mask_classes;  /* if the output scores a class for each pixel, how many there are; else 0 */
    int probabilities; /* for how many classes or labels an answer has one: all, or none */
    bool ids_are_numbers; /* that JSON holds exactly, and spells as they were written */
    bool needs_doubles;   /* the target's values are too close together for floats */
} Answers;

/* `chances` are the fields that the loss takes for probabilities. */
void answers_describe(Answers *answers, Names chances);
/* The class or label that a probability is of. */
const char *answers_class_name(Arena *arena, const Answers *answers, int class);

typedef struct {
    int64_t index, draw;
    const char *source, *id;  /* each may be NULL */
    const char *series;       /* of a window, if there are several */
    bool is_beyond;           /* it forecasts what follows the last row of its series */
    const char *const *times; /* then of each step; NULL if they are not known */
    const float *values;      /* as the network gives them */
    bool is_finite;           /* if not, no class is picked, and the probability is NaN */
    int likeliest;
    double probability;
} Answer;

/* `values` are those of that row. */
Answer answer_of(const Answers *answers, int64_t row, const float *values);
/* One element of the output, in its target's own units. */
double answer_value(const Answers *answers, const Answer *answer, int64_t element);
/* Empty if the answer is not finite. */
NumberText answer_probability_text(const Answers *answers, const Answer *answer, int class);
/* For a mask: the likeliest class of one pixel. */
int answer_pixel_class(const Answers *answers, const Answer *answer, int64_t pixel);
