#include "runtime/libraries.h"

#include "backend/driver.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define QUOTE(text) #text
#define EXPANDED(text) QUOTE(text)
/* For the table whose type is called Functions where this is used. */
#define SYMBOL(name) {EXPANDED(name), offsetof(Functions, name)},

enum { CUDA_MAJOR = CUDA_VERSION / 1000 };

/* The folders that the build found the toolkit in come first, since its headers describe them. */
static void *open_file(const char *name)
{
    static const char *const folders[] = {CUDA_LIBRARY_FOLDERS ""};
    void *library = NULL;
    for (int i = 0; i < COUNT_OF(folders) && !library; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s%s", folders[i], name);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static bool find_symbols(void *library, const char *file, const Symbol *symbols, int count,
                         void *table, Error *error)
{
    for (int i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return error_set(error, STATUS_SYSTEM, "%s lacks %s; a newer version is needed", file,
                             symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return true;
}

bool library_open(const char *file, const char *package, const Symbol *symbols, int count,
                  void *table, Error *error)
{
    void *library = open_file(file);
    if (!library)
        return error_set(error, STATUS_SYSTEM,
                         "%s was not found; install %s, or add its folder to "
                         "LD_LIBRARY_PATH",
                         file, package);
    return find_symbols(library, file, symbols, count, table, error);
}

bool driver_check(const Driver *driver, CUresult result, const char *function, Error *error)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *cause = NULL;
    driver->cuGetErrorString(result, &cause);
    return error_set(error, STATUS_SYSTEM, "the GPU failed in %s: %s (error %d)", function,
                     cause ? cause : "unknown cause", result);
}

bool driver_open(Arena *arena, Driver *driver, Error *error)
{
    typedef Driver Functions;
    static const Symbol symbols[] = {DRIVER_FUNCTIONS(SYMBOL)};
    if (driver->version)
        return true;
    static const char file[] = "libcuda.so.1";
    void *library = dlopen(file, RTLD_LAZY);
    if (!library && nvidia_driver_is_present())
        return error_set(error, STATUS_SYSTEM,
                         "the NVIDIA driver is loaded, but its %s was not found; in a container, "
                         "ask for the GPU, as with docker run --gpus all",
                         file);
    void *function = library ? dlsym(library, "cuDriverGetVersion") : NULL;
    memcpy(&driver->cuDriverGetVersion, &function, sizeof function);
    int version = 0;
    if (!function || driver->cuDriverGetVersion(&version) != CUDA_SUCCESS || version == 0)
        return error_set(error, STATUS_SYSTEM,
                         "no NVIDIA driver was found; a GPU needs one for CUDA %d", CUDA_MAJOR);
    if (version / 1000 < CUDA_MAJOR)
        return error_set(
            error, STATUS_SYSTEM,
            "the NVIDIA driver is for CUDA %d.%d, and this build needs one for CUDA %d",
            version / 1000, version % 1000 / 10, CUDA_MAJOR);
    if (!find_symbols(library, file, symbols, COUNT_OF(symbols), driver, error))
        return false;
    driver->number = version;
    driver->version = arena_format(arena, "%d.%d", version / 1000, version % 1000 / 10);
    return true;
}

bool nvrtc_open(Arena *arena, Nvrtc *nvrtc, Error *error)
{
    typedef Nvrtc Functions;
    static const Symbol symbols[] = {NVRTC_FUNCTIONS(SYMBOL)};
    if (nvrtc->version)
        return true;
    if (!library_open(arena_format(arena, "libnvrtc.so.%d", CUDA_MAJOR), "the CUDA toolkit",
                      symbols, COUNT_OF(symbols), nvrtc, error))
        return false;
    int major = 0;
    int minor = 0;
    nvrtc->nvrtcVersion(&major, &minor);
    nvrtc->number = 1000 * major + 10 * minor;
    nvrtc->version = arena_format(arena, "%d.%d", major, minor);
    nvrtc->nvrtcGetNumSupportedArchs(&nvrtc->architecture_count);
    nvrtc->architectures = ARENA_ARRAY(arena, int, nvrtc->architecture_count);
    nvrtc->nvrtcGetSupportedArchs(nvrtc->architectures);
    /* NVRTC asks for this by its bare name, and does not look beside itself. */
    open_file(arena_format(arena, "libnvrtc-builtins.so.%s", nvrtc->version));
    return true;
}

bool linker_open(Arena *arena, Linker *linker, Error *error)
{
    typedef Linker Functions;
    Symbol symbols[] = {LINKER_FUNCTIONS(SYMBOL)};
    if (linker->nvJitLinkDestroy)
        return true;
    /* The header's names are inline wrappers of symbols that carry a version. Every release has
     * those of the first release of its major version. */
    for (int i = 0; i < COUNT_OF(symbols); i++)
        symbols[i].name = arena_format(arena, "__%s_%d_0", symbols[i].name, CUDA_MAJOR);
    return library_open(arena_format(arena, "libnvJitLink.so.%d", CUDA_MAJOR), "the CUDA toolkit",
                        symbols, COUNT_OF(symbols), linker, error);
}

static const char *dotted(Arena *arena, size_t version)
{
    return arena_format(arena, "%zu.%zu.%zu", version / 10000, version / 100 % 100, version % 100);
}

bool cublas_open(Arena *arena, Cublas *cublas, Error *error)
{
    typedef Cublas Functions;
    static const Symbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL)};
    if (cublas->version)
        return true;
    if (!library_open("libcublasLt.so." EXPANDED(CUBLAS_VER_MAJOR), "the CUDA toolkit", symbols,
                      COUNT_OF(symbols), cublas, error))
        return false;
    cublas->number = (int)cublas->cublasLtGetVersion();
    cublas->version = dotted(arena, (size_t)cublas->number);
    return true;
}

bool cudnn_open(Arena *arena, Cudnn *cudnn, Error *error)
{
    typedef Cudnn Functions;
    static const Symbol symbols[] = {CUDNN_FUNCTIONS(SYMBOL)};
    if (cudnn->version)
        return true;
    /* cuDNN aborts the process if it cannot find either of these by itself. */
    Cublas cublas = {0};
    if (!cublas_open(arena, &cublas, error) ||
        !library_open("libcudnn_graph.so.9", "cuDNN 9", NULL, 0, NULL, error) ||
        !library_open("libcudnn.so.9", "cuDNN 9", symbols, COUNT_OF(symbols), cudnn, error))
        return false;
    size_t built_for = cudnn->cudnnGetCudartVersion() / 1000;
    if (built_for != CUDA_MAJOR)
        return error_set(error, STATUS_SYSTEM,
                         "the cuDNN found is for CUDA %zu, and this build needs "
                         "the one for CUDA %d",
                         built_for, CUDA_MAJOR);
    cudnn->number = (int)cudnn->cudnnGetVersion();
    cudnn->version = dotted(arena, (size_t)cudnn->number);
    return true;
}
