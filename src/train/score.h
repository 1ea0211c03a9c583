/* The loss and metrics of a split. */
#pragma once

#include "train/session.h"

/* For a split that the session scores, how many samples that takes. Of a text's train split, they
 * are only the windows that do not overlap. */
int64_t session_scored_samples(const Session *session, SplitId split);
/* Scores the first `samples` of those. If a signal is caught it gives up, and the score has no
 * samples. */
bool session_score(Session *session, Arena *arena, SplitId split, int64_t samples, Score *score,
                   Error *error);
/* The means of a graph's meters, from their sums. */
Score score_from_sums(Arena *arena, const Graph *graph, SplitId split, const double *sums,
                      int64_t samples);
