/* The ring and the memory budget, on a driver that is faked in host memory. They need no GPU. */
#include "budget.h"

#include "base/numbers.h"
#include "memory_map.h"
#include "support/programs.h"

#include <stdlib.h>
#include <string.h>

static CUresult fake_copy(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    if (stream)
        ++*(int *)stream;
    memcpy(device_pointer(to), from, bytes);
    return CUDA_SUCCESS;
}

static CUresult fake_host_alloc(void **memory, size_t bytes, __attribute__((unused)) unsigned flags)
{
    *memory = calloc(1, bytes);
    return CUDA_SUCCESS;
}

static CUresult fake_host_free(void *memory)
{
    free(memory);
    return CUDA_SUCCESS;
}

/* A stream is a count of the copies on it. */
static CUresult fake_stream_create(CUstream *stream, __attribute__((unused)) unsigned flags)
{
    int *copies = calloc(1, sizeof *copies);
    *stream = (CUstream)copies;
    return CUDA_SUCCESS;
}

static CUresult fake_stream_destroy(CUstream stream)
{
    return fake_host_free(stream);
}

#define UNUSED __attribute__((unused))
#define DO_NOTHING(name, ...)                                                                      \
    static CUresult name(__VA_ARGS__)                                                              \
    {                                                                                              \
        return CUDA_SUCCESS;                                                                       \
    }
DO_NOTHING(fake_event_create, UNUSED CUevent *event, UNUSED unsigned flags)
DO_NOTHING(fake_event_record, UNUSED CUevent event, UNUSED CUstream stream)
DO_NOTHING(fake_event_wait, UNUSED CUevent event)
DO_NOTHING(fake_stream_wait, UNUSED CUstream stream)
DO_NOTHING(fake_follow, UNUSED CUstream stream, UNUSED CUevent event, UNUSED unsigned flags)

static Gpu fake_gpu(void)
{
    return (Gpu){.cu = {.cuMemcpyHtoDAsync = fake_copy,
                        .cuMemHostAlloc = fake_host_alloc,
                        .cuMemFreeHost = fake_host_free,
                        .cuStreamCreate = fake_stream_create,
                        .cuStreamDestroy = fake_stream_destroy,
                        .cuStreamSynchronize = fake_stream_wait,
                        .cuStreamWaitEvent = fake_follow,
                        .cuEventCreate = fake_event_create,
                        .cuEventRecord = fake_event_record,
                        .cuEventSynchronize = fake_event_wait},
                 .target = {PRECISION_BF16, ENGINE_LIBRARY, 90, 132, .shared_bytes = 227 << 10}};
}

enum { COLUMNS = 2, WIDE_BYTES = 20001, MOST_ROWS = 16 };

static SampleSet random_set(Arena *arena, int64_t count)
{
    Column *columns = ARENA_ARRAY(arena, Column, COLUMNS);
    for (int i = 0; i < COLUMNS; i++) {
        int64_t row_bytes = i ? sizeof(float) : WIDE_BYTES;
        uint8_t *rows = ARENA_ARRAY(arena, uint8_t, count * row_bytes);
        for (int64_t k = 0; k < count * row_bytes; k++)
            rows[k] = (uint8_t)((uint64_t)(k * k + count) * 0x9e3779b97f4a7c15U >> 56);
        columns[i] = (Column){rows, .row_bytes = row_bytes};
    }
    return (SampleSet){count, columns, COLUMNS};
}

/* Finds each row as a kernel does. */
static void check_batch(const SampleSet *set, const Run *run, const Progress *progress,
                        const CUdeviceptr *columns, uint64_t number)
{
    Batch wanted = cursor_batch(&run->cursor, number);
    Batch found = progress_frame(progress, number).batch;
    CHECK_INT(found.live, wanted.live);
    for (uint32_t row = 0; row < wanted.live; row++) {
        size_t place = cursor_sample(&progress->cursor, &found, row);
        size_t sample = cursor_sample(&run->cursor, &wanted, row);
        for (int i = 0; i < COLUMNS; i++) {
            size_t bytes = (size_t)set->columns[i].row_bytes;
            CHECK(memcmp(device_pointer(columns[i] + place * bytes),
                         (const char *)set->columns[i].rows + sample * bytes, bytes) == 0);
        }
    }
}

/* The rows are checked after the release, since a device is still reading them then. Returns how
 * many copies the batches had to wait for. */
static int check_run(Feed *feed, const Run *run)
{
    Progress progress = {.cursor = run->cursor};
    CUdeviceptr columns[COLUMNS];
    feed_describe(feed, run, &progress, columns);
    const int none = 0;
    const int *copies = feed->stream ? (const int *)feed->stream : &none;
    int awaited = 0;
    Error error;
    for (uint64_t first = run->first, end = first + (uint64_t)run->count; first < end;) {
        int64_t count = (int64_t)(end - first);
        int before = *copies;
        CHECK_OK(feed_acquire(feed, run, first, &count, &error), error);
        awaited += *copies - before;
        CHECK_OK(feed_release(feed, run, first, &error), error);
        for (; count > 0; count--)
            check_batch(&feed->job->sets[run->set], run, &progress, columns, first++);
    }
    return awaited;
}

