/* What a rank makes of its surroundings. */
#include "base/numbers.h"
#include "support/test.h"
#include "world/cores.h"
#include "world/world.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *why;
    const char *variables[3];
    bool is_task, has_terminal;
    int processes;
} LaunchCase;

/* In a session of its own, so that it has a terminal only if it opens one. */
_Noreturn static void exit_with_count(Arena *arena, const LaunchCase *row)
{
    CHECK(clearenv() == 0 && setsid() > 0);
    if (row->has_terminal) {
        int master = posix_openpt(O_RDWR | O_NOCTTY);
        if (master < 0 || grantpt(master) || unlockpt(master) || open(ptsname(master), O_RDWR) < 0)
            _exit(TEST_SKIPPED);
    }
    for (int i = 0; i < COUNT_OF(row->variables) && row->variables[i]; i++)
        putenv(arena_string(arena, row->variables[i]));
    if (row->is_task)
        putenv(arena_format(arena, "SLURM_TASK_PID=%d", (int)getpid()));
    _exit(world_launched());
}

TEST(only_a_launcher_makes_several_processes)
{
    static const char step[] = "SLURM_STEP_NUM_TASKS=4";
    static const char ancestor[] = "SLURM_TASK_PID=1";
    static const LaunchCase cases[] = {
        {"srun", {step}, .is_task = true, .processes = 4},
        {"srun of a script", {step, ancestor}, .processes = 4},
        {"srun --pty", {step}, .is_task = true, .has_terminal = true, .processes = 4},
        {"sbatch", {"SLURM_NTASKS=4", ancestor}, .processes = 1},
        {"a stray variable", {step}, .processes = 1},
        {"the shell of salloc", {step, ancestor, "SLURM_STEP_ID=4294967290"}, .processes = 1},
        {"the shell of srun --pty",
         {step, ancestor, "PMI_SIZE=4"},
         .has_terminal = true,
         .processes = 1},
        {"mpirun in that shell",
         {step, ancestor, "OMPI_COMM_WORLD_SIZE=3"},
         .has_terminal = true,
         .processes = 3},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        pid_t child = fork();
        if (child == 0)
            exit_with_count(arena, &cases[i]);
        int status = 0;
        CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
        if (WEXITSTATUS(status) == TEST_SKIPPED)
            test_skip("no pseudo-terminal can be opened");
        CHECK_INT(WEXITSTATUS(status), cases[i].processes);
    }
}

TEST(ranks_share_the_cores_that_they_are_allowed)
{
    static const struct {
        const char *why;
        int allowed, users, ranks;
        int64_t quota;
        int threads;
    } cases[] = {
        {"all share a part of the machine", 8, 4, 4, INT64_MAX, 2},
        {"each is bound to cores of its own", 8, 1, 4, INT64_MAX, 8},
        {"three are bound to each socket", 21, 3, 6, INT64_MAX, 7},
        {"a container has a quota", 64, 2, 2, 6, 3},
        {"there are more ranks than cores", 2, 5, 5, INT64_MAX, 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].why);
        float flags[MOST_CORES] = {0};
        float users[MOST_CORES] = {0};
        for (int core = 100; core < 100 + cases[i].allowed; core++) {
            flags[core] = 1;
            users[core] = (float)cases[i].users;
        }
        CHECK_INT(cores_share(flags, users, cases[i].quota, cases[i].ranks), cases[i].threads);
    }
}
