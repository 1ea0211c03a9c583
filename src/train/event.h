/* What a run has to say. The trainer prints nothing: it hands events to a sink, and whatever shows
 * or stores them (the terminal, --json, metrics.jsonl) starts from these. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *name;
    double value;
} Metric;

/* Means over the samples of a split, or of a stretch of training. */
typedef struct {
    const char *split;
    int64_t samples;
    VEC(Metric) metrics;
} Score;

typedef enum {
    EVENT_START,
    EVENT_TRAIN,
    EVENT_EVAL,
    EVENT_CHECKPOINT,
    EVENT_END,
    /* These are for a person who is watching, and have no JSON form. */
    EVENT_PROGRESS, /* a train event in the making, many times a second */
    EVENT_NOTE,
    EVENT_WARNING, /* a note that even a quiet run shows */
} EventKind;

typedef enum {
    STOP_NONE,
    STOP_EPOCHS,
    STOP_STEPS,
    STOP_TIME_LIMIT,
    STOP_EARLY,
    STOP_TARGET,
    STOP_SIGNAL,
    STOP_DIVERGED,
    STOP_PAUSE, /* at the step where a sweep compares its trials */
} StopReason;

typedef struct {
    const char *device, *description, *engine, *precision;
    int64_t parameters, trainable;
    int64_t total_steps; /* 0 if only the clock or a callback ends the run */
    int64_t steps_per_epoch;
    double time_limit; /* in seconds, or 0 */
    const char *out;
    const char *resumed_from; /* or NULL */
    bool finished;            /* no step is left, so the run is only scored */
} StartEvent;

typedef struct {
    Score score; /* since the train event before */
    double lr, samples_per_second;
} TrainEvent;

typedef struct {
    Score score;
    bool best;
} EvalEvent;

typedef VEC(Score) Scores;

typedef struct {
    StopReason reason;
    const char *out;
    Scores scores; /* of the last weights */
    const char *monitor, *monitored_split;
    double best;
    int64_t best_step; /* 0 if no evaluation was ever the best */
    /* Of the best weights, if the run stands for them; else empty. */
    Scores best_scores;
} EndEvent;

typedef struct {
    EventKind kind;
    int64_t step;   /* optimizer steps finished */
    int64_t epoch;  /* that the last of them belongs to, from 1 */
    double seconds; /* of training, over all resumes */
    union {
        StartEvent start;
        TrainEvent train;
        EvalEvent eval;
        const char *path;
        EndEvent end;
        const char *note;
    };
} Event;

/* Called on the training thread. The event lasts only as long as the call. */
typedef struct {
    void (*report)(void *context, const Event *event);
    void *context;
} EventSink;

PRINTF_LIKE(3, 4) void sink_say(EventSink sink, EventKind kind, const char *format, ...);
#define sink_note(sink, ...) sink_say(sink, EVENT_NOTE, __VA_ARGS__)
#define sink_warn(sink, ...) sink_say(sink, EVENT_WARNING, __VA_ARGS__)

/* Drops every event. */
EventSink sink_silent(void);

/* One line, without its newline; NULL for an event that has no JSON form. */
const char *event_json(Arena *arena, const Event *event);
/* The last of some lines of JSON, if that is an end event; else NULL. */
const Json *end_event_find(Arena *arena, const char *lines);

/* These take an end event that was read back, or NULL. */

/* The step of the best weights if the run stands for them, and otherwise 0. */
int64_t end_event_best_step(const Json *end);
/* The scores, by split, of the weights that the run stands for. */
const Json *end_event_scores(const Json *end);
bool end_event_is_pause(const Json *end);
