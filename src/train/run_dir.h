/* A run directory: which one a run gets, its lock, and the names of the files in it. */
#pragma once

#include "train/run_mark.h"

#define RUN_METRICS "metrics.jsonl"
#define RUN_LAST "last.safetensors"
#define RUN_BEST "best.safetensors"
#define RUN_REPORT "report.html"
#define RUN_BOARD "events.out.tfevents.nntrain"

/* Starts as {0}, and is locked from the call that gives it a path until run_dir_close. */
typedef struct {
    const char *path;
    bool locked;
    int lock;
} RunDir;

/* What is at a path. */
typedef enum {
    RUN_DIR_EMPTY,   /* nothing, or an empty folder */
    RUN_DIR_SHARED,  /* files whose names a run does not use */
    RUN_DIR_FOREIGN, /* files of a run's names that are not a run's: someone's own config.yaml */
    RUN_DIR_SWEEP,
    RUN_DIR_RUN,
} RunDirKind;

bool run_dir_kind(const char *path, RunDirKind *kind, Error *error);

/* Makes the folder if need be and locks it. Fails at once if another process has the lock. */
bool run_dir_open(RunDir *dir, const char *path, Error *error);
/* The same for the first of runs/NAME, runs/NAME-2 and so on that does not exist. */
bool run_dir_open_new(Arena *arena, RunDir *dir, const char *name, Error *error);
void run_dir_close(RunDir *dir);
bool run_dir_is_locked(const char *path);

typedef VEC(RunMark) RunMarks;

/* The marks of runs/NAME, runs/NAME-2 and so on, the one last written first. */
bool run_dir_list_marks(Arena *arena, const char *name, RunMarks *marks, Error *error);

/* Deletes the run's own files, unless one of them is among `inputs`. Follows no links. */
bool run_dir_clear(const RunDir *dir, Names inputs, Error *error);
/* Deletes the temporaries that a killed process left. */
bool run_dir_tidy(const RunDir *dir, Error *error);

typedef VEC(int64_t) StepList;
typedef enum { SAMPLE_PICTURE, SAMPLE_TEXT } SampleKind;

const char *run_dir_step_path(Arena *arena, const char *path, int64_t step);
/* The N of every step-N.safetensors, newest first. */
bool run_dir_steps(Arena *arena, const char *path, StepList *steps, Error *error);
/* The same two for sample-N.png or sample-N.txt. */
const char *run_dir_sample_path(Arena *arena, const char *path, SampleKind kind, int64_t step);
bool run_dir_samples(Arena *arena, const char *path, SampleKind kind, StepList *steps,
                     Error *error);
/* Renames one of the run's files, as best.safetensors to old-best-N.safetensors, with an N above
 * any that is there. */
bool run_dir_set_aside(Arena *arena, const char *path, const char *file, const char **renamed,
                       Error *error);
/* Whether a file is a page that `report` wrote. */
bool run_dir_is_report(const char *path);
/* Reads a whole file. If there is no regular file there, the bytes are NULL. */
bool run_file_read(Arena *arena, const char *path, Bytes *bytes, Error *error);
/* The same as text, which is empty if the file cannot be read. */
const char *run_file_text(Arena *arena, const char *path);
/* Removes a name from its folder. That it was absent is no failure. */
bool run_file_remove(const char *path, Error *error);
