#include "program/spec.h"

#include "base/suggest.h"
#include "config/resolved.h"
#include "data/spec.h"
#include "model/field_uses.h"
#include "model/layer.h"
#include "model/lora.h"
#include "model/optimizer_spec.h"
#include "model/read.h"
#include "program/augment/augment.h"
#include "program/augment/test_augment.h"
#include "program/phase.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const Option weights_options[] = {
    OPTION_SOURCE(WeightsSpec, tree),
    OPTION(WeightsSpec, file, PATH,
           "A safetensors file, a published model's folder, or a run directory.", .required = true),
    OPTION(WeightsSpec, match, PATTERNS,
           "The tensors to load, each of which must be there. The default is all."),
    OPTION_INCLUDE(WeightsSpec, naming, &naming_schema),
};

static const Schema weights_schema = SCHEMA("weights", WeightsSpec, weights_options,
                                            .shorthand = "file", .help = "Weights to start from.");

static const Option monitor_options[] = {
    OPTION_SOURCE(MonitorSpec, tree),
    OPTION(
        MonitorSpec, metric, STRING,
        "The loss, one of its terms or a metric. The default is the first metric, if it is plain "
        "which way that is better, and else the loss."),
    OPTION(MonitorSpec, mode, CHOICE, "Which way is better. auto follows from the expression.",
           .fallback = "auto", .choices = CHOICES("auto", "min", "max")),
};

static const Schema monitor_schema = SCHEMA("monitor", MonitorSpec, monitor_options,
                                            .shorthand = "metric", .help = "What \"best\" means.");

static const Option train_options[] = {
    OPTION_SOURCE(TrainSpec, tree),
    OPTION(TrainSpec, epochs, INT,
           "Passes over the training data, in all. The default is 1, if nothing else ends the run.",
           .range = "[1, 1000000000]"),
    OPTION(TrainSpec, steps, INT,
           "Optimizer steps, in all. With epochs too, whichever comes first ends the run.",
           .range = "[1, 1e15]"),
    OPTION(TrainSpec, batch_size, INT, "Samples in a batch.", .fallback = "32",
           .range = "[1, 1048576]"),
    OPTION(TrainSpec, shuffle, BOOL, "Take the samples in a new order each epoch.",
           .fallback = "true"),
    OPTION(TrainSpec, drop_last, BOOL, "Leave out an epoch's last batch if it is short.",
           .fallback = "false"),
    OPTION(TrainSpec, time_limit, INTERVAL, "Stop and save after this long.", .only_seconds = true,
           .range = "(0, inf)"),
    OPTION(TrainSpec, accumulate, INT, "Batches whose gradients make one optimizer step.",
           .fallback = "1", .range = "[1, 65536]"),
    OPTION(TrainSpec, ema, NUMBER,
           "Evaluate and save a moving average of the weights, with this decay.",
           .range = "[0, 1)"),
};

static const Schema train_schema =
    SCHEMA("train", TrainSpec, train_options, .help = "How long to train, and in what batches.");

