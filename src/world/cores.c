#include "world/cores.h"

#include "base/numbers.h"
#include "base/threads.h"

#include <sched.h>

void cores_allowed(float *flags)
{
    cpu_set_t mask;
    bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
    int count = threads_available();
    for (int core = 0; core < MOST_CORES; core++)
        flags[core] = (float)(known ? CPU_ISSET(core, &mask) != 0 : core < count);
}

int cores_share(const float *flags, const float *users, int64_t quota, int ranks)
{
    double share = 1e-6; /* so that three thirds are a whole */
    for (int core = 0; core < MOST_CORES; core++)
        share += flags[core] > 0 ? 1.0 / users[core] : 0;
    return (int)max64(1, min64((int64_t)share, quota / ranks));
}
