/* The graphs that continue a text. Batch t of a run, which has one row, reads token t and picks
 * token t + 1. The prompt is a literal and the picked tokens are kept in the state, so a back end
 * runs many batches without a word from the host. */
#pragma once

#include "data/text/tokens.h"
#include "program/program.h"

enum { GENERATION_USUAL_TOKENS = 200, GENERATION_MAX_TOKENS = 1000000 };

typedef struct {
    const char *name;   /* which sets its state and its random numbers apart from another's */
    const char *output; /* that scores the next token; NULL to look for it */
    TokenIds prompt;    /* at least one token */
    int64_t tokens;     /* to pick */
    double temperature; /* 0 always picks the likeliest */
    int64_t top_k;      /* 0 for all */
} GenerationRequest;

typedef struct {
    const Field *field;
    int64_t prompt, tokens; /* the first is less than was given, if the model cannot see it all */
    /* `stepper` takes one token, and carries what it needs of the earlier ones: a key-value cache
     * or a recurrent state. It runs the first `stepped` batches. Past the model's window the
     * positions shift, so nothing can be carried, and `slider` reads the whole window afresh for
     * each token. It also serves a model that cannot take one step at a time. Either is NULL if it
     * has no batches. */
    const Graph *stepper, *slider;
    /* If not NULL, one run of it does the work of the stepper's batches before the first pick. */
    const Graph *prefill;
    int64_t stepped;
    /* The output of both has the last tokens that were picked, with token t at t % recent. A token
     * that is none of the field's classes means that the scores were not finite. */
    int64_t recent;
} Generation;

/* The field whose tokens the model foresees, or NULL after an error if there is none. */
const Field *generation_field(const Program *program, Error *error);
/* Adds transient slots to the program's state table. */
bool generation_build(const Program *program, GenerationRequest request, Generation *generation,
                      Error *error);
