#include "sweep/capacity.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>
#include <unistd.h>

enum { FILES_OF_A_TRIAL = 5, OTHER_FILES = 128 };

/* The host holds the starting weights, the checkpoint that they came from, and a best and a last
 * that are waiting to be written or being written. */
enum { HOST_COPIES_OF_STATE = 6, HOST_BYTES_OF_A_TRIAL = 8 << 20 };

static uint64_t add_number(uint64_t hash, int64_t number)
{
    return hash_bytes(hash, &number, sizeof number);
}

/* Of all that the job's memory depends on, which leaves out the values of its constants. */
static uint64_t size_key(const Backend *backend, const Job *job)
{
    uint64_t key = hash_bytes((uint64_t)job->data_limit, backend->device, strlen(backend->device));
    key = add_number(add_number(key, backend->target.precision), backend->target.engine);
    for (const Routine *routine = job->routines; routine < job->routines + job->routine_count;
         routine++) {
        key = add_number(key, routine->batch_size);
        VEC_EACH (node, routine->graph->nodes)
            key = hash_bytes(add_number(key, node->op), node->shape.dim,
                             (size_t)node->shape.rank * sizeof *node->shape.dim);
    }
    for (const SampleSet *set = job->sets; set < job->sets + job->set_count; set++)
        for (int i = 0; i < set->column_count; i++)
            key = add_number(key, column_span(&set->columns[i], set->count));
    return key;
}

/* The CPU's back end knows its needs only once it has taken the memory. */
static bool measure(Backend *backend, const Job *job, Capacity *capacity, Error *error)
{
    int64_t available = memory_available();
    int64_t bytes =
        HOST_BYTES_OF_A_TRIAL + HOST_COPIES_OF_STATE * (int64_t)sizeof(float) * job->state->floats;
    *capacity = (Capacity){INT32_MAX, INT32_MAX};
    bool on_gpu = backend->target.architecture;
    if (on_gpu ? !cuda_shared_measure(backend, job, capacity, error)
               : !backend->ops->load(backend, job, error))
        return false;
    bytes += on_gpu ? 0 : backend->memory_bytes - backend->data_bytes;
    int64_t by_files = (sysconf(_SC_OPEN_MAX) - OTHER_FILES) / FILES_OF_A_TRIAL;
    capacity->most = (int)clamp64(min64(available / 2 / bytes, by_files), 1, capacity->most);
    return true;
}

bool capacity_measure(CapacityCache *cache, Device *device, const Job *job, Capacity *capacity,
                      Error *error)
{
    uint64_t key = size_key(device->backend, job);
    pthread_mutex_lock(&cache->lock);
    cache->sizes.arena = &cache->arena;
    int known = table_get(&cache->sizes, &key, sizeof key);
    bool ok = known != TABLE_ABSENT || measure(device->backend, job, capacity, error);
    device_close(device);
    if (known != TABLE_ABSENT) {
        *capacity = cache->known.items[known];
    } else if (ok) {
        table_intern(&cache->sizes, &key, sizeof key, cache->known.count);
        VEC_PUSH(&cache->arena, cache->known, *capacity);
    }
    pthread_mutex_unlock(&cache->lock);
    return ok;
}
