/* The data sets of a worker's trials, each loaded once for all the trials that use it. */
#pragma once

#include "data/dataset.h"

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
    bool (*load)(void *context, Arena *arena, Dataset *dataset, Error *error);
    void *context;
} DataOrder;

/* The data stays until `borrower` is freed. */
bool data_cache_borrow(DataCache *cache, const DataOrder *order, Arena *borrower, Dataset *dataset,
                       Error *error);
/* Frees the sets that nobody is using. */
void data_cache_empty(DataCache *cache);
