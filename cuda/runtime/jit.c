#include "runtime/jit.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/threads.h"
#include "runtime/cache.h"
#include "runtime/compiler.h"
#include "runtime/headers.h"

#include <stdlib.h>
#include <string.h>

/* NVRTC's options for every source. The first, the architecture, is also nvJitLink's. */
enum { OPTION_COUNT = 4 };
/* From this version NVRTC starts the driver to use its cache, which would only repeat ours. */
enum { FIRST_CACHING_NVRTC = 12090 };

/* One source to compile. */
typedef struct {
    JitModule *module;
    CacheKey key; /* the module's */
    const char *source;
    Arena arena;
    Bytes image;
    bool ok;
    Error error;
} Unit;

typedef struct {
    Arena *arena;
    const Nvrtc *nvrtc;
    Linker linker;
    const char *options[OPTION_COUNT];
    VEC(Unit) units;
    Unit **queue; /* the longest first, so that no core is left with one at the end */
    _Atomic int taken;
} Build;

static bool is_linked(const JitModule *module)
{
    return module->sources.count > 1;
}

/* The pool's own items come in no order. */
static void compile_next(void *context, int64_t item, int worker)
{
    (void)item, (void)worker;
    Build *build = context;
    Unit *unit = build->queue[build->taken++];
    Arena *arena = &unit->arena;
    Names options = {0};
    for (int i = 0; i < OPTION_COUNT; i++)
        VEC_PUSH(arena, options, build->options[i]);
    if (build->nvrtc->number >= FIRST_CACHING_NVRTC)
        VEC_PUSH(arena, options, "-no-cache");
    if (is_linked(unit->module)) {
        VEC_PUSH(arena, options, "-rdc=true");
        VEC_PUSH(arena, options, arena_format(arena, "-maxrregcount=%d", unit->module->registers));
    }
    unit->ok = compiler_run(arena, build->nvrtc, unit->source, options, &unit->image, &unit->error);
}

static int longer_first(const void *a, const void *b)
{
    size_t first = strlen((*(Unit *const *)a)->source);
    size_t second = strlen((*(Unit *const *)b)->source);
    return (first < second) - (first > second);
}

static bool compile_units(Build *build, Error *error)
{
    if (build->units.count == 0)
        return true;
    build->queue = ARENA_ARRAY(build->arena, Unit *, build->units.count);
    for (int i = 0; i < build->units.count; i++)
        build->queue[i] = &build->units.items[i];
    qsort(build->queue, (size_t)build->units.count, sizeof(Unit *), longer_first);
    ThreadPool *pool = pool_open((int)min64(build->units.count, threads_available()));
    pool_for(pool, build->units.count, compile_next, build);
    pool_close(pool);
    bool ok = true;
    VEC_EACH (unit, build->units) {
        arena_adopt(build->arena, &unit->arena);
        if (ok && !unit->ok)
            *error = unit->error;
        ok &= unit->ok;
    }
    return ok;
}

static bool link_failed(const Build *build, nvJitLinkHandle link, nvJitLinkResult result,
                        Error *error)
{
    size_t size = 0;
    if (link)
        build->linker.nvJitLinkGetErrorLogSize(link, &size);
    char *log = arena_alloc(build->arena, 1, size + 1);
    if (size)
        build->linker.nvJitLinkGetErrorLog(link, log);
    return error_set(
        error, STATUS_SYSTEM,
        "nvJitLink cannot link the kernels; it must be no older than NVRTC %s (error %d): %s",
        build->nvrtc->version, result, log);
}

static bool link_units(Build *build, const Unit *units, int count, Bytes *cubin, Error *error)
{
    const Linker *linker = &build->linker;
    nvJitLinkHandle link = NULL;
    nvJitLinkResult result = linker->nvJitLinkCreate(&link, 1, build->options);
    for (int i = 0; i < count && result == NVJITLINK_SUCCESS; i++)
        result = linker->nvJitLinkAddData(link, NVJITLINK_INPUT_CUBIN, units[i].image.data,
                                          units[i].image.size, "piece");
    if (result == NVJITLINK_SUCCESS)
        result = linker->nvJitLinkComplete(link);
    if (result == NVJITLINK_SUCCESS)
        result = linker->nvJitLinkGetLinkedCubinSize(link, &cubin->size);
    if (result == NVJITLINK_SUCCESS) {
        uint8_t *code = arena_alloc(build->arena, 1, cubin->size);
        cubin->data = code;
        result = linker->nvJitLinkGetLinkedCubin(link, code);
    }
    bool ok = result == NVJITLINK_SUCCESS || link_failed(build, link, result, error);
    if (link)
        linker->nvJitLinkDestroy(&link);
    return ok;
}

