#include "runtime/jit.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/threads.h"
#include "runtime/cache.h"

#include <string.h>

/* What generated code may include, built into the binary: symbol, folder, name. */
#define HEADERS(H)                                                                                 \
    H(portable, "src", "base/portable.h")                                                          \
    H(random, "src", "base/random.h")                                                              \
    H(cursor, "src", "ir/cursor.h")                                                                \
    H(scalar_ops, "src", "ir/scalar_ops.def")                                                      \
    H(all, "cuda", "kernels/all.cuh")                                                              \
    H(context, "cuda", "kernels/context.cuh")                                                      \
    H(conv_scalar, "cuda", "kernels/conv_scalar.cuh")                                              \
    H(conv_shape, "cuda", "kernels/conv_shape.cuh")                                                \
    H(conv_tiles, "cuda", "kernels/conv_tiles.cuh")                                                \
    H(copy, "cuda", "kernels/copy.cuh")                                                            \
    H(dense, "cuda", "kernels/dense.cuh")                                                          \
    H(frames, "cuda", "kernels/frames.cuh")                                                        \
    H(lanes, "cuda", "kernels/lanes.cuh")                                                          \
    H(lookup, "cuda", "kernels/lookup.cuh")                                                        \
    H(map, "cuda", "kernels/map.cuh")                                                              \
    H(reduce, "cuda", "kernels/reduce.cuh")                                                        \
    H(resident, "cuda", "kernels/resident.cuh")                                                    \
    H(run_state, "cuda", "kernels/run_state.h")                                                    \
    H(scalar, "cuda", "kernels/scalar.cuh")                                                        \
    H(tile, "cuda", "kernels/tile.cuh")

#define EMBED(symbol, folder, name)                                                                \
    __asm__(".pushsection .rodata\n.globl header_" #symbol "\nheader_" #symbol ":\n"               \
            ".incbin \"" folder "/" name "\"\n.byte 0\n.popsection");                              \
    extern const char header_##symbol[];
#define TEXT_OF(symbol, folder, name) header_##symbol,
#define NAME_OF(symbol, folder, name) name,

HEADERS(EMBED)

static const char *const header_texts[] = {HEADERS(TEXT_OF)};
static const char *const header_names[] = {HEADERS(NAME_OF)};

/* The last two are only for a source that is to be linked, whose functions have no launch bounds.
 */
enum { OPTION_COUNT = 6, LINKING_OPTIONS = 2 };

/* One source to compile. */
typedef struct {
    JitModule *module;
    const char *source;
    Arena arena;
    Bytes cubin;
    bool ok;
    Error error;
} Unit;

typedef struct {
    Arena *arena;
    const Nvrtc *nvrtc;
    Linker linker;
    const char *options[OPTION_COUNT];
    VEC(Unit) units;
} Build;

static bool is_linked(const JitModule *module)
{
    return module->sources.count > 1;
}

static bool compile_failed(const Nvrtc *nvrtc, Unit *unit, nvrtcProgram program, nvrtcResult result)
{
    size_t size = 0;
    nvrtc->nvrtcGetProgramLogSize(program, &size);
    char *log = arena_alloc(&unit->arena, 1, size + 1);
    nvrtc->nvrtcGetProgramLog(program, log);
    return error_set(&unit->error, STATUS_SYSTEM, "NVRTC %s cannot compile the kernels: %s: %s",
                     nvrtc->version, nvrtc->nvrtcGetErrorString(result), log);
}

static void compile_unit(void *context, int64_t item, int worker)
{
    (void)worker;
    const Build *build = context;
    const Nvrtc *nvrtc = build->nvrtc;
    Unit *unit = &build->units.items[item];
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(
        &program, unit->source, "plan.cu", COUNT_OF(header_texts), header_texts, header_names);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcCompileProgram(
            program, OPTION_COUNT - (is_linked(unit->module) ? 0 : LINKING_OPTIONS),
            build->options);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcGetCUBINSize(program, &unit->cubin.size);
    if (result == NVRTC_SUCCESS) {
        char *code = arena_alloc(&unit->arena, 1, unit->cubin.size);
        unit->cubin.data = (const uint8_t *)code;
        result = nvrtc->nvrtcGetCUBIN(program, code);
    }
    unit->ok = result == NVRTC_SUCCESS || compile_failed(nvrtc, unit, program, result);
    nvrtc->nvrtcDestroyProgram(&program);
}

static bool compile_units(Build *build, Error *error)
{
    if (build->units.count == 0)
        return true;
    ThreadPool *pool = pool_open((int)min64(build->units.count, threads_available()));
    pool_for(pool, build->units.count, compile_unit, build);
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
        result = linker->nvJitLinkAddData(link, NVJITLINK_INPUT_CUBIN, units[i].cubin.data,
                                          units[i].cubin.size, "piece");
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

static Bytes cache_key(const Build *build, const JitModule *module)
{
    Text text = {.arena = build->arena};
    text_puts(&text, build->nvrtc->version);
    for (int i = 0; i < OPTION_COUNT; i++)
        text_puts(&text, build->options[i]);
    for (int i = 0; i < COUNT_OF(header_texts); i++)
        text_puts(&text, header_texts[i]);
    VEC_EACH (source, module->sources)
        text_puts(&text, *source);
    return (Bytes){(const uint8_t *)text.bytes, text.length};
}

bool jit_build(Arena *arena, const Nvrtc *nvrtc, int architecture, JitModule *modules, int count,
               Error *error)
{
    Build build = {arena, nvrtc,
                   .options = {arena_format(arena, "-arch=sm_%d", architecture), "-std=c++17",
                               "-default-device", "-w", "-rdc=true", "-maxrregcount=64"}};
    for (JitModule *module = modules; module < modules + count; module++)
        if (!cache_get(arena, "cubin", cache_key(&build, module), &module->cubin))
            VEC_EACH (source, module->sources)
                VEC_PUSH(arena, build.units, (Unit){module, .source = *source});
    VEC_EACH (unit, build.units)
        if (is_linked(unit->module) && !linker_open(arena, &build.linker, error))
            return false;
    if (!compile_units(&build, error))
        return false;
    for (int i = 0; i < build.units.count; i += build.units.items[i].module->sources.count) {
        const Unit *first = &build.units.items[i];
        JitModule *module = first->module;
        module->cubin = first->cubin;
        if (is_linked(module) &&
            !link_units(&build, first, module->sources.count, &module->cubin, error))
            return false;
        cache_put("cubin", cache_key(&build, module), module->cubin);
    }
    return true;
}
