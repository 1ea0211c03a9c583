#include "jit.h"

#include "base/numbers.h"
#include "base/text.h"
#include "cache.h"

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

typedef struct {
    const char *items[4];
} Options;

static bool report_failure(Arena *arena, const Nvrtc *nvrtc, nvrtcProgram program,
                           nvrtcResult result, Error *error)
{
    size_t size = 0;
    nvrtc->nvrtcGetProgramLogSize(program, &size);
    char *log = arena_alloc(arena, 1, size + 1);
    nvrtc->nvrtcGetProgramLog(program, log);
    return error_set(error, STATUS_SYSTEM, "NVRTC %s cannot compile the kernels: %s: %s",
                     nvrtc->version, nvrtc->nvrtcGetErrorString(result), log);
}

static bool compile(Arena *arena, const Nvrtc *nvrtc, const char *source, const Options *options,
                    Bytes *cubin, Error *error)
{
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(
        &program, source, "plan.cu", COUNT_OF(header_texts), header_texts, header_names);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcCompileProgram(program, COUNT_OF(options->items), options->items);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcGetCUBINSize(program, &cubin->size);
    if (result == NVRTC_SUCCESS) {
        char *code = arena_alloc(arena, 1, cubin->size);
        cubin->data = (const uint8_t *)code;
        result = nvrtc->nvrtcGetCUBIN(program, code);
    }
    bool ok = result == NVRTC_SUCCESS || report_failure(arena, nvrtc, program, result, error);
    nvrtc->nvrtcDestroyProgram(&program);
    return ok;
}

bool jit_compile(Arena *arena, const Nvrtc *nvrtc, const char *source, int architecture,
                 Bytes *cubin, Error *error)
{

    const Options options = {
        {arena_format(arena, "-arch=sm_%d", architecture), "-std=c++17", "-default-device", "-w"}};
    Text text = {.arena = arena};
    text_puts(&text, nvrtc->version);
    for (int i = 0; i < COUNT_OF(options.items); i++)
        text_puts(&text, options.items[i]);
    for (int i = 0; i < COUNT_OF(header_texts); i++)
        text_puts(&text, header_texts[i]);
    text_puts(&text, source);
    Bytes key = {(const uint8_t *)text.bytes, text.length};

    if (cache_get(arena, "cubin", key, cubin))
        return true;
    if (!compile(arena, nvrtc, source, &options, cubin, error))
        return false;
    cache_put("cubin", key, *cubin);
    return true;
}
