/* What every stage of a load may use: its settings, memory, threads, and a way to speak to the
 * user. It holds no data. That goes from stage to stage as arguments; see stages.c. */
#pragma once

#include "base/threads.h"
#include "data/request.h"
#include "data/spec.h"

typedef struct {
    Names notes;
    Names problems; /* the first few */
    int64_t problem_count;
    bool met_damage;     /* the error is about one image file, and there may be more like it */
    VEC(Arena *) arenas; /* to free at the end */
} Journal;

typedef struct {
    Arena *arena;   /* for what the caller gets */
    Arena *scratch; /* for the rest */
    const DataSpec *spec;
    const DataRequest *request;
    bool predicts; /* the samples are for `predict`, which answers for every one of them */
    ThreadPool *pool;
    Journal *journal;
    Error *error;
} DataContext;

/* Close it whether or not the load worked. */
DataContext context_open(Arena *arena, const DataSpec *spec, const DataRequest *request,
                         Error *error);
void context_close(const DataContext *cx);
/* Has an arena freed at the end, with whatever it holds then. */
void context_own(const DataContext *cx, Arena *arena);

/* Adds a line to the notes, unless it is there already. */
PRINTF_LIKE(2, 3) void context_note(const DataContext *cx, const char *format, ...);
/* Fills the error with STATUS_INPUT, and is false. */
#define context_fail(cx, ...) error_set((cx)->error, STATUS_INPUT, __VA_ARGS__)

/* Records a fault in the data, so that the stage can go on and find the others. */
PRINTF_LIKE(2, 3) void context_problem(const DataContext *cx, const char *format, ...);
/* True if none was recorded. Otherwise they become the error, one on each line. */
bool context_check(const DataContext *cx);

bool names_contain(Names names, const char *name);
/* "a, b, c", with the middle of a long list left out. */
const char *names_text(Arena *arena, Names names);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
