#include "support/backends.h"

#include <stdlib.h>

Backend *test_backend(TestDevice device)
{
    Backend *backend = NULL;
    Error error;
    if (!device.gpu) {
        CHECK_OK(cpu_backend_open(0, &backend, &error), error);
    } else if (!cuda_backend_open(0, device.precision, device.engine, &backend, &error)) {
        if (getenv("NNTRAIN_REQUIRE_GPU"))
            FAIL("%s", error.message);
        test_skip("%s", error.message);
    }
    return backend;
}
