#include "shared/share.h"

#include "base/numbers.h"
#include "base/table.h"

/* This many groups are kept with no members, since a later trial may well need the same kernels. */
enum { IDLE_GROUPS = 4 };

/* Either some data or a group. */
struct Lease {
    Lease *next;
    uint64_t key;
    int users;
    ReplicaGroup *group;
    CUdeviceptr data;
    CUresult (*free_data)(CUdeviceptr data);
};

struct CudaShare {
    Turns turns;
    pthread_mutex_t lock; /* guards the rest */
    Arena arena;
    VEC(Card *) cards;
    Lease *held;   /* the latest to be asked for comes first */
    Lease *unused; /* to be used again, since an arena frees nothing */
};

CudaShare *cuda_share_open(void)
{
    Arena arena = {0};
    CudaShare *share = ARENA_NEW(&arena, CudaShare);
    *share = (CudaShare){{.quiet = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP},
                         PTHREAD_MUTEX_INITIALIZER,
                         .arena = arena};
    unsigned half = (unsigned)ceil_div(threads_available(), 2);
    sem_init(&share->turns.builds, 0, half);
    sem_init(&share->turns.rounds, 0, half);
    return share;
}

void cuda_share_close(CudaShare *share)
{
    share_trim(share, 0);
    VEC_EACH (card, share->cards)
        gpu_close(&(*card)->gpu);
    Arena arena = share->arena;
    arena_free(&arena);
}

/* After a fault that ruins the context, every call to the driver fails, so any call shows it. */
bool cuda_share_check(CudaShare *share, Error *error)
{
    bool ok = true;
    pthread_mutex_lock(&share->lock);
    VEC_EACH (card, share->cards) {
        Gpu *gpu = &(*card)->gpu;
        ok = ok &&
             (!(*card)->is_open ||
              (gpu_enter(gpu, error) && GPU_TRY(gpu, error, cuStreamSynchronize, gpu->streams[0])));
    }
    pthread_mutex_unlock(&share->lock);
    return ok;
}

Card *share_card(CudaShare *share, int ordinal, Precision precision, Engine engine)
{
    pthread_mutex_lock(&share->lock);
    Card *card = NULL;
    VEC_EACH (known, share->cards)
        if ((*known)->ordinal == ordinal && (*known)->precision == precision &&
            (*known)->engine == engine)
            card = *known;
    if (!card) {
        card = ARENA_NEW(&share->arena, Card);
        *card = (Card){ordinal, precision, .engine = engine};
        card->is_open = gpu_open(&card->gpu, ordinal, precision, engine, &card->problem) &&
                        gpu_free_bytes(&card->gpu, &card->free_bytes, &card->problem);
        VEC_PUSH(&share->arena, share->cards, card);
    }
    pthread_mutex_unlock(&share->lock);
    return card;
}

pthread_rwlock_t *share_quiet(CudaShare *share)
{
    return &share->turns.quiet;
}

/* Finds or makes the lease, and counts a user. The caller has the lock. */
static Lease *hold(CudaShare *share, int ordinal, uint64_t key)
{
    key = hash_bytes(key, &ordinal, sizeof ordinal);
    Lease **link = &share->held;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link)
        link = &share->unused;
    Lease *lease = *link ? *link : ARENA_NEW(&share->arena, Lease);
    *link = lease->next;
    lease->next = share->held;
    lease->key = key;
    lease->users++;
    return share->held = lease;
}

/* Takes it out of the list of those that are held. The caller has the lock. */
static void retire(CudaShare *share, Lease **link)
{
    Lease *lease = *link;
    *link = lease->next;
    *lease = (Lease){.next = share->unused};
    share->unused = lease;
}

/* Data is known by its addresses on the host. Those cannot be reused for other data while a back
 * end has it, and the device's copy is freed when the last such back end closes. */
static uint64_t data_key(const Job *job)
{
    uint64_t key = 0;
    for (const SampleSet *set = job->sets; set < job->sets + job->set_count; set++) {
        for (int i = 0; i < set->column_count; i++) {
            const int64_t column[] = {i, set->count, set->columns[i].row_bytes,
                                      (int64_t)(intptr_t)set->columns[i].rows};
            key = hash_bytes(key, column, sizeof column);
        }
    }
    return key;
}

static bool upload(Lease *lease, Feed *feed, Error *error)
{
    CUdeviceptr data = 0;
    if (!GPU_TRY(feed->gpu, error, cuMemAlloc, &data, (size_t)max64(feed->bytes, 1)))
        return false;
    lease->free_data = feed->gpu->cu.cuMemFree;
    if (!feed_open(feed, data, error)) {
        lease->free_data(data);
        return false;
    }
    lease->data = data;
    return true;
}

bool share_data(CudaShare *share, int ordinal, Feed *feed, Lease **lease, Error *error)
{
    pthread_mutex_lock(&share->lock);
    *lease = hold(share, ordinal, data_key(feed->job));
    bool ok = (*lease)->data || upload(*lease, feed, error);
    feed->memory = (*lease)->data;
    pthread_mutex_unlock(&share->lock);
    return ok;
}

ReplicaGroup *share_group(CudaShare *share, int ordinal, uint64_t key, Lease **lease)
{
    pthread_mutex_lock(&share->lock);
    *lease = hold(share, ordinal, key);
    bool is_new = !(*lease)->group;
    if (is_new)
        (*lease)->group = group_new(&share->turns);
    pthread_mutex_unlock(&share->lock);
    if (is_new)
        share_trim(share, IDLE_GROUPS);
    return (*lease)->group;
}

void share_release(CudaShare *share, Lease *lease)
{
    if (!lease)
        return;
    pthread_mutex_lock(&share->lock);
    Lease before = *lease;
    bool is_freed = --lease->users == 0 && !lease->group;
    for (Lease **link = &share->held; is_freed && *link; link = &(*link)->next) {
        if (*link == lease) {
            retire(share, link);
            break;
        }
    }
    pthread_mutex_unlock(&share->lock);
    if (is_freed && before.data)
        before.free_data(before.data);
}

/* NULL if there are no more than `kept`. */
static ReplicaGroup *take_idle_group(CudaShare *share, int kept)
{
    pthread_mutex_lock(&share->lock);
    Lease **link = &share->held;
    while (*link && ((*link)->users || kept-- > 0))
        link = &(*link)->next;
    ReplicaGroup *group = *link ? (*link)->group : NULL;
    if (group)
        retire(share, link);
    pthread_mutex_unlock(&share->lock);
    return group;
}

void share_trim(CudaShare *share, int kept)
{
    for (ReplicaGroup *group = NULL; (group = take_idle_group(share, kept));)
        group_free(group);
}
