#include "train/experiment.h"

#include "base/numbers.h"
#include "program/readers.h"
#include "train/generator.h"
#include "train/migrate_config.h"
#include "train/pictures.h"
#include "train/real_steps.h"

#include <inttypes.h>

enum { GENERATED_VAL_SAMPLES = 10000 };

bool experiment_read(Experiment *experiment, Error *error)
{
    Config *config = &experiment->config;
    return spec_read(config, &experiment->spec, error) &&
           data_spec_read(config, experiment->spec.data, &experiment->data, error) &&
           callbacks_read(config, config->root, &experiment->callbacks, error);
}

static bool read_as_trained(Experiment *experiment, const CheckpointInfo *run, Error *error)
{
    experiment->continues = true;
    if (!fields_from_json(experiment->config.arena, run->fields, &experiment->dataset.fields,
                          error) ||
        !migrate_config(&experiment->config, run, error) || !experiment_read(experiment, error))
        return false;
    experiment->spec.of_format_1 = checkpoint_began(run) == 1;
    return true;
}

bool experiment_read_stored(Experiment *experiment, Arena *arena, const Checkpoint *checkpoint,
                            Overrides overrides, Error *error)
{
    return config_parse_embedded(&experiment->config, arena, checkpoint->path,
                                 checkpoint->info.config, overrides, error) &&
           read_as_trained(experiment, &checkpoint->info, error);
}

bool experiment_read_continued(Experiment *experiment, Arena *arena, const Config *given,
                               const CheckpointInfo *run, Error *error)
{
    return config_copy(&experiment->config, arena, given, error) &&
           read_as_trained(experiment, run, error);
}

static bool build_program(Experiment *experiment, Error *error)
{
    return program_build(&experiment->spec, &experiment->data, &experiment->dataset,
                         &experiment->program, error);
}

/* The model that the weights were trained in. This config stands in for an export, which has none,
 * and where `rename` gives the tensors other names. */
static bool build_earlier(Arena *arena, const Experiment *experiment, Checkpoint *source,
                          Fields fields, Experiment *earlier, Error *error)
{
    bool ok = checkpoint_recognize(&source->file) && !experiment->spec.weights->naming.rename
                  ? checkpoint_open(arena, source, NULL, error) &&
                        experiment_read_stored(earlier, arena, source, (Overrides){0}, error)
                  : config_copy(&earlier->config, arena, &experiment->config, error) &&
                        experiment_read(earlier, error);
    earlier->dataset.fields = fields;
    earlier->spec.only_predicts = true;
    return ok && build_program(earlier, error);
}

/* Those of the weights' fields that a tensor in `weights.match` reads; all, if that is unknown. */
static Fields matched_fields(Arena *scratch, const Experiment *experiment, Checkpoint *source,
                             Fields all)
{
    const PatternList *match = &experiment->spec.weights->match;
    Experiment earlier = {0};
    if (!match->count || !build_earlier(scratch, experiment, source, all, &earlier, &(Error){0}))
        return all;
    Field *items = ARENA_ARRAY(experiment->config.arena, Field, (size_t)all.count);
    int count = 0;
    for (int i = 0; i < all.count; i++)
        if (all.items[i].is_next_token ? count > 0 : readers_include(&earlier.program, i, match))
            items[count++] = all.items[i];
    return (Fields){items, count};
}

/* Those that the tensors to be loaded were trained on. Loading the weights reports any fault in
 * their file. */
static Fields fields_of_weights(const Experiment *experiment)
{
    const WeightsSpec *weights = experiment->spec.weights;
    Arena *arena = experiment->config.arena;
    Arena scratch = {0};
    Error ignored;
    Checkpoint source = {0};
    Fields fields = {0};
    const char *json = weights &&
                               checkpoint_locate(&scratch, weights->file, &source.path, &ignored) &&
                               safetensors_read(&scratch, source.path, &source.file, &ignored)
                           ? safetensors_metadata(&source.file, "nntrain.fields")
                           : NULL;
    fields = json && fields_from_json(arena, arena_string(arena, json), &fields, &ignored)
                 ? matched_fields(&scratch, experiment, &source, fields)
                 : (Fields){0};
    arena_free(&scratch);
    return fields;
}

/* An embedding's rows stand for the characters that it was trained on. So a run that starts from
 * such weights keeps those, whichever its own text has. */
static Fields inherited_characters(const Experiment *experiment, Fields fields)
{
    const TextOptions *text = experiment->data.text;
    if (!fields.count || fields.items[0].tokens != TOKENS_CHARACTERS || !text ||
        experiment->data.tokenizer || (text->tokens && text->tokens != TOKENS_CHARACTERS))
        return (Fields){0};
    Arena *arena = experiment->config.arena;
    Field *items = arena_copy(arena, fields.items, (size_t)fields.count * sizeof *items);
    for (int i = 0; i < fields.count; i++)
        items[i].dim[0] = text->window;
    return (Fields){items, fields.count};
}

/* A config with weights and no training data, as a published model's, may still score other data.
 * Its fields are then as it states them, if it does. */
static Fields stated_fields(const Experiment *experiment, DataRequest request)
{
    DataSpec *bare = arena_copy(experiment->config.arena, &experiment->data, sizeof *bare);
    if (!experiment->spec.weights || bare->path || bare->splits[SPLIT_TRAIN] || !bare->named.count)
        return (Fields){0};
    bare->named.count = 0;
    request.may_describe = true;
    Dataset dataset;
    return dataset_load(experiment->config.arena, bare, &request, &dataset, &(Error){0})
               ? dataset.fields
               : (Fields){0};
}

