#include "train/weights.h"

#include "base/humanize.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/lora.h"
#include "train/weights_file.h"

#include <string.h>

static bool load_with(Arena *scratch, const char *path, const Slot *slot, const Array *array,
                      float *values, Error *error)
{
    Shape shape = slot_file_shape(slot);
    if (array->rank != shape.rank ||
        memcmp(array->dim, shape.dim, (size_t)shape.rank * sizeof *shape.dim) != 0)
        return error_set(error, STATUS_INPUT, "%s is %s in %s, but the model needs %s", slot->name,
                         dims_text(scratch, array->dim, array->rank), path,
                         shape_text(scratch, shape));
    int64_t count = shape_count(shape);
    float *tensor = arena_try_alloc(scratch, (size_t)count, sizeof(float));
    if (!tensor)
        return error_set(error, STATUS_SYSTEM, "out of memory for %s in %s", slot->name, path);
    array_to_floats(array, 0, count, tensor);
    return weights_take(path, slot, tensor, values, error);
}

static bool load(const char *path, const Slot *slot, const Array *array, float *values,
                 Error *error)
{
    Arena scratch = {0};
    bool ok = load_with(&scratch, path, slot, array, values, error);
    arena_free(&scratch);
    return ok;
}

static bool allocate(const Experiment *experiment, Weights *weights, Error *error)
{
    Arena *arena = experiment->config.arena;
    const StateTable *state = experiment->program.state;
    *weights = (Weights){.values = memory_take(arena, state->floats, sizeof(float),
                                               "the weights and the optimizer's state", error),
                         .loaded = ARENA_ARRAY(arena, bool, state->slots.count)};
    return weights->values;
}

/* After loading, since drawing a large model's weights takes longer than reading them. */
static void initialize_the_rest(const Experiment *experiment, Weights *weights)
{
    const StateTable *state = experiment->program.state;
    for (int i = 0; i < state->slots.count; i++)
        if (!weights->loaded[i])
            slot_initialize(&state->slots.items[i], (uint64_t)experiment->spec.seed,
                            weights->values);
}

bool weights_blank(const Experiment *experiment, Weights *weights, Error *error)
{
    if (!allocate(experiment, weights, error))
        return false;
    initialize_the_rest(experiment, weights);
    return true;
}

/* Under another alpha, a checkpoint's factors would make another model than the one it trained. */
static bool check_lora_scale(const Experiment *experiment, const Checkpoint *checkpoint,
                             const Weights *weights, Error *error)
{
    const StateTable *state = experiment->program.state;
    bool has_factors = false;
    for (int i = 0; i < state->slots.count; i++)
        has_factors |= state->slots.items[i].is_adapter && weights->loaded[i];
    if (!has_factors || !checkpoint->info.config)
        return true;
    Arena arena = {0};
    Experiment before = {0};
    bool ok = experiment_read_stored(&before, &arena, checkpoint, (Overrides){0}, error);
    const LoraSpec *then = before.spec.lora;
    const LoraSpec *now = experiment->spec.lora;
    if (ok && then && lora_scale(then) != lora_scale(now))
        ok = error_set(error, STATUS_INPUT,
                       "%s has factors that were learned with another lora.alpha, and this one "
                       "would multiply their effect by %g; give lora.alpha=%s, or merge them first "
                       "with `nntrain export`",
                       checkpoint->path, lora_scale(now) / lora_scale(then),
                       number_text(lora_scale(then) * then->rank).text);
    arena_free(&arena);
    return ok;
}

static bool load_configured(const Experiment *experiment, EventSink sink, Weights *weights,
                            Error *error)
{
    const WeightsSpec *spec = experiment->spec.weights;
    if (!spec)
        return true;
    Arena *arena = experiment->config.arena;
    Arena scratch = {0};
    WeightsFile file;
    bool ok = weights_file_open(&file, &scratch, spec, sink, error) &&
              weights_file_load(&file, &experiment->program, sink, weights->values, weights->loaded,
                                error) &&
              check_lora_scale(experiment, &file.source, weights, error);
    if (file.source.info.origin)
        weights->origin = arena_string(arena, file.source.info.origin);
    VEC_EACH (path, file.paths)
        VEC_PUSH(arena, weights->sources, arena_string(arena, *path));
    const CheckpointInfo *parent = &file.source.info;
    if (ok && parent->lineage)
        weights->parent = (CheckpointInfo){.config = arena_string(arena, parent->config),
                                           .data = arena_string(arena, parent->data),
                                           .holdout = arena_string(arena, parent->holdout),
                                           .sources = arena_string(arena, parent->sources),
                                           .lineage = arena_string(arena, parent->lineage)};
    if (!ok && error->status == STATUS_INPUT)
        error_fill_at(error, tree_position(experiment->config.root, "weights"), "%s",
                      error->message);
    arena_free(&scratch);
    return ok;
}

