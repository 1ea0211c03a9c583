#include "support/backends.h"

#include <stdlib.h>

void test_lacks_gpu(const Error *why)
{
    if (getenv("NNTRAIN_REQUIRE_GPU"))
        FAIL("%s", why->message);
    test_skip("%s", why->message);
}

Backend *test_backend(TestDevice device)
{
    Backend *backend = NULL;
    Error error;
    if (!device.gpu) {
        CHECK_OK(cpu_backend_open(0, &backend, &error), error);
    } else if (!cuda_backend_open(0, device.precision, device.engine, &backend, &(bool){false},
                                  &error)) {
        test_lacks_gpu(&error);
    }
    return backend;
}
