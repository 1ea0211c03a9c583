#include "program/program.h"

#include "base/text.h"
#include "model/lora.h"
#include "model/optimizer_spec.h"
#include "model/read.h"
#include "model/scope.h"
#include "model/tensor.h"
#include "program/augment/augment.h"
#include "program/chances.h"
#include "program/fillers.h"
#include "program/foresight.h"
#include "program/training.h"

#include <string.h>

static bool plan_cursor(const Spec *spec, int64_t samples, Program *program, Error *error)
{
    const TrainSpec *train = &spec->train;
    if (program->generated)
        samples = (int64_t)GENERATED_EPOCH_STEPS * train->accumulate * train->batch_size;
    else if (samples == 0)
        samples = train->batch_size;
    if (samples > UINT32_MAX)
        return error_at(error, tree_position(train->tree, "accumulate"),
                        "an epoch would have %lld samples; the limit is %u", (long long)samples,
                        UINT32_MAX);
    int64_t batches =
        train->drop_last ? samples / train->batch_size : ceil_div(samples, train->batch_size);
    if (batches == 0)
        return error_at(error, tree_position(train->tree, "drop_last"),
                        "drop_last leaves no batch of %d from %lld samples; lower train.batch_size",
                        train->batch_size, (long long)samples);
    program->cursor = (Cursor){.seed = (uint64_t)spec->seed,
                               .samples = (uint32_t)samples,
                               .batch_size = (uint32_t)train->batch_size,
                               .batches_per_epoch = (uint32_t)batches,
                               .accumulate = (uint32_t)train->accumulate,
                               .shuffle = train->shuffle && !program->generated,
                               .lr_scale = 1};
    Model *model = &program->source->model;
    model->batch_size = (int)min64(train->batch_size, samples);
    model->batch_rows = (int)(model->batch_size / max64(spec->ranks, 1));
    program->steps_per_epoch = cursor_steps_per_epoch(&program->cursor);
    program->source->inputs.steps_per_epoch = program->steps_per_epoch;
    int64_t by_epochs = train->epochs ? train->epochs * program->steps_per_epoch : INT64_MAX;
    program->ends_by_steps = train->steps && train->steps <= by_epochs;
    program->total_steps = program->ends_by_steps ? train->steps : by_epochs;
    program->source->pace =
        (Pace){program->steps_per_epoch, program->total_steps, train->accumulate};
    return true;
}

/* Elsewhere the name would mean the field or layer, and `predict` would disagree. */
static void check_output_name(Lowering *lw, const Definition *output)
{
    size_t length = strlen(output->name);
    bool alias = output->expr->kind == EXPR_NAME && !strcmp(output->expr->name, output->name);
    bool taken = table_get(&lw->field_names, output->name, length) != TABLE_ABSENT ||
                 table_get(&lw->model->main_layer_names, output->name, length) != TABLE_ABSENT ||
                 (lw->model->main && !strcmp(output->name, "output"));
    lowering_point(lw, output->position, NULL);
    if (taken && !alias)
        graph_fail(lw->graph,
                   "'%s' already names a field or a layer; give this output another name",
                   output->name);
}

static bool survey(ProgramSource *source, Error *error)
{
    Model *model = &source->model;
    Lowering *lw = lowering_new(model, MODE_INFER);
    source->survey = lw;
    inputs_lower(lw, &source->inputs, FEED_EVALUATION);
    VEC_EACH (output, model->outputs)
        check_output_name(lw, output);
    source->survey_meters = objective_measure(lw, &source->objective, "survey", (VariantList){0});
    if (model->main)
        scope_find(lw, "output");
    for (int i = 0; i < model->outputs.count; i++)
        scope_output(lw, i);
    source->model_slots = model->state->slots.count;
    return graph_check(lw->graph, error) && inputs_describe(&source->inputs, lw, error);
}

static bool check_patterns(const ProgramSource *source, Error *error)
{
    const Model *model = &source->model;
    Config *config = model->config;
    Names names = {0};
    for (int slot = 0; slot < source->model_slots; slot++)
        VEC_PUSH(config->arena, names, model->state->slots.items[slot].name);
    for (int i = 0; i < source->objective.phases.count; i++)
        if (!optimizer_check_groups(&source->objective.phases.items[i].optimizer, names.items,
                                    names.count, error))
            return false;
    for (int i = 0; i < model->rows.count; i++)
        VEC_PUSH(config->arena, names, model->rows.items[i].name);
    return lora_check(model, error) &&
           names_check_patterns(&model->freeze, names.items, names.count,
                                tree_position(config->root, "freeze"), error);
}

static Graph *evaluation(ProgramSource *source, Comparisons *comparisons)
{
    Lowering *lw = lowering_new(&source->model, MODE_INFER);
    inputs_lower(lw, &source->inputs, FEED_EVALUATION);
    meters_commit(lw, &source->objective,
                  objective_measure(lw, &source->objective, "eval", source->spec->test_augment));
    *comparisons = comparisons_commit(lw);
    return lw->graph;
}

static bool build_graphs(ProgramSource *source, Program *program, Error *error)
{
    program->eval = evaluation(source, &program->comparisons);
    program->train = training_step(source, &program->trainable);
    if (!graph_check(program->eval, error) || !graph_check(program->train, error))
        return false;
    if (!source->model.wants_first_batch)
        return true;
    const Graph *init = training_init(source);
    program->init = init->assignments.count ? init : NULL;
    return graph_check(init, error);
}