static const Option spec_options[] = {
    OPTION(Spec, name, STRING, "The run's name. The default is the config file's."),
    OPTION(Spec, seed, INT, "The seed of everything random.", .fallback = "1", .range = "[0, inf)"),
    OPTION_INCLUDE(Spec, loader, &config_schema),
    OPTION_NAMED("device", Spec, device_name, STRING,
                 "auto, cpu, cuda or cuda:N. Only auto falls back to the CPU.", .fallback = "auto"),
    OPTION(Spec, precision, CHOICE,
           "The precision of matrix products and convolutions. Weights stay fp32.",
           .fallback = "tf32", .choices = CHOICES("fp32", "tf32", "bf16")),
    OPTION(Spec, engine, CHOICE, "How the GPU runs the model.", .fallback = "auto",
           .choices = CHOICES("auto", "library", "resident")),
    OPTION(Spec, threads, INT,
           "CPU threads. The default is one for each core that the process may use.",
           .range = "[1, 4096]"),
    OPTION(Spec, weights, POINTER, "Start from these weights, at step 0.",
           .schema = &weights_schema),
    OPTION(Spec, freeze, PATTERNS, "Parts that are never updated, and behave as in evaluation."),
    OPTION(Spec, lora, POINTER, "Learn low-rank changes to matrices, in their place.",
           .schema = &lora_schema),
    OPTION(Spec, data, TREE, "The fields and splits.", .schema = &data_schema),
    OPTION(Spec, model, TREE, "The layers. The first reads the field x.",
           .variants = &layer_variants, .holds = HOLDS_LIST),
    OPTION(Spec, networks, TREE, "Named sub-models, which expressions call.",
           .schema = &network_schema, .holds = HOLDS_MAP),
    OPTION(Spec, outputs, TREE, "Named expressions, for predict and for other expressions.",
           .holds = HOLDS_MAP),
    OPTION(Spec, loss, TREE, "An expression, or a map of named terms to sum."),
    OPTION(Spec, class_weights, TREE,
           "How much each class of y counts in the loss: balanced, a list, or a map of classes to "
           "weights."),
    OPTION(Spec, phases, TREE, "In place of loss: several updates in each step.",
           .schema = &phase_schema, .holds = HOLDS_LIST),
    OPTION(Spec, metrics, TREE, "A list of names, or a map of names to expressions."),
    OPTION(Spec, test_augment, VARIANTS,
           "Outside training, average the model over these views of each image.",
           .variants = &test_augment_variants),
    OPTION(Spec, monitor, STRUCT, "What \"best\" means.", .schema = &monitor_schema),
    OPTION(Spec, optimizer, TREE, "How the weights are updated. The default is adam.",
           .variants = &optimizer_variants),
    OPTION(Spec, train, STRUCT, "How long to train, and in what batches.", .schema = &train_schema),
    OPTION(Spec, callbacks, TREE, "What happens at intervals during training."),
};

const Schema spec_schema = SCHEMA("the config", Spec, spec_options, .help = "A training run.");

static bool read_device(Spec *spec, Error *error)
{
    static const char *const kinds[] = {
        [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_CUDA] = "cuda"};
    const char *name = spec->device_name;
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        spec->device = (DeviceSpec){(DeviceKind)kind, -1};
        if (words_alike(name, kinds[kind]))
            return true;
    }
    const char *digits = strncasecmp(name, "cuda:", 5) ? "" : name + 5;
    size_t length = strlen(digits);
    if (length == 0 || length > 4 || strspn(digits, "0123456789") < length)
        return error_at(error, tree_position(spec->config->root, "device"),
                        "unknown device '%s'; use auto, cpu, cuda or cuda:N", name);
    spec->device = (DeviceSpec){DEVICE_CUDA, (int)strtol(digits, NULL, 10)};
    return true;
}

/* The name becomes a folder under runs/, so it must not lead anywhere else. */
static bool read_name(Spec *spec, Error *error)
{
    enum { MAX_RUN_NAME = 200 };
    Config *config = spec->config;
    if (!spec->name) {
        spec->name = *config->stem && *config->stem != '.' ? config->stem : "run";
        config_note_default(config, config->root, "name", spec->name);
    }
    bool fit = *spec->name && *spec->name != '.' && strlen(spec->name) <= MAX_RUN_NAME;
    for (const char *c = spec->name; *c; c++)
        fit &= *c != '/' && (unsigned char)*c >= ' ';
    if (!fit)
        return error_at(error, tree_position(config->root, "name"),
                        "the run's name becomes a folder's, so give a 'name' of 1 to %d bytes, "
                        "with no '/', control character or leading '.'",
                        MAX_RUN_NAME);
    return true;
}

bool spec_read(Config *config, Spec *spec, Error *error)
{
    config->top = &spec_schema;
    if (!options_read(config, &spec_schema, config->root, spec, error))
        return false;
    spec->config = config;
    TrainSpec *train = &spec->train;
    if (!train->epochs && !train->steps && train->time_limit.unit == INTERVAL_NONE)
        train->epochs = 1;
    spec->labels = fields_used_as(config, AS_LABELS);
    spec->lookups = fields_used_as(config, AS_LOOKUPS);
    spec->chances = fields_used_as(config, AS_CHANCES);
    spec->images = fields_used_as(config, AS_IMAGES);
    augment_add_images(config, &spec->images);
    return read_name(spec, error) && read_device(spec, error) &&
           (!spec->weights || naming_check(&spec->weights->naming, error));
}
