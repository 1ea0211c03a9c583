/* The `callbacks` section of a config, and the timetables that its intervals come to. */
#pragma once

#include "config/options.h"

typedef struct {
    const Tree *tree;
    IntervalList every;
    int split;       /* a SplitId, or EVALUATE_AUTO */
    int64_t samples; /* 0 for all */
} EvaluateOptions;

enum { EVALUATE_AUTO = 3 };

typedef struct {
    IntervalList every;
    int keep;
} CheckpointOptions;

typedef struct {
    IntervalList every;
} LogOptions;

typedef struct {
    const Tree *tree;
    int patience; /* 0 for none */
    double target;
} EarlyStopOptions;

typedef struct {
    const Tree *tree;
    int patience;
    double factor, min_lr;
} ReduceLrOptions;

enum { SAMPLE_USUAL_COUNT = 64 };

typedef struct {
    const Tree *tree;
    const char *output; /* NULL for the first */
    IntervalList every;
    int count;
    const char *prompt; /* this and the rest are for text */
    int tokens, top_k;
    double temperature;
} SampleOptions;

typedef struct {
    EvaluateOptions evaluate;
    CheckpointOptions checkpoint;
    LogOptions log;
    const EarlyStopOptions *early_stop; /* or NULL */
    const ReduceLrOptions *reduce_lr;   /* or NULL */
    const SampleOptions *sample;        /* or NULL */
} Callbacks;

extern const Schema callbacks_schema;

/* Reads the section from the top level of a config. */
bool callbacks_read(Config *config, const Tree *root, Callbacks *callbacks, Error *error);

/* Whether any of them is of steps or epochs, and not of time. */
bool intervals_count_steps(IntervalList every);

/* When a callback runs: at every multiple of some steps, and whenever a time has passed. */
typedef struct {
    VEC(int64_t) periods;
    double seconds;  /* INFINITY if it has no time interval */
    double last_run; /* on clock_seconds(); the caller keeps it current */
} Timetable;

Timetable timetable_new(Arena *arena, IntervalList every, int64_t steps_per_epoch);
/* The first step after this one that is on the timetable; INT64_MAX if none is. */
int64_t timetable_next(const Timetable *timetable, int64_t step);
bool timetable_has_step(const Timetable *timetable, int64_t step);
/* Whether the step is on the timetable, or its time has passed. */
bool timetable_is_due(const Timetable *timetable, int64_t step);