/* Random weights are of use where they are frozen on purpose, but otherwise predict would answer
 * with noise. */
static void check_default_output(ProgramSource *source)
{
    Model *model = &source->model;
    Lowering *lw = source->survey;
    if (source->spec->weights || (!model->outputs.count && !model->main))
        return;
    const char *name = model->outputs.count ? model->outputs.items[0].name : "output";
    Value output = scope_find(lw, name);
    const bool *needed = tensor_ancestors(lw->graph, lw->graph->arena, output);
    for (Value value = output; value > 0; value--) {
        const Node *node = graph_node(lw->graph, value);
        if (!needed[value] || node->op != OP_STATE || !source->neglected[node->as.slot])
            continue;
        lowering_point(lw, node->position, NULL);
        lowering_object(
            lw,
            "no loss trains %s, but '%s', which predict gives, depends on it; use it in "
            "a loss, put another of 'outputs' first, or list it in 'freeze' to keep it "
            "random",
            model->state->slots.items[node->as.slot].name, name);
    }
}

static void summarize(const ProgramSource *source, Program *program)
{
    const Model *model = &source->model;
    Arena *arena = model->config->arena;
    program->state = model->state;
    program->objection = model->objection;
    program->fields = source->inputs.fields;
    program->layers = model->rows;
    for (int i = 0; i < model->rows.count; i++)
        program->parameters += model->rows.items[i].parameters;
    for (int i = 0; i < model->outputs.count; i++)
        VEC_PUSH(arena, program->outputs, model->outputs.items[i].name);
    if (model->main)
        VEC_PUSH(arena, program->outputs, "output");
}

/* Not an error, since a config may inherit a network, or hold one for those that extend it. */
static void note_uncalled_networks(const Model *model, Program *program)
{
    Arena *arena = model->config->arena;
    VEC_EACH (network, model->networks) {
        if (network->called || network == model->main)
            continue;
        VEC_PUSH(arena, program->notes,
                 text_at(arena, network->tree->key_position,
                         "nothing calls the network '%s', so it has no weights and is not trained; "
                         "call it in a loss or an output, or remove it with networks.%s=null",
                         network->name, network->name));
    }
}

bool program_build(const Spec *spec, const DataSpec *data, const Dataset *dataset, Program *program,
                   Error *error)
{
    Config *config = spec->config;
    config->classes = dataset_classes(dataset);
    ProgramSource *source = ARENA_NEW(config->arena, ProgramSource);
    source->spec = spec;
    *program = (Program){.source = source};
    if (!inputs_read(spec, data, dataset, &source->inputs, error) ||
        !model_read(config, spec->freeze, &source->model, error) ||
        !objective_read(spec, &source->objective, error))
        return false;

    source->model.lora = spec->lora;
    source->model.merged = spec->only_predicts;
    program->generated = source->inputs.generated.count > 0;
    if (!plan_cursor(spec, dataset->splits[SPLIT_TRAIN].count, program, error) ||
        !survey(source, error) || !check_patterns(source, error))
        return false;
    if (!spec->only_predicts) {
        if (!monitor_choose(source, &program->monitor, error) ||
            !build_graphs(source, program, error))
            return false;
        check_default_output(source);
        foresight_check(source->survey, source->survey_meters[0]);
        fillers_check(source->survey, dataset);
        chances_check(source->survey, dataset);
    }
    summarize(source, program);
    note_uncalled_networks(&source->model, program);
    return true;
}

void program_start_state(const Program *program, float *values)
{
    const ProgramSource *source = program->source;
    const Slot *slots = program->state->slots.items;
    for (int slot = 0; source->raw_slots && slot < source->model_slots; slot++)
        if (source->raw_slots[slot])
            memcpy(values + slots[source->raw_slots[slot]].offset, values + slots[slot].offset,
                   (size_t)shape_count(slots[slot].shape) * sizeof(float));
}

void program_merge_adapters(const Program *program, float *values)
{
    if (program->source->model.merged)
        lora_merge(&program->source->model, values);
}

bool program_never_changes(const Program *program, const char *name)
{
    const Model *model = &program->source->model;
    return model_frozen(model, name) &&
           table_get(&model->lora_frozen, name, strlen(name)) == TABLE_ABSENT;
}

double program_learning_rate(const Program *program, int64_t step)
{
    const ProgramSource *source = program->source;
    return optimizer_rate(&source->objective.phases.items[0].optimizer, &source->pace, step);
}

bool program_rates_agree(const Program *program, const Program *other, int64_t step)
{
    const ProgramSource *source = program->source;
    VEC_EACH (phase, source->objective.phases)
        if (!optimizer_rates_agree(&phase->optimizer, &source->pace, &other->source->pace, step))
            return false;
    return true;
}

const uint8_t *program_coins(const Program *program, int64_t samples)
{
    const ProgramSource *source = program->source;
    if (!augment_alternates(source->inputs.augmentations) || program->generated)
        return NULL;
    uint8_t *coins = ARENA_ARRAY(source->spec->config->arena, uint8_t, samples);
    uint32_t stream = (uint32_t)hash_bytes(0, "coins", strlen("coins"));
    for (int64_t i = 0; i < samples; i++)
        coins[i] = random_uniform(program->cursor.seed, stream, (uint64_t)i, 0) < 0.5F;
    return coins;
}
