/* How a classifier does on one split, class by class. */
#pragma once

#include "train/session.h"

enum { CONFUSION_MOST_CLASSES = 1000, CONFUSION_MISTAKES = 24 };

typedef struct {
    int64_t actual, predicted, correct; /* samples */
} ClassCounts;

typedef struct {
    int64_t sample;
    int actual, predicted;
    double actual_probability, predicted_probability;
} Mistake;

typedef struct {
    const Classes *classes;
    ClassCounts *counts; /* for each class */
    /* [actual class, predicted class]; NULL past CONFUSION_MOST_CLASSES. */
    int64_t *matrix;
    /* Those that gave the actual class the least probability, worst first. */
    Mistake mistakes[CONFUSION_MISTAKES];
    int mistake_count;
} Confusion;

/* The first output that picks one class for each sample, or NULL. */
const Prediction *confusion_find_classifier(const Experiment *experiment);
/* Runs the session's prediction, which is such an output, over a split that it scores. */
bool confusion_measure(Session *session, Arena *arena, SplitId split, Confusion *confusion,
                       Error *error);

/* NaN for a class that was never predicted, and for one that never occurs. */
double class_precision(ClassCounts counts);
double class_recall(ClassCounts counts);
