/* The data sets of a worker's trials, each loaded once for all the trials that use it. */
#pragma once

#include "train/experiment.h"

#include <pthread.h>

typedef struct CachedData CachedData;

/* Starts as {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER}. */
typedef struct {
    pthread_mutex_t listing, loading;
    CachedData *first; /* the one that was last borrowed */
} DataCache;

typedef struct {
    const char *key;    /* all that the data depends on, but for `fields` */
    const char *fields; /* from fields_to_json, if it must fit those; NULL if it is fitted afresh */
    int kept;           /* how many sets that nobody is using are worth keeping */
    /* Makes an experiment in `arena`, and loads its data. NULL if that fails. */
    const Experiment *(*load)(void *context, Arena *arena, Error *error);
    void *context;
} DataOrder;

/* Gives an experiment its dataset and that one's hash, which stay until its arena is freed. */
bool data_cache_borrow(DataCache *cache, const DataOrder *order, Experiment *borrower,
                       Error *error);
/* Frees the sets that nobody is using. */
void data_cache_empty(DataCache *cache);
