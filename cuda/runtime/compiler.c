#include "runtime/compiler.h"

#include "backend/backend.h"
#include "runtime/headers.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where the process writes the image. Its standard output will not do, since a preloaded library
 * may print there. */
enum { IMAGE_DESCRIPTOR = 3 };

static bool compile_failed(Arena *arena, const Nvrtc *nvrtc, nvrtcProgram program,
                           nvrtcResult result, Error *error)
{
    size_t size = 0;
    nvrtc->nvrtcGetProgramLogSize(program, &size);
    char *log = arena_alloc(arena, 1, size + 1);
    nvrtc->nvrtcGetProgramLog(program, log);
    return error_set(error, STATUS_SYSTEM, "NVRTC %s cannot compile the kernels: %s: %s",
                     nvrtc->version, nvrtc->nvrtcGetErrorString(result), log);
}

static nvrtcResult take_image(Arena *arena, const Nvrtc *nvrtc, nvrtcProgram program, bool is_ptx,
                              Bytes *image)
{
    nvrtcResult result =
        (is_ptx ? nvrtc->nvrtcGetPTXSize : nvrtc->nvrtcGetCUBINSize)(program, &image->size);
    if (result != NVRTC_SUCCESS)
        return result;
    char *code = arena_alloc(arena, 1, image->size);
    image->data = (const uint8_t *)code;
    return (is_ptx ? nvrtc->nvrtcGetPTX : nvrtc->nvrtcGetCUBIN)(program, code);
}

static bool compile_here(Arena *arena, const Nvrtc *nvrtc, const char *source, Names options,
                         Bytes *image, Error *error)
{
    DeviceHeaders headers = device_headers(arena);
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtc->nvrtcCreateProgram(&program, source, "plan.cu", headers.texts.count,
                                                   headers.texts.items, headers.names.items);
    if (result == NVRTC_SUCCESS)
        result = nvrtc->nvrtcCompileProgram(program, options.count, options.items);
    if (result == NVRTC_SUCCESS)
        result = take_image(arena, nvrtc, program, strstr(options.items[0], "=compute_"), image);
    bool ok = result == NVRTC_SUCCESS || compile_failed(arena, nvrtc, program, result, error);
    nvrtc->nvrtcDestroyProgram(&program);
    return ok;
}

bool cuda_compile_input(char *const *options)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Arena arena = {0};
    Names names = {0};
    for (; *options; options++)
        VEC_PUSH(&arena, names, *options);
    Nvrtc nvrtc = {0};
    Bytes source;
    Bytes image;
    Error ignored;
    bool ok = names.count > 0 && nvrtc_open(&arena, &nvrtc, &ignored) &&
              file_read_descriptor(&arena, STDIN_FILENO, "", FILE_NO_LIMIT, &source, &ignored) &&
              compile_here(&arena, &nvrtc, (const char *)source.data, names, &image, &ignored) &&
              descriptor_write(IMAGE_DESCRIPTOR, image.data, image.size);
    arena_free(&arena);
    return ok;
}

/* Whether the process ran and succeeded. Unlike fork, posix_spawn does not copy the map of this
 * one's memory, which may hold a whole data set. */
static bool run_process(Arena *arena, Names options, int input, int output)
{
    char **argv = ARENA_ARRAY(arena, char *, options.count + 3);
    argv[0] = program_invocation_name;
    argv[1] = CUDA_COMPILE_FLAG;
    memcpy(argv + 2, options.items, (size_t)options.count * sizeof *argv);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t process = 0;
    bool started = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
                   posix_spawn_file_actions_adddup2(&actions, output, IMAGE_DESCRIPTOR) == 0 &&
                   posix_spawn(&process, "/proc/self/exe", &actions, NULL, argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    int status = -1;
    while (started && waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool compile_apart(Arena *arena, const char *source, Names options, Bytes *image)
{
    int input = memfd_create("source", MFD_CLOEXEC);
    int output = memfd_create("image", MFD_CLOEXEC);
    Error ignored;
    bool ok = input >= 0 && output >= 0 && descriptor_write(input, source, strlen(source)) &&
              lseek(input, 0, SEEK_SET) == 0 && run_process(arena, options, input, output) &&
              lseek(output, 0, SEEK_SET) == 0 &&
              file_read_descriptor(arena, output, "", FILE_NO_LIMIT, image, &ignored);
    if (input >= 0)
        close(input);
    if (output >= 0)
        close(output);
    return ok;
}

/* The process gives no reason if it fails. Compiling here then either names the source's fault, or
 * succeeds because it was the process that could not be had. */
bool compiler_run(Arena *arena, const Nvrtc *nvrtc, const char *source, Names options, Bytes *image,
                  Error *error)
{
    return compile_apart(arena, source, options, image) ||
           compile_here(arena, nvrtc, source, options, image, error);
}
