/* libFuzzer's entry point. The environment's FUZZ_TARGET names the target. */
#include "fuzz/targets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *name = getenv("FUZZ_TARGET");
    for (const FuzzTarget *target = fuzz_targets; name && target->name; target++) {
        if (strcmp(target->name, name) == 0) {
            fuzz_run(target, bytes, size);
            return 0;
        }
    }
    BUG("FUZZ_TARGET must name a target of tests/fuzz/targets.c");
}
