#include "cli/load.h"

#include <string.h>

/* By content too, where reading does no harm: a header's length never fills its eight bytes. */
bool is_checkpoint_path(const char *path)
{
    FileKind kind = FILE_ABSENT;
    Error ignored;
    if (path_ends_with(path, ".safetensors") ||
        (file_kind(path, &kind, &ignored) && kind == FILE_FOLDER))
        return true;
    FILE *file = kind == FILE_REGULAR ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    char start[9] = {0};
    bool is_safetensors =
        fread(start, sizeof start, 1, file) == 1 && !memcmp(start + 4, "\0\0\0\0{", 5);
    fclose(file);
    return is_safetensors;
}

bool load_config(Invocation *invocation, Experiment **experiment, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    const char *path = arguments->operands.items[0];
    if (is_checkpoint_path(path))
        return error_set(error, STATUS_INPUT,
                         "%s is not a config file; a run keeps its own as config.yaml", path);
    *experiment = ARENA_NEW(invocation->arena, Experiment);
    return config_load(&(*experiment)->config, invocation->arena, path,
                       arguments_overrides(arguments), error) &&
           experiment_read(*experiment, error);
}

/* A checkpoint travels, so the GPU that it was trained on is not asked of the next machine. */
static void forget_gpu(Spec *spec)
{
    const Tree *written = tree_get(spec->config->root, "device");
    if (spec->device.kind == DEVICE_CUDA && !written->origin->command_line)
        spec->device = (DeviceSpec){.kind = DEVICE_AUTO, .ordinal = -1};
}

bool load_checkpoint(Invocation *invocation, Experiment **experiment, Checkpoint *checkpoint,
                     Fields *fields, Error *error)
{
    Arena *arena = invocation->arena;
    const Arguments *arguments = &invocation->arguments;
    const char *path = NULL;
    if (!checkpoint_locate(arena, arguments->operands.items[0], &path, error) ||
        !checkpoint_read(arena, path, checkpoint, NULL, error))
        return false;
    if (!fields_from_json(arena, checkpoint->info.fields, fields, error))
        return error_prefix(error, "%s", path);
    *experiment = ARENA_NEW(arena, Experiment);
    if (!config_parse_embedded(&(*experiment)->config, arena, path, checkpoint->info.config,
                               arguments_overrides(arguments), error) ||
        !experiment_read(*experiment, error))
        return false;
    forget_gpu(&(*experiment)->spec);
    return true;
}

bool load_data_and_build(Invocation *invocation, Experiment *experiment, DataRequest request,
                         Error *error)
{
    request.progress = display_data_progress(&invocation->display);
    if (!experiment_load_data(experiment, request, error) || !experiment_build(experiment, error))
        return false;
    EventSink sink = display_sink(&invocation->display);
    if (experiment->dataset.fallback_note)
        sink_warn(sink, "%s", experiment->dataset.fallback_note);
    VEC_EACH (note, experiment->dataset.notes)
        sink_note(sink, "%s", *note);
    return true;
}
