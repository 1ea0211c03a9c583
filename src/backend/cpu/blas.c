#include "backend/cpu/blas.h"

#include "backend/cpu/simd.h"
#include "base/arena.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { CBLAS_ROW_MAJOR = 101, CBLAS_PLAIN = 111, CBLAS_TRANSPOSED = 112 };

static void put_variable(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

/* OpenBLAS is configured only by the environment, which it reads as it loads. */
static void *open_library(void)
{
    /* A build with OpenMP heeds only the second. */
    static const char *const threads_names[] = {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"};
    static const char core_name[] = "OPENBLAS_CORETYPE";
    Arena arena = {0};
    const char *threads[COUNT_OF(threads_names)];
    for (int i = 0; i < COUNT_OF(threads_names); i++) {
        const char *value = getenv(threads_names[i]);
        threads[i] = value ? arena_string(&arena, value) : NULL;
        put_variable(threads_names[i], "1");
    }
    /* It picks kernels by model number, and gives a model newer than itself ones from 2004. */
    bool choose_core = !getenv(core_name);
    if (choose_core)
        put_variable(core_name, simd_avx512() ? "SkylakeX" : simd_avx2() ? "Haswell" : NULL);

    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);

    if (choose_core)
        put_variable(core_name, NULL);
    for (int i = 0; i < COUNT_OF(threads_names); i++)
        put_variable(threads_names[i], threads[i]);
    arena_free(&arena);
    return library;
}

bool blas_open(Blas *blas, Error *error)
{
    /* A sweep's trials get here on several threads, and only the first may change the environment.
     */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    static void *opened;
    pthread_mutex_lock(&turn);
    void *library = opened = opened ? opened : open_library();
    pthread_mutex_unlock(&turn);
    void *sgemm = library ? dlsym(library, "cblas_sgemm") : NULL;
    void *describe = sgemm ? dlsym(library, "openblas_get_config") : NULL;
    void *parallel = describe ? dlsym(library, "openblas_get_parallel") : NULL;
    if (!parallel)
        return error_set(error, STATUS_SYSTEM,
                         "large dense layers on the CPU need OpenBLAS: %s; install it (on Debian "
                         "and Ubuntu, the package libopenblas-dev)",
                         dlerror());
    blas->sgemm = (__typeof__(blas->sgemm))sgemm;
    blas->version = ((const char *(*)(void))describe)();
    blas->serial = ((int (*)(void))parallel)() == 0;
    return true;
}

void blas_multiply(const Blas *blas, int64_t rows, int64_t columns, int64_t terms, Matrix a,
                   Matrix b, float *c, int64_t c_stride)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (blas->serial)
        pthread_mutex_lock(&turn);
    blas->sgemm(CBLAS_ROW_MAJOR, a.transposed ? CBLAS_TRANSPOSED : CBLAS_PLAIN,
                b.transposed ? CBLAS_TRANSPOSED : CBLAS_PLAIN, (int)rows, (int)columns, (int)terms,
                1, a.at, (int)a.stride, b.at, (int)b.stride, 0, c, (int)c_stride);
    if (blas->serial)
        pthread_mutex_unlock(&turn);
}
