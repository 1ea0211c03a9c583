/* Running a sweep. This process only gives out tasks and ranks the results. Workers train the
 * trials (worker_set.h), so that nothing which a trial does can end the sweep. */
#pragma once

#include "sweep/options.h"

/* Checks every trial, trains them, and writes the summary and the winner. It fails at the end if
 * any trial has. Being stopped by a signal is no failure; `signal` is then its number, and
 * otherwise 0. Every rank calls it. */
bool sweep_run(Arena *arena, const SweepOptions *options, int *signal, Error *error);