bool weights_read_origin(const Experiment *experiment, Checkpoint *origin, Error *error)
{
    const WeightsSpec *spec = experiment->spec.weights;
    WeightsFile file;
    *origin = (Checkpoint){0};
    if (!spec || spec->match.count || spec->naming.strip || spec->naming.rename)
        return true;
    if (!weights_file_open(&file, experiment->config.arena, spec, sink_silent(), error))
        return error->status == STATUS_INPUT; /* which loading them reports, with its place */
    if (file.source.info.fields)
        *origin = file.source;
    return true;
}

/* `freeze: "*"` beside `lora` takes in a new head too, and one of zeros passes no gradient. */
static bool check_new_layers_learn(const Experiment *experiment, const Weights *weights,
                                   Error *error)
{
    const Spec *spec = &experiment->spec;
    const StateTable *state = experiment->program.state;
    for (int i = 0; spec->lora && spec->weights && !spec->only_predicts && i < state->slots.count;
         i++) {
        const Slot *slot = &state->slots.items[i];
        if (slot->role == SLOT_PARAMETER && slot->shape.rank > 1 && !weights->loaded[i] &&
            program_never_changes(&experiment->program, slot->name))
            return error_at(error, tree_position(experiment->config.root, "freeze"),
                            "%s starts afresh and is frozen, so it would stay untrained; add "
                            "\"!%.*s\" to 'freeze'",
                            slot->name, (int)strcspn(slot->name, "."), slot->name);
    }
    return true;
}

bool weights_start(const Experiment *experiment, EventSink sink, Weights *weights, Error *error)
{
    if (!allocate(experiment, weights, error) ||
        !load_configured(experiment, sink, weights, error) ||
        !check_new_layers_learn(experiment, weights, error))
        return false;
    initialize_the_rest(experiment, weights);
    program_start_state(&experiment->program, weights->values);
    return true;
}

static bool load_model(const Experiment *experiment, const Checkpoint *checkpoint, Weights *weights,
                       Error *error)
{
    const StateTable *state = experiment->program.state;
    if (!allocate(experiment, weights, error))
        return false;
    weights->origin = checkpoint->info.origin;
    VEC_EACH (slot, state->slots) {
        if (!slot_is_of_model(slot))
            continue;
        const Array *array = safetensors_find(&checkpoint->file, slot->name);
        if (!array)
            return error_set(error, STATUS_INPUT, "%s has no tensor %s, which the model needs",
                             checkpoint->path, slot->name);
        if (!load(checkpoint->path, slot, array, weights->values, error))
            return false;
        weights->loaded[slot - state->slots.items] = true;
    }
    initialize_the_rest(experiment, weights);
    return check_lora_scale(experiment, checkpoint, weights, error);
}

bool weights_check_loaded(const Weights *weights, const Graph *graph, Error *error)
{
    Arena arena = {0};
    const bool *needed = graph_needed(graph, &arena);
    Names fresh = {0};
    for (Value value = 1; value < graph->nodes.count; value++) {
        const Node *node = graph_node(graph, value);
        if (!needed[value] || node->op != OP_STATE || weights->loaded[node->as.slot])
            continue;
        const Slot *slot = &graph->state->slots.items[node->as.slot];
        if (slot_is_of_model(slot) && !slot->is_adapter)
            VEC_PUSH(&arena, fresh, slot->name);
    }
    bool ok = !fresh.count ||
              error_set(error, STATUS_INPUT,
                        "the result rests on %s, which weights.match leaves untrained; train "
                        "this config and give its run, or name an earlier layer with --output",
                        format_names(&arena, fresh));
    arena_free(&arena);
    return ok;
}

bool weights_trained(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                     Weights *weights, Error *error)
{
    return load_model(experiment, checkpoint, weights, error) &&
           load_configured(experiment, sink, weights, error);
}

bool weights_resume(const Experiment *experiment, const Checkpoint *checkpoint, EventSink sink,
                    Weights *weights, Error *error)
{
    if (!load_model(experiment, checkpoint, weights, error))
        return false;
    program_start_state(&experiment->program, weights->values);
    Arena *arena = experiment->config.arena;
    Names fresh = {0};
    VEC_EACH (slot, experiment->program.state->slots) {
        /* A run that drops `ema` goes on from its own weights, and not from their average. */
        const char *raw = arena_format(arena, "optimizer.weights.%s", slot->name);
        const Array *own = safetensors_find(&checkpoint->file, raw);
        if (own && state_find(experiment->program.state, raw) < 0 &&
            !load(checkpoint->path, slot, own, weights->values, error))
            return false;
        if (slot->role != SLOT_OPTIMIZER)
            continue;
        const Array *array = safetensors_find(&checkpoint->file, slot->name);
        if (!array)
            VEC_PUSH(arena, fresh, slot->name);
        else if (!load(checkpoint->path, slot, array, weights->values, error))
            return false;
    }
    if (fresh.count)
        sink_warn(sink, "optimizer state that the checkpoint lacks starts afresh: %s",
                  format_names(arena, fresh));
    return true;
}
