#include "draft/draft.h"

#include "cli/load.h"

#include <string.h>

/* Since the data is never a draft, this keeps it safe too. */
static bool check_nothing_is_lost(Arena *arena, const char *path, Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind == FILE_ABSENT || kind == FILE_SPECIAL)
        return true;
    Bytes bytes = {0};
    return (kind == FILE_REGULAR && file_read(arena, path, TREE_MAX_BYTES, &bytes, error) &&
            (!bytes.size || draft_is_untouched(bytes))) ||
           error_set(error, STATUS_INPUT,
                     "%s exists, and is not an unedited draft; move it, or give -o another name",
                     path);
}

static void print_config(const Invocation *invocation, const char *config)
{
    if (!invocation->json) {
        fputs(config, stdout);
        return;
    }
    Text text = {.arena = invocation->arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", "draft");
    json_put_string(&json, "config", config);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static bool describe_start(const Invocation *invocation, DraftRequest *request, Error *error)
{
    if (!request->from && arguments_has(&invocation->arguments, "--architecture"))
        return error_set(error, STATUS_INPUT, "--architecture describes the model of --from");
    if (!request->from)
        return request->path ||
               error_set(error, STATUS_INPUT,
                         "draft needs a table, a text or a folder of images, or --from FOLDER");
    if (request->horizon)
        return error_set(error, STATUS_INPUT, "no published model forecasts; leave out --from");
    if (!request->path && (request->target || request->overrides.count))
        return error_set(error, STATUS_INPUT, "%s is about the data, and none is given",
                         request->target ? "--target" : request->overrides.items[0]);
    CudaInfo cuda = request->path ? cuda_describe(invocation->arena, false) : (CudaInfo){0};
    request->gpu_bytes = cuda.devices.count ? cuda.devices.items[0].memory_bytes : 0;
    return load_architectures(invocation, &request->architectures, error);
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    const Arguments *arguments = &invocation->arguments;
    const char *out = arguments_value(arguments, "-o");
    if (out && strcmp(out, "-") == 0)
        out = NULL;
    DraftRequest request = {
        .path = arguments->operands.count ? arguments->operands.items[0] : NULL,
        .from = arguments_value(arguments, "--from"),
        .target = arguments_value(arguments, "--target"),
        .overrides = arguments_overrides(arguments),
        .folder = out ? path_folder(arena, out) : NULL,
        .progress = display_data_progress(&invocation->display),
    };
    const char *config = NULL;
    if (arguments_has(arguments, "--forecast") &&
        !arguments_count(arguments, "--forecast", SERIES_MOST_STEPS, &request.horizon, error))
        return false;
    if (!describe_start(invocation, &request, error) ||
        (out && !check_nothing_is_lost(arena, out, error)) ||
        !draft_make(arena, &request, display_sink(&invocation->display), &config, error))
        return false;
    if (!out) {
        print_config(invocation, config);
        return true;
    }
    if (!folder_make(request.folder, error) || !file_write(out, config, strlen(config), error))
        return false;
    command_tell_written(invocation, "draft", out);
    return true;
}

static const Flag flags[] = {
    {.name = "--target",
     .value = "COLUMN",
     .help = "The column to predict: a name, or an index from 0."},
    {.name = "--forecast",
     .value = "HORIZON",
     .help = "The table is a time series: forecast so many steps."},
    {.name = "--from", .value = "FOLDER", .help = "Start from this published model."},
    {.name = "--architecture",
     .value = "FILE",
     .help = "For a family of models that nntrain does not know."},
    {.name = "-o", .value = "FILE", .help = "Write the config there, and not to standard output."},
    QUIET_FLAG,
    {0},
};

const Command draft_command = {
    .name = "draft",
    .usage = "[PATH] [data.KEY=VALUE ...] [--target COLUMN] [--forecast HORIZON] [--from FOLDER "
             "[--architecture FILE]] [-o FILE] [--quiet]",
    .summary = "Write a first config for a table, a time series, text or images.",
    .details = "It shows how the columns were read, and points out any that give the target\n"
               "away. Keys such as data.encoding=windows-1252 apply now, and go into the config.\n"
               "With --from, the config fine-tunes that model on PATH. Without PATH, it is that\n"
               "model as it was published.\n",
    .syntax = {.flags = flags, .most_operands = 1, .takes_overrides = true},
    .run = run,
};
