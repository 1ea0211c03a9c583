/* Writing text with a model, a few tokens at a time. */
#pragma once

#include "backend/backend.h"
#include "program/generation.h"

enum { GENERATOR_ROUTINES = 3 };

/* Tokenizes the prompt, and builds the graphs. With no prompt, the model starts as after a newline.
 */
bool generator_build(Arena *arena, const Program *program, const char *prompt,
                     GenerationRequest request, Generation *generation, Error *error);
/* Fills in the routines that a job needs for it, in their order, and returns how many they are. */
int generator_routines(const Generation *generation, Routine *routines);

/* Starts with the first four members. */
typedef struct {
    const Generation *generation;
    Backend *backend;
    int first_routine; /* of those, in the back end's job. Its first set is used, but not read. */
    uint64_t seed;

    int64_t batches; /* that have run */
    int64_t picked;  /* tokens that have been given out */
    int64_t pace;    /* how many tokens to pick before the host next looks */
    bool ended;
} Generator;

/* Appends the next few tokens, about a twentieth of a second's worth. They may end within a
 * character. Fails with STATUS_DIVERGED if the model's scores are not finite. */
bool generator_next(Generator *generator, Text *text, Error *error);
