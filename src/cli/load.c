#include "cli/load.h"

#include "cli/examples.h"
#include "cli/sweep_runs.h"
#include "hub/folder.h"
#include "train/best.h"
#include "train/run_dir.h"
#include "train/sources.h"

#include <string.h>
#include <unistd.h>

/* A regular file is also known by its start: the header's length, whose upper four bytes are zero,
 * and then the header's brace. A pipe is not looked into, since that would use up its bytes. */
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

/* By its name, so that an input in the place of the checkpoint is not parsed as YAML. */
static bool is_config_path(const char *path)
{
    FileKind kind = FILE_ABSENT;
    return path_ends_with(path, ".yaml") || path_ends_with(path, ".yml") ||
           strcmp(path, "-") == 0 || (file_kind(path, &kind, &(Error){0}) && kind == FILE_SPECIAL);
}

static bool fail_published(const char *folder, Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "%s is a published model; make it a config first: nntrain draft --from %s "
                     "-o model.yaml",
                     folder, folder);
}

/* Completes the error of a config that could not be read, if it may be someone's data. */
static bool advise_draft(Arena *arena, const char *path, Error *error)
{
    if (error->status != STATUS_INPUT || is_config_path(path) || access(path, R_OK) != 0)
        return false;
    return error_set(error, STATUS_INPUT,
                     "%s\n  If it is data, write a config for it: nntrain draft %s -o %s.yaml",
                     arena_string(arena, error->message), path, path_stem(arena, path));
}

static bool fail_not_config(const Invocation *invocation, const char *path, Error *error)
{
    Arena *arena = invocation->arena;
    const char *folder = path_ends_with(path, ".safetensors") ? path_folder(arena, path) : path;
    const char *config = path_join(arena, folder, RUN_CONFIG);
    if (access(config, F_OK) != 0 && hub_recognize(arena, folder))
        return fail_published(folder, error);
    if (access(config, F_OK) != 0) {
        error_fill(error, STATUS_INPUT, "%s is not a config file", path);
        return folder == path && advise_draft(arena, path, error);
    }
    if (!arguments_has(&invocation->arguments, "--resume"))
        return error_set(error, STATUS_INPUT, "%s is not a config file; that run's is %s", path,
                         config);
    return error_set(error, STATUS_INPUT,
                     "%s is not a config file; to continue that run: nntrain %s --resume=%s", path,
                     config, path);
}

/* The run that a config of this name trains into by default, or NULL if there is none. */
static const char *run_named_like(Arena *arena, const char *path)
{
    const char *run = path_join(arena, "runs", path_stem(arena, path));
    return access(path_join(arena, run, RUN_LAST), F_OK) == 0 ? run : NULL;
}

/* Completes the error of a checkpoint that could not be read, if it is something else. */
static bool explain_operand(Arena *arena, const char *operand, const char *file, Error *error)
{
    Names names = {0};
    Error ignored;
    if (error->status != STATUS_INPUT)
        return false;
    if (access(operand, F_OK) != 0) {
        const char *run = run_named_like(arena, operand);
        return run &&
               error_set(error, STATUS_INPUT, "%s does not exist; did you mean %s?", operand, run);
    }
    if (!is_checkpoint_path(operand))
        return error_set(error, STATUS_INPUT,
                         "%s; the first argument is a checkpoint or a run directory",
                         arena_string(arena, error->message));
    if (access(file, F_OK) == 0 || !folder_list(arena, operand, &names, &ignored))
        return false;
    if (hub_recognize(arena, operand))
        return fail_published(operand, error);
    Names winners = sweep_runs(arena, operand);
    if (winners.count)
        return error_set(error, STATUS_INPUT,
                         "%s is not a run directory but a sweep; name one of the runs in it, such "
                         "as %s, which has the best setting",
                         operand, winners.items[0]);
    VEC_EACH (name, names) {
        const char *inner = path_join(arena, operand, *name);
        if (access(path_join(arena, inner, RUN_LAST), F_OK) == 0)
            return error_set(error, STATUS_INPUT,
                             "%s is not a run directory; name one of the runs in it, such as %s",
                             operand, inner);
    }
    return error_set(error, STATUS_INPUT,
                     "%s is not a run directory with a checkpoint: it has no " RUN_LAST, operand);
}

bool load_config(Invocation *invocation, Experiment **experiment, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    const char *path = arguments->operands.items[0];
    if (is_checkpoint_path(path))
        return fail_not_config(invocation, path, error);
    const char *whole = arena_format(invocation->arena, "%s.yaml", path);
    if (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && access(whole, F_OK) == 0)
        return error_set(error, STATUS_INPUT, "%s does not exist; did you mean %s?", path, whole);
    *experiment = ARENA_NEW(invocation->arena, Experiment);
    if (!config_load(&(*experiment)->config, invocation->arena, path,
                     arguments_overrides(arguments), error))
        return advise_draft(invocation->arena, path, error);
    return experiment_read(*experiment, error);
}

/* A checkpoint travels, so the GPU that it was trained on is not asked of the next machine. */
static void forget_gpu(Spec *spec)
{
    const Tree *written = tree_get(spec->config->root, "device");
    if (spec->device.kind == DEVICE_CUDA && !written->origin->command_line)
        spec->device = (DeviceSpec){.kind = DEVICE_AUTO, .ordinal = -1};
}