static void check_runs(Feed *feed)
{
    const Cursor train = {7, 103, 5, 21, 1, .shuffle = 1};
    const Cursor score = {7, 37, MOST_ROWS, 3, .accumulate = 1};
    const Cursor rank = {7, 103, 17, 7, 1, .shuffle = 1, .rank = 2, .ranks = 3};
    Cursor slower = train;
    slower.lr_scale = 0.1F;
    check_run(feed, &(Run){.cursor = train, .count = 4});
    /* What follows was fetched beforehand, across epochs and a change of rate. */
    CHECK_INT(check_run(feed, &(Run){.cursor = train, .first = 4, .count = 44}), 0);
    CHECK_INT(check_run(feed, &(Run){.cursor = slower, .first = 48, .count = 1}), 0);
    check_run(feed, &(Run){.set = 1, .cursor = score, .count = 3});
    check_run(feed, &(Run){.set = 0, .cursor = score, .count = 3});
    check_run(feed, &(Run){.cursor = train, .first = 1, .count = 2});
    check_run(feed, &(Run){.cursor = train, .first = 5000000011, .count = 9});
    check_run(feed, &(Run){.cursor = rank, .count = 15});
}

TEST(kernels_find_the_cursors_rows)
{
    static const struct {
        const char *why;
        int64_t budget; /* 0 for the least */
        bool streams;
    } cases[] = {
        {"all of it fits", 4 << 20, false},
        {"a slot holds one large batch", 0, true},
        {"a slot holds more than a small graph of batches", 2 << 20, true},
    };
    const SampleSet sets[] = {random_set(arena, 103), random_set(arena, 37)};
    const Job job = {.sets = sets, .set_count = COUNT_OF(sets)};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        Gpu gpu = fake_gpu();
        Feed feed = feed_new(&gpu, &job);
        int64_t budget = max64(cases[i].budget, feed_least_bytes(&feed, MOST_ROWS));
        feed_lay_out(&feed, MOST_ROWS, budget);
        CHECK(feed.bytes <= budget && (feed.slot_rows > 0) == cases[i].streams);
        Error error;
        CHECK_OK(feed_open(&feed, (CUdeviceptr)ARENA_ARRAY(arena, char, feed.bytes), &error),
                 error);
        check_runs(&feed);
        feed_close(&feed);
        arena_free(&gpu.arena);
    }
}

static bool fits(const Program *program, int batch_size, int64_t room, int64_t data_limit,
                 Error *error)
{
    Gpu gpu = fake_gpu();
    const Column column = {"never read", .row_bytes = 64 << 10};
    const SampleSet set = {1 << 30, &column, 1};
    const Routine routine = {.graph = program->train, .batch_size = batch_size};
    const Job job = {program->state, &routine, 1, &set, 1, .data_limit = data_limit};
    Feed feed = feed_new(&gpu, &job);
    Plan plan;
    CHECK_OK(plan_compile(&gpu.arena, program->train, gpu.target, batch_size, &plan, error),
             *error);
    bool ok = budget_check(&feed, memory_map(&gpu.arena, &plan, 1, 1).end, room, error);
    arena_free(&gpu.arena);
    return ok;
}

static long number_after(const Error *error, const char *words)
{
    CHECK_CONTAINS(error->message, words);
    return strtol(strstr(error->message, words) + strlen(words), NULL, 10);
}

TEST(the_advice_on_memory_works)
{
    const Field fields[] = {REAL_FIELD("x", 64, 64, 4), LABEL_FIELD("y", 10)};
    Program program = test_program(arena,
                                   "model: [{type: conv, filters: 64, kernel: 3, repeat: 2}, "
                                   "global_avg_pool, {type: dense, units: 10}]\n"
                                   "loss: cross_entropy\ntrain: {epochs: 1, batch_size: 4096}\n",
                                   FIELDS_OF(fields), 10000);
    const int64_t room = (int64_t)2 << 30;
    Error error;
    CHECK(!fits(&program, 4096, room, 0, &error));
    int batch_size = (int)number_after(&error, "; a batch size of ");
    CHECK_OK(fits(&program, batch_size, room, 0, &error), error);
    CHECK(!fits(&program, 4 * batch_size, room, 0, &error));

    CHECK(!fits(&program, batch_size, room, 1000, &error));
    int64_t limit = number_after(&error, "at least ") << 10;
    CHECK_OK(fits(&program, batch_size, room, limit, &error), error);
    CHECK(!fits(&program, batch_size, room, limit - 1024, &error));

    CHECK(!fits(&program, 4096, 1 << 20, 0, &error));
    CHECK_CONTAINS(error.message, "no batch size would fit");
}
