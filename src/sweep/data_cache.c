#include "sweep/data_cache.h"

#include "base/storage.h"

#include <string.h>

struct CachedData {
    CachedData *next;
    Arena arena;
    const char *key, *fields;
    bool was_fitted; /* afresh, and not to given fields */
    Dataset dataset;
    const char *hash;
    int borrowers;
};

typedef struct {
    DataCache *cache;
    CachedData *data;
} Loan;

static void end_loan(void *record)
{
    Loan *loan = record;
    pthread_mutex_lock(&loan->cache->listing);
    loan->data->borrowers--;
    pthread_mutex_unlock(&loan->cache->listing);
}

static bool fills_order(const CachedData *data, const DataOrder *order)
{
    return strcmp(data->key, order->key) == 0 &&
           (order->fields ? strcmp(data->fields, order->fields) == 0 : data->was_fitted);
}

/* Moves it to the front, and counts a borrower. NULL if there is none. */
static CachedData *find(DataCache *cache, const DataOrder *order)
{
    pthread_mutex_lock(&cache->listing);
    CachedData **link = &cache->first;
    while (*link && !fills_order(*link, order))
        link = &(*link)->next;
    CachedData *data = *link;
    if (data) {
        *link = data->next;
        data->next = cache->first;
        cache->first = data;
        data->borrowers++;
    }
    pthread_mutex_unlock(&cache->listing);
    return data;
}

static double bytes_of(const Dataset *dataset)
{
    double bytes = 0;
    for (int i = 0; i < dataset->fields.count; i++)
        for (SplitId split = 0; split < SPLIT_COUNT; split++)
            bytes += (double)split_field_bytes(&dataset->splits[split], &dataset->fields.items[i]);
    return bytes;
}

/* Keeps the `kept` sets that were last in use, if each leaves room to load another of its size. */
static void evict(DataCache *cache, int kept)
{
    pthread_mutex_lock(&cache->listing);
    for (CachedData **link = &cache->first; *link;) {
        CachedData *data = *link;
        if (data->borrowers || (kept-- > 0 && storage_fits(2 * bytes_of(&data->dataset)))) {
            link = &data->next;
            continue;
        }
        *link = data->next;
        Arena arena = data->arena;
        arena_free(&arena);
    }
    pthread_mutex_unlock(&cache->listing);
}

static CachedData *load(DataCache *cache, const DataOrder *order, Error *error)
{
    evict(cache, order->kept - 1);
    Arena arena = {0};
    CachedData *data = ARENA_NEW(&arena, CachedData);
    *data = (CachedData){.arena = arena, .was_fitted = !order->fields, .borrowers = 1};
    const Experiment *loader = order->load(order->context, &data->arena, error);
    if (!loader) {
        arena = data->arena;
        arena_free(&arena);
        return NULL;
    }
    data->dataset = loader->dataset;
    data->hash = experiment_data_hash(loader);
    data->key = arena_string(&data->arena, order->key);
    data->fields = order->fields ? arena_string(&data->arena, order->fields)
                                 : fields_to_json(&data->arena, data->dataset.fields);
    pthread_mutex_lock(&cache->listing);
    data->next = cache->first;
    cache->first = data;
    pthread_mutex_unlock(&cache->listing);
    return data;
}

/* One set loads at a time: a load has threads of its own, and asks how much memory is free. */
bool data_cache_borrow(DataCache *cache, const DataOrder *order, Experiment *borrower, Error *error)
{
    CachedData *data = find(cache, order);
    if (!data) {
        pthread_mutex_lock(&cache->loading);
        data = find(cache, order);
        data = data ? data : load(cache, order, error);
        pthread_mutex_unlock(&cache->loading);
    }
    if (!data)
        return false;
    *(Loan *)arena_alloc_owner(borrower->config.arena, sizeof(Loan), end_loan) =
        (Loan){cache, data};
    borrower->dataset = data->dataset;
    borrower->data_hash = data->hash;
    return true;
}

void data_cache_empty(DataCache *cache)
{
    evict(cache, 0);
}
