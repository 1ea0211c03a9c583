/* What a sweep and its workers say to each other. Each message is a line of JSON. */
#pragma once

#include "base/file.h"
#include "base/json.h"

/* What a worker is started with. */
typedef struct {
    int place; /* among the workers of this machine, from 0; it decides the GPU */
    int cores;
} WorkerOptions;

typedef enum {
    TASK_CHECK,       /* whether a trial can be trained, and what it takes */
    TASK_FIRST_CHECK, /* the same, and with the notes on its data and model */
    TASK_TRAIN,       /* it, from wherever it has got to */
    TASK_OUT_OF_FOLD, /* write the predictions of some folds' runs */
} TaskKind;

typedef struct {
    TaskKind kind;
    int number;
    const char *folder; /* the trial's, or the sweep's; "" for a check of a config alone */
    Names words;        /* the trial's overrides, or the names of the runs */
    const char *data;   /* the hash that the trial's data had when it was checked; or NULL */
    const char *elder;  /* a folder, as elders.h describes; or NULL */
    double pause;       /* the share of its steps after which the trial waits; 0 for none */
    int at_once;        /* the tasks that will share the worker's cores */
} Task;

const char *task_to_line(Arena *arena, const Task *task);
Task task_from_json(Arena *arena, const Json *json);

/* What a check finds. */
typedef struct {
    const char *split, *metric; /* that the trial would be ranked by */
    const char *data;           /* the hash of its samples */
    bool maximize;
    bool unscored;    /* the data lacks that split */
    bool has_own_val; /* which its folds leave out */
    bool has_length;  /* its steps are known beforehand */
    int gpus;         /* that it may choose among; 0 on the CPU, or if it names one */
    int best_at_once; /* of such trials in one worker: for speed, */
    int most_at_once; /* and for memory */
} Demands;

typedef enum { REPLY_PROGRESS, REPLY_NOTE, REPLY_WARNING, REPLY_DONE, REPLY_DIED } ReplyKind;

typedef struct {
    ReplyKind kind;
    int number; /* of the task; but a worker's death is of all its tasks */
    int status; /* a Status; or of a worker, what a shell would give */
    double progress;
    const char *message; /* a note, a warning or an error; or the name of a file that was written */
    const char *end;     /* a trial's end event, or "" */
    Demands demands;
} Reply;

const char *reply_to_line(Arena *arena, const Reply *reply);
Reply reply_from_json(const Json *json);