bool experiment_load_data(Experiment *experiment, DataRequest request, Error *error)
{
    Fields trained = experiment->dataset.fields;
    if (!trained.count)
        request.inherited = fields_of_weights(experiment);
    request.trained = trained.count ? trained : inherited_characters(experiment, request.inherited);
    request.labels = experiment->spec.labels;
    request.lookups = experiment->spec.lookups;
    request.chances = experiment->spec.chances;
    request.images = experiment->spec.images;
    request.marks_all_val = experiment->spec.weights != NULL;
    request.threads = experiment->spec.threads;
    if (!request.trained.count)
        request.trained = stated_fields(experiment, request);
    return dataset_load(experiment->config.arena, &experiment->data, &request, &experiment->dataset,
                        error);
}

/* Invented tokens stand for no text, so there is no prompt to check against them. */
static bool build_written(Experiment *experiment, const SampleOptions *sample, Error *error)
{
    if (experiment->data.text && sample->count != SAMPLE_USUAL_COUNT)
        return error_at(error, tree_position(sample->tree, "count"),
                        "'count' is of pictures, and a model of text writes one sample; 'tokens' "
                        "sets its length");
    if (experiment->dataset.invented || experiment->spec.only_predicts)
        return true;
    Arena *arena = experiment->config.arena;
    GenerationRequest request = {
        .name = "sample",
        .output = sample->output,
        .tokens = sample->tokens ? sample->tokens : GENERATION_USUAL_TOKENS,
        .temperature = tree_get(sample->tree, "temperature") ? sample->temperature : 1,
        .top_k = sample->top_k,
    };
    Generation *generation = ARENA_NEW(arena, Generation);
    experiment->written = generation;
    return generator_build(arena, &experiment->program, sample->prompt, request, generation,
                           error) ||
           error_at(error, tree_position(sample->tree, "prompt"), "%s",
                    arena_string(arena, error->message));
}

static bool build_sampled(Experiment *experiment, Error *error)
{
    const SampleOptions *sample = experiment->callbacks.sample;
    if (!sample || !sample->every.count)
        return true;
    if (experiment->data.text || sample->prompt || sample->tokens || sample->top_k ||
        tree_get(sample->tree, "temperature"))
        return build_written(experiment, sample, error);
    Arena *arena = experiment->config.arena;
    const Program *program = &experiment->program;
    Position position = tree_position(sample->tree, "output");
    Prediction *prediction = ARENA_NEW(arena, Prediction);
    if (!program_predict(program, sample->output, program->generated, prediction, error))
        return error_at(error, position, "%s", arena_string(arena, error->message));
    experiment->sampled = prediction;
    return prediction_is_picture(prediction) ||
           error_at(error, position,
                    "the sample callback draws images, but %s is %s; name another in 'output'",
                    prediction->name, shape_text(arena, prediction->shape));
}

bool experiment_build(Experiment *experiment, Error *error)
{
    Dataset *dataset = &experiment->dataset;
    const Field *as_loaded = dataset->fields.items;
    experiment->spec.ranks = world_size(experiment->world);
    if (!build_program(experiment, error) ||
        !real_steps_measure(experiment->config.arena, &experiment->program,
                            experiment->spec.threads, dataset, error))
        return false;
    if (dataset->fields.items != as_loaded) {
        experiment->data_hash = NULL;
        if (!build_program(experiment, error))
            return false;
    }
    return build_sampled(experiment, error);
}

void experiment_tell_notes(const Experiment *experiment, EventSink sink)
{
    if (experiment->dataset.fallback_note)
        sink_warn(sink, "%s", experiment->dataset.fallback_note);
    VEC_EACH (note, experiment->dataset.notes)
        sink_note(sink, "%s", *note);
    VEC_EACH (note, experiment->program.notes)
        sink_note(sink, "%s", *note);
}

const char *experiment_hash_text(const Experiment *experiment, uint64_t checksum)
{
    return arena_format(experiment->config.arena, "%016" PRIx64, checksum);
}

const char *experiment_data_hash(const Experiment *experiment)
{
    if (experiment->data_hash)
        return experiment->data_hash;
    return experiment_hash_text(experiment, dataset_checksum(&experiment->dataset));
}

int64_t experiment_samples(const Experiment *experiment, SplitId split)
{
    if (!experiment->program.generated)
        return experiment->dataset.splits[split].count;
    int64_t asked = experiment->callbacks.evaluate.samples;
    if (split == SPLIT_VAL)
        return asked ? asked : GENERATED_VAL_SAMPLES;
    return split == SPLIT_TRAIN ? experiment->program.cursor.samples : 0;
}

int experiment_watched_split(const Experiment *experiment)
{
    const Callbacks *callbacks = &experiment->callbacks;
    if (!callbacks->evaluate.every.count)
        return -1;
    if (callbacks->evaluate.split != EVALUATE_AUTO)
        return callbacks->evaluate.split;
    if (experiment_samples(experiment, SPLIT_VAL))
        return SPLIT_VAL;
    if (experiment_samples(experiment, SPLIT_TEST))
        return SPLIT_TEST;
    return callbacks->early_stop || callbacks->reduce_lr ? SPLIT_TRAIN : -1;
}

bool experiment_scores(const Experiment *experiment, SplitId split)
{
    if (!experiment_samples(experiment, split))
        return false;
    /* The means over training leave out the metrics of a whole split. */
    bool has_no_other_way = experiment->program.comparisons.count &&
                            !experiment_samples(experiment, SPLIT_VAL) &&
                            !experiment_samples(experiment, SPLIT_TEST);
    return split != SPLIT_TRAIN || has_no_other_way ||
           experiment_watched_split(experiment) == SPLIT_TRAIN;
}