static Bytes joined_ptx(Arena *arena, const Unit *units, int count)
{
    Text text = {.arena = arena};
    for (int i = 0; i < count; i++) {
        const char *ptx = (const char *)units[i].image.data;
        text_append(&text, ptx, strlen(ptx) + 1);
    }
    return (Bytes){(const uint8_t *)text.bytes, text.length};
}

/* Makes a module's image from its units, which start at `first`. */
static bool finish_module(Build *build, const Unit *first, Error *error)
{
    JitModule *module = first->module;
    if (module->is_ptx)
        module->image = joined_ptx(build->arena, first, module->sources.count);
    else if (!is_linked(module))
        module->image = first->image;
    else if (!link_units(build, first, module->sources.count, &module->image, error))
        return false;
    cache_put("kernels", first->key, module->image);
    return true;
}

/* A hash of all that a module's image depends on, except its sources. */
static CacheKey build_key(const Build *build)
{
    CacheKey key = cache_key_add(0, build->nvrtc->version);
    for (int i = 0; i < OPTION_COUNT; i++)
        key = cache_key_add(key, build->options[i]);
    DeviceHeaders headers = device_headers(build->arena);
    VEC_EACH (text, headers.texts)
        key = cache_key_add(key, *text);
    return key;
}

int jit_nearest_architecture(const Nvrtc *nvrtc, int architecture)
{
    for (int i = nvrtc->architecture_count - 1; i >= 0; i--)
        if (nvrtc->architectures[i] <= architecture)
            return nvrtc->architectures[i];
    return architecture;
}

bool jit_build(Arena *arena, const Nvrtc *nvrtc, int architecture, JitModule *modules, int count,
               Error *error)
{
    int nearest = jit_nearest_architecture(nvrtc, architecture);
    bool is_ptx = nearest != architecture;
    /* Hopper's wgmma is only in the variant that no later card can run. */
    const char *variant = !is_ptx && architecture == 90 ? "a" : "";
    Build build = {arena, nvrtc,
                   .options = {arena_format(arena, "-arch=%s_%d%s", is_ptx ? "compute" : "sm",
                                            nearest, variant),
                               "-std=c++17", "-default-device", "-w"}};
    const CacheKey common = build_key(&build);
    for (JitModule *module = modules; module < modules + count; module++) {
        module->is_ptx = is_ptx;
        CacheKey key = common;
        VEC_EACH (source, module->sources)
            key = cache_key_add(key, *source);
        if (!cache_get(arena, "kernels", key, &module->image))
            VEC_EACH (source, module->sources)
                VEC_PUSH(arena, build.units, (Unit){module, key, .source = *source});
    }
    VEC_EACH (unit, build.units)
        if (!is_ptx && is_linked(unit->module) && !linker_open(arena, &build.linker, error))
            return false;
    bool ok = compile_units(&build, error);
    for (int i = 0; ok && i < build.units.count; i += build.units.items[i].module->sources.count)
        ok = finish_module(&build, &build.units.items[i], error);
    return ok;
}

/* nvJitLink is as old as NVRTC, so only the driver can link for a card that NVRTC does not know. */
static bool link_ptx(const Driver *cu, const JitModule *module, CUmodule *loaded, Error *error)
{
    CUjit_option option = CU_JIT_MAX_REGISTERS;
    void *value = (void *)(intptr_t)module->registers; /* NOLINT(performance-no-int-to-ptr) */
    CUlinkState link = NULL;
    bool ok = DRIVER_TRY(cu, error, cuLinkCreate, 1, &option, &value, &link);
    const char *ptx = (const char *)module->image.data;
    for (int i = 0; ok && i < module->sources.count; i++, ptx += strlen(ptx) + 1)
        ok = DRIVER_TRY(cu, error, cuLinkAddData, link, CU_JIT_INPUT_PTX, (void *)ptx,
                        strlen(ptx) + 1, "piece", 0, NULL, NULL);
    void *cubin = NULL;
    size_t size = 0;
    ok = ok && DRIVER_TRY(cu, error, cuLinkComplete, link, &cubin, &size) &&
         DRIVER_TRY(cu, error, cuModuleLoadData, loaded, cubin);
    if (link)
        cu->cuLinkDestroy(link);
    return ok;
}

bool jit_load(const Driver *cu, const JitModule *module, CUmodule *loaded, Error *error)
{
    if (module->is_ptx && is_linked(module))
        return link_ptx(cu, module, loaded, error);
    return DRIVER_TRY(cu, error, cuModuleLoadData, loaded, module->image.data);
}