bool load_checkpoint(Invocation *invocation, ModelUse use, Experiment **experiment,
                     Checkpoint *checkpoint, Error *error)
{
    Arena *arena = invocation->arena;
    const Arguments *arguments = &invocation->arguments;
    const char *path = NULL;
    Names winners = sweep_runs(arena, arguments->operands.items[0]);
    if (winners.count == 1) {
        arguments->operands.items[0] = winners.items[0];
        sink_note(display_sink(&invocation->display), "the sweep's best run is %s",
                  winners.items[0]);
    }
    if (!checkpoint_locate(arena, arguments->operands.items[0], &path, error))
        return false;
    if (!checkpoint_read(arena, path, checkpoint, NULL, error))
        return explain_operand(arena, arguments->operands.items[0], path, error);
    if (!best_choose(arena, arguments->operands.items[0], display_sink(&invocation->display),
                     checkpoint, error))
        return false;
    *experiment = ARENA_NEW(arena, Experiment);
    if (!experiment_read_stored(*experiment, arena, checkpoint, arguments_overrides(arguments),
                                error) ||
        (arguments->overrides.count && !overrides_check(*experiment, checkpoint, use, error)))
        return false;
    forget_gpu(&(*experiment)->spec);
    return true;
}

bool load_config_as_trained(Invocation *invocation, Experiment **experiment, Checkpoint *origin,
                            Error *error)
{
    if (!load_config(invocation, experiment, error) ||
        !weights_read_origin(*experiment, origin, error))
        return false;
    if (!origin->path)
        return true;
    const Config *given = &(*experiment)->config;
    *experiment = ARENA_NEW(invocation->arena, Experiment);
    return experiment_read_continued(*experiment, invocation->arena, given, &origin->info, error) &&
           overrides_check_fields(*experiment, origin, error);
}

/* The fields come from the training data, if the config names any, and else from the config. */
static bool describe_fields(Invocation *invocation, Experiment *experiment, Error *error)
{
    DataRequest request = {.may_describe = true,
                           .keeps_classes = true,
                           .progress = display_data_progress(&invocation->display)};
    bool ok = experiment_load_data(experiment, request, error);
    if (!ok)
        experiment_tell_notes(experiment, display_sink(&invocation->display));
    return ok;
}

static bool fail_untrained(Arena *arena, const char *path, Error *error)
{
    const char *run = run_named_like(arena, path);
    return error_set(error, STATUS_INPUT,
                     "%s is a config with no 'weights', so its model is untrained; give a "
                     "checkpoint or a run directory%s%s, or add weights=FILE",
                     path, run ? ", such as " : "", run ? run : "");
}

bool load_model(Invocation *invocation, LoadedModel *model, Error *error)
{
    const char *path = invocation->arguments.operands.items[0];
    *model = (LoadedModel){0};
    if (!is_config_path(path)) {
        if (!load_checkpoint(invocation, USE_PREDICT, &model->experiment, &model->checkpoint,
                             error))
            return false;
    } else {
        if (!load_config_as_trained(invocation, &model->experiment, &model->checkpoint, error))
            return false;
        if (!model->experiment->spec.weights)
            return fail_untrained(invocation->arena, path, error);
        if (!model->checkpoint.path && !describe_fields(invocation, model->experiment, error))
            return false;
        model->sources = sources_of(model->experiment);
    }
    model->experiment->spec.only_predicts = true;
    return true;
}

bool load_model_weights(Invocation *invocation, LoadedModel *model, Error *error)
{
    EventSink sink = display_sink(&invocation->display);
    Weights *weights = &model->weights;
    if (model->checkpoint.path
            ? !weights_trained(model->experiment, &model->checkpoint, sink, weights, error)
            : !weights_start(model->experiment, sink, weights, error))
        return false;
    program_merge_adapters(&model->experiment->program, weights->values);
    VEC_EACH (path, weights->sources)
        VEC_PUSH(invocation->arena, model->sources, *path);
    return true;
}

bool load_architectures(const Invocation *invocation, ArchitectureFiles *files, Error *error)
{
    Arena *arena = invocation->arena;
    Example own = {.path = arguments_value(&invocation->arguments, "--architecture")};
    if (own.path && !file_read(arena, own.path, TREE_MAX_BYTES, &own.content, error))
        return false;
    Examples examples = own.path ? (Examples){&own, 1, 1} : examples_list(arena);
    *files = (ArchitectureFiles){0};
    VEC_EACH (example, examples) {
        const char *text = (const char *)example->content.data;
        if (own.path || strcmp(path_folder(arena, example->path), "architectures") == 0)
            VEC_PUSH(arena, *files,
                     (ArchitectureFile){example->path,
                                        arena_substring(arena, text, example->content.size)});
    }
    return true;
}

bool load_data_and_build(Invocation *invocation, Experiment *experiment, DataRequest request,
                         Error *error)
{
    request.progress = display_data_progress(&invocation->display);
    bool ok =
        experiment_load_data(experiment, request, error) && experiment_build(experiment, error);
    experiment_tell_notes(experiment, display_sink(&invocation->display));
    return ok;
}
