/* Which directory a run gets, by --out, --resume and --overwrite. */
#pragma once

#include "train/run_dir.h"

typedef struct {
    const char *out; /* NULL until it is known */
    bool resume, overwrite;
    const char *resume_from; /* a checkpoint or a run directory; or NULL */
    RunDir dir;
} Claim;

/* Sets `out` if `resume_from` names a run to go on in place, and then does claim_out. It comes
 * first, so that a refusal need not wait for the data. Of several ranks, only the leader calls it.
 */
bool claim_named(Claim *claim, Arena *arena, Error *error);
/* Refuses an `out` whose contents the options do not allow to be replaced or continued. Locks it if
 * it holds a run. Any other is left alone until training starts. */
bool claim_out(Claim *claim, Arena *arena, Error *error);
/* Makes and locks the directory, or a new runs/`name`. --overwrite empties it, unless that
 * would delete one of the `inputs`. */
bool claim_directory(Claim *claim, Arena *arena, const char *name, Names inputs, Error *error);
