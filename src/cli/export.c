#include "export/export.h"
#include "cli/load.h"
#include "draft/likeness.h"
#include "export/hub.h"
#include "train/sources.h"
#include "train/weights.h"

/* A folder's name may have dots, as models' names do, but not the ending of another format. */
static bool names_folder(const char *path)
{
    static const char *const endings[] = {".onnx", ".safetensors", ".pt",  ".pth", ".bin",
                                          ".gguf", ".h5",          ".npz", ".ckpt"};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (path_ends_with(path, endings[i]))
            return false;
    return true;
}

static bool refuse_name(const char *path, Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "-o takes a name that ends in .onnx or .safetensors, not '%s'; only a model "
                     "that started from a published one can be written as a folder",
                     path);
}

static bool check_request(const Arguments *arguments, const char *path, Error *error)
{
    if (!path)
        return error_set(error, STATUS_INPUT,
                         "export needs -o FILE.onnx, -o FILE.safetensors or -o FOLDER");
    if (path_ends_with(path, ".onnx"))
        return true;
    if (!path_ends_with(path, ".safetensors") && !names_folder(path))
        return refuse_name(path, error);
    return !arguments_has(arguments, "--output") ||
           error_set(error, STATUS_INPUT, "--output is for ONNX; %s gets every weight", path);
}

/* A checkpoint holds what an export does not, so none is ever replaced by one. */
static bool check_destination(const char *path, const LoadedModel *model, Error *error)
{
    if (!sources_check_output(path, model->sources, &model->checkpoint, error))
        return false;
    Arena arena = {0};
    FileKind kind = FILE_ABSENT;
    Safetensors file = {0};
    Error ignored;
    bool is_checkpoint = file_kind(path, &kind, &ignored) && kind == FILE_REGULAR &&
                         safetensors_read(&arena, path, &file, &ignored) &&
                         checkpoint_recognize(&file);
    arena_free(&arena);
    return !is_checkpoint ||
           error_set(error, STATUS_INPUT, "-o %s would replace a checkpoint; choose another name",
                     path);
}

static bool write_onnx(Invocation *invocation, const Export *export, const Weights *weights,
                       const char *path, Error *error)
{
    Prediction prediction;
    if (!program_predict(export->program, arguments_value(&invocation->arguments, "--output"),
                         false, &prediction, error) ||
        !weights_check_loaded(weights, prediction.graph, error) ||
        !export_onnx(invocation->arena, export, &prediction, path, error))
        return false;
    if (prediction.caveat)
        sink_warn(display_sink(&invocation->display), "%s", prediction.caveat);
    if (prediction.random)
        sink_note(display_sink(&invocation->display),
                  "%s draws noise, so an ONNX runtime will give other samples than predict does",
                  prediction.name);
    return true;
}

static bool write_weights(Invocation *invocation, const Export *export, const LoadedModel *model,
                          const char *path, Error *error)
{
    Arena *arena = invocation->arena;
    const Weights *weights = &model->weights;
    if (!names_folder(path))
        return export_safetensors(arena, export, path, error);
    if (!weights->origin)
        return refuse_name(path, error);
    Prediction whole;
    ArchitectureFiles architectures;
    return program_predict(export->program, "output", false, &whole, error) &&
           weights_check_loaded(weights, whole.graph, error) &&
           load_architectures(invocation, &architectures, error) &&
           likeness_check(model->experiment, &whole, weights->origin, architectures, error) &&
           export_hub_folder(arena, export, &whole, weights->origin, path, error);
}

static bool run(Invocation *invocation, Error *error)
{
    const char *path = arguments_value(&invocation->arguments, "-o");
    LoadedModel model;
    if (!check_request(&invocation->arguments, path, error) ||
        !load_model(invocation, &model, error) || !experiment_build(model.experiment, error) ||
        !load_model_weights(invocation, &model, error) || !check_destination(path, &model, error))
        return false;
    const Experiment *experiment = model.experiment;
    Export export = {experiment->spec.name, NNTRAIN_VERSION, &experiment->program,
                     &experiment->data, model.weights.values};
    if (path_ends_with(path, ".onnx")
            ? !write_onnx(invocation, &export, &model.weights, path, error)
            : !write_weights(invocation, &export, &model, path, error))
        return false;
    command_tell_written(invocation, "export", path);
    return true;
}

static const Flag flags[] = {
    {.name = "-o", .value = "FILE", .help = "The .onnx, .safetensors or folder to write."},
    {.name = "--output",
     .value = "NAME",
     .help = "For ONNX: a key of `outputs` (the first), or a layer."},
    QUIET_FLAG,
    {0},
};

const Command export_command = {
    .name = "export",
    .usage = "CHECKPOINT|CONFIG [KEY=VALUE ...] -o FILE.onnx|FILE.safetensors|FOLDER [--output "
             "NAME] [--quiet]",
    .summary = "Write a trained model for ONNX, PyTorch, timm or transformers.",
    .details = "The ONNX model takes a batch of any size, prepares it as training did, and has\n"
               "the class labels in its metadata. None of the training data is needed.\n"
               "A FOLDER is for a model that started from a published one, and has its form.\n",
    .syntax = {.flags = flags,
               .operand = "a checkpoint or a config",
               .most_operands = 1,
               .takes_overrides = true},
    .run = run,
};
