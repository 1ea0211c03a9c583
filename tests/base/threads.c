#include "base/threads.h"

#include "base/cgroup.h"
#include "base/numbers.h"
#include "support/test.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_THREADS = 9, MOST_ITEMS = 40 };

typedef struct {
    int visits[MOST_ITEMS];
    _Atomic int inside[MOST_THREADS];
} Tally;

static void visit(void *context, int64_t item, int worker)
{
    Tally *tally = context;
    CHECK_INT(tally->inside[worker]++, 0);
    tally->visits[item]++;
    tally->inside[worker]--;
}

TEST(a_pool_does_each_item_once)
{
    static const int thread_counts[] = {1, 2, MOST_THREADS};
    for (int i = 0; i < COUNT_OF(thread_counts); i++) {
        ThreadPool *pool = pool_open(thread_counts[i]);
        CHECK_INT(pool_size(pool), thread_counts[i]);
        for (int call = 0; call < 3000; call++) {
            Tally tally = {0};
            pool_for(pool, call % MOST_ITEMS, visit, &tally);
            for (int item = 0; item < MOST_ITEMS; item++)
                CHECK_INT(tally.visits[item], item < call % MOST_ITEMS);
        }
        pool_close(pool);
    }
}

static bool signals_are_blocked(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGTERM) && sigismember(&mask, SIGINT);
}

/* Returns only when three threads are in it at once. */
static void meet(void *context, __attribute__((unused)) int64_t item, int worker)
{
    _Atomic int *arrived = context;
    CHECK_INT(signals_are_blocked(), worker != 0);
    (*arrived)++;
    while (*arrived < 3)
        usleep(100);
}

TEST(sleeping_workers_wake_and_leave_signals_to_the_caller)
{
    ThreadPool *pool = pool_open(3);
    for (int call = 0; call < 3; call++) {
        usleep(2000);
        _Atomic int arrived = 0;
        pool_for(pool, 3, meet, (void *)&arrived);
    }
    pool_close(pool);
}

static void await_two(void *context)
{
    _Atomic int *stage = context;
    CHECK(signals_are_blocked());
    while (*stage < 2)
        usleep(100);
    (*stage)++;
}

TEST(a_background_task_runs_beside_its_caller)
{
    Background task = {0};
    background_wait(&task);
    _Atomic int stage = 1;
    background_start(&task, await_two, (void *)&stage);
    CHECK(background_busy(&task));
    stage = 2;
    background_start(&task, await_two, (void *)&stage);
    background_wait(&task);
    CHECK(!background_busy(&task));
    CHECK_INT(stage, 4);
}

TEST(the_affinity_mask_limits_the_cores)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    CHECK_INT(sched_setaffinity(0, sizeof mask, &mask), 0);
    CHECK_INT(threads_available(), 1);
}

static void put_file(Arena *arena, const char *root, const char *name, const char *text)
{
    const char *path = arena_format(arena, "%s/%s", root, name);
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_substring(arena, path, (size_t)(slash - path)), 0700);
    test_file(arena, path + strlen(test_folder()) + 1, text, strlen(text));
}

TEST(cgroups_limit_cores_and_memory)
{
    static const struct {
        const char *why, *membership;
        const char *files[3][2];
        int64_t cores, memory_bytes;
    } cases[] = {
        {"no limits",
         "0::/\n",
         {{"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}},
         INT64_MAX,
         INT64_MAX},
        {"a container's part of a core", "0::/\n", {{"cpu.max", "250000 100000\n"}}, 3, INT64_MAX},
        {"a job's limits bind its steps",
         "0::/job/step\n",
         {{"job/cpu.max", "200000 100000\n"},
          {"job/step/cpu.max", "800000 100000\n"},
          {"job/memory.max", "4096\n"}},
         2,
         4096},
        {"version 1, which a container sees from its own root",
         "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n",
         {{"cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
          {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
          {"memory/memory.limit_in_bytes", "8192\n"}},
         1,
         8192},
        {"a line that makes no sense", "nonsense\n", {{"cpu.max", "1 1\n"}}, INT64_MAX, INT64_MAX},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        const char *root = arena_format(arena, "%s/%d", test_folder(), i);
        put_file(arena, root, "proc/self/cgroup", cases[i].membership);
        for (int k = 0; k < 3 && cases[i].files[k][0]; k++)
            put_file(arena, root, arena_format(arena, "sys/fs/cgroup/%s", cases[i].files[k][0]),
                     cases[i].files[k][1]);
        CHECK_INT(cgroup_limits(root).cores, cases[i].cores);
        CHECK_INT(cgroup_limits(root).memory_bytes, cases[i].memory_bytes);
    }
}
