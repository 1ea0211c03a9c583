/* Scoring the weights that a run which stopped early stands for. */
#pragma once

#include "train/session.h"

/* Puts the best checkpoint of `folder` on the back end, and scores every split that the run scores.
 * There are no scores if a signal is caught, or if that checkpoint is gone. */
bool final_scores_of_best(Session *session, Arena *arena, const char *folder,
                          const Standing *standing, Scores *scores, Error *error);
