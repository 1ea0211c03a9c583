#include "shared/share.h"

#include "base/numbers.h"
#include "base/table.h"

/* A team is worth keeping for the next round of a search, or the next trial of its kind. */
enum { IDLE_TEAMS = 4 };

/* Either some data or a team. */
struct Holding {
    Holding *next;
    uint64_t key;
    int users;
    Team *team;
    CUdeviceptr data;
    CUresult (*free_data)(CUdeviceptr data);
};

struct CudaShare {
    Turns turns;
    pthread_mutex_t lock; /* guards the rest */
    Arena arena;
    VEC(Card *) cards;
    Holding *held; /* the latest to be asked for comes first */
    Holding *unused;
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

/* After such a fault every call fails with it. */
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

/* Finds or makes the holding, and counts a user. The caller has the lock. */
static Holding *hold(CudaShare *share, int ordinal, uint64_t key)
{
    key = hash_bytes(key, &ordinal, sizeof ordinal);
    Holding **link = &share->held;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link)
        link = &share->unused;
    Holding *holding = *link ? *link : ARENA_NEW(&share->arena, Holding);
    *link = holding->next;
    holding->next = share->held;
    holding->key = key;
    holding->users++;
    return share->held = holding;
}

/* Takes it out of the list of those that are held. The caller has the lock. */
static void retire(CudaShare *share, Holding **link)
{
    Holding *holding = *link;
    *link = holding->next;
    *holding = (Holding){.next = share->unused};
    share->unused = holding;
}

/* The host's addresses say which data it is. They cannot come to mean any other while a back end
 * uses them, and the device's copy is freed with the last of those. */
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

static bool upload(Holding *holding, Feed *feed, Error *error)
{
    CUdeviceptr data = 0;
    if (!GPU_TRY(feed->gpu, error, cuMemAlloc, &data, (size_t)max64(feed->bytes, 1)))
        return false;
    holding->free_data = feed->gpu->cu.cuMemFree;
    if (!feed_open(feed, data, error)) {
        holding->free_data(data);
        return false;
    }
    holding->data = data;
    return true;
}

bool share_data(CudaShare *share, int ordinal, Feed *feed, Holding **holding, Error *error)
{
    pthread_mutex_lock(&share->lock);
    *holding = hold(share, ordinal, data_key(feed->job));
    bool ok = (*holding)->data || upload(*holding, feed, error);
    feed->memory = (*holding)->data;
    pthread_mutex_unlock(&share->lock);
    return ok;
}

Team *share_team(CudaShare *share, int ordinal, uint64_t key, Holding **holding)
{
    pthread_mutex_lock(&share->lock);
    *holding = hold(share, ordinal, key);
    bool is_new = !(*holding)->team;
    if (is_new)
        (*holding)->team = team_new(&share->turns);
    pthread_mutex_unlock(&share->lock);
    if (is_new)
        share_trim(share, IDLE_TEAMS);
    return (*holding)->team;
}

void share_release(CudaShare *share, Holding *holding)
{
    if (!holding)
        return;
    pthread_mutex_lock(&share->lock);
    Holding before = *holding;
    bool is_freed = --holding->users == 0 && !holding->team;
    for (Holding **link = &share->held; is_freed && *link; link = &(*link)->next) {
        if (*link == holding) {
            retire(share, link);
            break;
        }
    }
    pthread_mutex_unlock(&share->lock);
    if (is_freed && before.data)
        before.free_data(before.data);
}

/* NULL if there are no more than `kept`. */
static Team *take_idle_team(CudaShare *share, int kept)
{
    pthread_mutex_lock(&share->lock);
    Holding **link = &share->held;
    while (*link && ((*link)->users || kept-- > 0))
        link = &(*link)->next;
    Team *team = *link ? (*link)->team : NULL;
    if (team)
        retire(share, link);
    pthread_mutex_unlock(&share->lock);
    return team;
}

void share_trim(CudaShare *share, int kept)
{
    for (Team *team = NULL; (team = take_idle_team(share, kept));)
        team_free(team);
}
