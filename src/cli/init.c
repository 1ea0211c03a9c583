#include "base/json.h"
#include "cli/command.h"
#include "cli/examples.h"

#include <string.h>
#include <sys/stat.h>

/* A file that is already the example, as after an init that was cut short, is no obstacle. */
static bool check_nothing_is_lost(Arena *arena, const char *path, Bytes content, Error *error)
{
    struct stat status;
    Bytes found = {0};
    if (lstat(path, &status) != 0)
        return true; /* If that is for another reason than absence, writing will say so. */
    if (S_ISREG(status.st_mode) && (size_t)status.st_size == content.size) {
        if (!file_read(arena, path, content.size, &found, error))
            return false;
        if (found.size == content.size && memcmp(found.data, content.data, content.size) == 0)
            return true;
    }
    return error_set(error, STATUS_INPUT,
                     "%s exists, and is not the example; move it, or choose another folder", path);
}

static bool write_example(Arena *arena, const char *path, Bytes content, Error *error)
{
    if (!folder_make(path_folder(arena, path), error) ||
        !file_write(path, content.data, content.size, error))
        return false;
    if (content.size < 2 || memcmp(content.data, "#!", 2) != 0)
        return true;
    /* Whoever the umask lets read a script may run it. */
    struct stat status;
    if (stat(path, &status) != 0 ||
        chmod(path, (status.st_mode & 0777) | (status.st_mode & 0444) >> 2) != 0)
        return error_errno(error, STATUS_SYSTEM, "cannot make %s executable", path);
    return true;
}

static void report(const Invocation *invocation, const char *folder, Examples examples)
{
    if (!invocation->json) {
        terminal_print(stdout, STYLE_PLAIN,
                       "Wrote %d files to %s. From there:\n"
                       "  nntrain configs/mnist_conv.yaml   trains on a sample of MNIST\n"
                       "  scripts/get-data.sh mnist         fetches all of it\n"
                       "  scripts/get-model.sh OWNER/NAME   fetches a published model\n",
                       examples.count, folder);
        return;
    }
    Text text = {.arena = invocation->arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", "init");
    json_put_string(&json, "out", folder);
    json_begin_array(&json, "files");
    VEC_EACH (example, examples)
        json_put_string(&json, NULL, example->path);
    json_end_array(&json);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    const char *folder = invocation->arguments.operands.items[0];
    FileKind kind = FILE_ABSENT;
    if (!file_kind(folder, &kind, error))
        return false;
    if (!*folder || (kind != FILE_ABSENT && kind != FILE_FOLDER))
        return error_set(error, STATUS_INPUT, "'%s' is not a folder", folder);
    Examples examples = examples_list(arena);
    VEC_EACH (example, examples)
        if (!check_nothing_is_lost(arena, path_join(arena, folder, example->path), example->content,
                                   error))
            return false;
    VEC_EACH (example, examples)
        if (!write_example(arena, path_join(arena, folder, example->path), example->content, error))
            return false;
    report(invocation, folder, examples);
    return true;
}

const Command init_command = {
    .name = "init",
    .usage = "DIR",
    .summary = "Make a folder of example configs, sample data and download scripts.",
    .details = "DIR may exist. A file that is there already is never replaced.\n",
    .syntax = {.operand = "a folder", .most_operands = 1},
    .run = run,
};
