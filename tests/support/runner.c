/* run-tests [WORD ...] runs the tests whose names hold any of the words, or all of them: the C
 * tests linked in, and every `test_*` function of the scripts in tests/cli. The environment may
 * set:
 *
 *   TEST_JOBS   how many run at once
 *   TEST_UNDER  a command, such as a memory checker, that starts each test
 *   TEST_CACHE  a folder for compiled kernels that outlasts the run */
#include "backend/backend.h"
#include "base/text.h"
#include "support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIME_LIMIT_SECONDS = 900 };

/* A test that takes this much processor time is listed again at the end. */
static const double COSTLY_SECONDS = 3;

typedef struct {
    const char *name, *file, *function;
    void (*body)(Arena *arena); /* NULL for a shell function */
    const char *folder;
    pid_t process;
    double seconds; /* of the processor, with its children's */
} Test;

typedef struct {
    int passed, failed, skipped;
} Tally;

/* Runs one test in this very process, in the folder that another runner has made for it. */
static const char only_flag[] = "--only";

static Arena memory;
static VEC(Test) tests;

void test_register(const char *file, const char *name, void (*body)(Arena *arena))
{
    const char *stem = file + strlen("tests/");
    const char *full = arena_format(&memory, "%.*s:%s", (int)strcspn(stem, "."), stem, name);
    VEC_PUSH(&memory, tests, (Test){.name = full, .file = file, .function = name, .body = body});
}

static void register_scripts(void)
{
    glob_t found;
    if (glob("tests/cli/*.sh", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = arena_string(&memory, found.gl_pathv[i]);
        FILE *script = fopen(path, "r");
        CHECK(script);
        for (char line[512]; fgets(line, sizeof line, script);)
            if (strncmp(line, "test_", strlen("test_")) == 0 && strstr(line, "()"))
                test_register(path, arena_substring(&memory, line, strcspn(line, "( ")), NULL);
        fclose(script);
    }
    globfree(&found);
}

_Noreturn static void run(const Test *test)
{
    alarm(TIME_LIMIT_SECONDS);
    if (!test->body) {
        execlp("bash", "bash", "tests/support/shell.sh", test->file, test->function, NULL);
        FAIL("cannot run bash");
    }
    Arena arena = {0};
    test->body(&arena);
    arena_free(&arena);
    exit(EXIT_SUCCESS);
}

_Noreturn static void run_in_child(const Test *test)
{
    const char *work = arena_format(&memory, "%s/work", test->folder);
    int log = creat(arena_format(&memory, "%s/log", test->folder), 0600);
    CHECK(log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0);
    CHECK(freopen("/dev/null", "r", stdin) && mkdir(work, 0700) == 0);
    setenv("TEST_FOLDER", work, 1);
    setpgid(0, 0);
    signal(SIGHUP, SIG_DFL); /* which nohup would leave ignored in every program under test */
    if (!getenv("TEST_UNDER"))
        run(test);
    execlp("sh", "sh", "-c", "exec $TEST_UNDER \"$@\"", "sh", program_invocation_name, only_flag,
           test->name, NULL);
    FAIL("cannot run sh");
}

static void start(Test *test, const char *root)
{
    test->folder = arena_format(&memory, "%s/%d", root, (int)(test - tests.items));
    CHECK(mkdir(test->folder, 0700) == 0);
    fflush(stdout);
    test->process = fork();
    CHECK(test->process >= 0);
    if (test->process == 0)
        run_in_child(test);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *where)
{
    (void)info, (void)kind, (void)where;
    remove(path);
    return 0;
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void print_log(const Test *test)
{
    FILE *log = fopen(arena_format(&memory, "%s/log", test->folder), "r");
    CHECK(log);
    for (char line[4096]; fgets(line, sizeof line, log);)
        printf("    %s", line);
    fclose(log);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void finish_one(Tally *tally)
{
    int status = 0;
    struct rusage usage;
    pid_t process = wait3(&status, 0, &usage);
    kill(-process, SIGKILL); /* whatever the test left running */
    VEC_EACH (test, tests) {
        if (test->process != process)
            continue;
        test->process = 0;
        test->seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
        bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == TEST_SKIPPED;
        ++*(status == 0 ? &tally->passed : skipped ? &tally->skipped : &tally->failed);
        printf("%-7s %s\n", status == 0 ? "ok" : skipped ? "skipped" : "FAILED", test->name);
        if (WIFSIGNALED(status))
            printf("    %s\n", strsignal(WTERMSIG(status)));
        if (status != 0)
            print_log(test);
        remove_tree(test->folder);
    }
}

static int costlier_first(const void *left, const void *right)
{
    const Test *a = left;
    const Test *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void print_costs(void)
{
    qsort(tests.items, (size_t)tests.count, sizeof(Test), costlier_first);
    double total = 0;
    VEC_EACH (test, tests) {
        total += test->seconds;
        if (test->seconds >= COSTLY_SECONDS)
            printf("%5.0f s  %s\n", test->seconds, test->name);
    }
    printf("%5.0f s  of processor time in all\n", total);
}

static bool is_chosen(const Test *test, char **words)
{
    for (char **word = words; *word; word++)
        if (strstr(test->name, *word))
            return true;
    return !*words;
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], CUDA_COMPILE_FLAG) == 0)
        _exit(cuda_compile_input(argv + 2) ? 0 : STATUS_SYSTEM);
    register_scripts();
    VEC_EACH (test, tests)
        if (argc == 3 && strcmp(argv[1], only_flag) == 0 && strcmp(argv[2], test->name) == 0)
            run(test);
    const char *setting = getenv("TEST_JOBS");
    long jobs = setting ? strtol(setting, NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN);
    const char *temporary = getenv("TMPDIR");
    char *root = arena_format(&memory, "%s/nntrain-tests-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(jobs > 0 && mkdtemp(root));
    const char *cache = getenv("TEST_CACHE");
    setenv("XDG_CACHE_HOME", cache ? cache : arena_format(&memory, "%s/cache", root), 1);

    Tally tally = {0};
    int running = 0;
    VEC_EACH (test, tests) {
        if (!is_chosen(test, argv + 1))
            continue;
        for (; running >= jobs; running--)
            finish_one(&tally);
        start(test, root);
        running++;
    }
    for (; running > 0; running--)
        finish_one(&tally);
    remove_tree(root);
    print_costs();
    printf("%d passed, %d failed, %d skipped\n", tally.passed, tally.failed, tally.skipped);
    return tally.failed || tally.passed + tally.skipped == 0;
}
