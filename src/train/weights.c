#include "train/weights.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "train/best.h"

#include <math.h>
#include <string.h>

#define OPTIMIZER_PREFIX "optimizer."

enum { NAMES_SHOWN = 4 };

static bool is_of_model(const Slot *slot)
{
    return slot->role == SLOT_PARAMETER || slot->role == SLOT_STATISTIC;
}

static const char *without_prefix(const char *name, const char *prefix)
{
    return prefix && strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

/* "a, b, c, d and 7 more" */
static const char *list_names(Arena *arena, Names names)
{
    Text text = {.arena = arena};
    for (int i = 0; i < names.count && i < NAMES_SHOWN; i++)
        text_printf(&text, "%s%s", i ? ", " : "", names.items[i]);
    if (names.count > NAMES_SHOWN)
        text_printf(&text, " and %d more", names.count - NAMES_SHOWN);
    return text_string(&text);
}

static bool fits(const Slot *slot, const Array *array)
{
    Shape shape = slot_file_shape(slot);
    return array->rank == shape.rank &&
           memcmp(array->dim, shape.dim, (size_t)shape.rank * sizeof *shape.dim) == 0;
}

static bool load_with(Arena *scratch, const char *path, const Slot *slot, const Array *array,
                      float *values, Error *error)
{
    Shape shape = slot_file_shape(slot);
    if (!fits(slot, array))
        return error_set(error, STATUS_INPUT, "%s is %s in %s, but the model needs %s", slot->name,
                         dims_text(scratch, array->dim, array->rank), path,
                         shape_text(scratch, shape));
    int64_t count = shape_count(shape);
    float *tensor = arena_try_alloc(scratch, (size_t)count, sizeof(float));
    if (!tensor)
        return error_set(error, STATUS_SYSTEM, "out of memory for %s in %s", slot->name, path);
    array_to_floats(array, 0, count, tensor);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(tensor[i]))
            return error_set(error, STATUS_INPUT, "%s in %s is not finite", slot->name, path);
    slot_from_file_order(slot, tensor, values);
    return true;
}

static bool load(const char *path, const Slot *slot, const Array *array, float *values,
                 Error *error)
{
    Arena scratch = {0};
    bool ok = load_with(&scratch, path, slot, array, values, error);
    arena_free(&scratch);
    return ok;
}

bool weights_blank(const Experiment *experiment, Weights *weights, Error *error)
{
    Arena *arena = experiment->config.arena;
    const StateTable *state = experiment->program.state;
    *weights = (Weights){.values = memory_take(arena, state->floats, sizeof(float),
                                               "the weights and the optimizer's state", error)};
    if (!weights->values)
        return false;
    state_initialize(state, (uint64_t)experiment->spec.seed, weights->values);
    return true;
}

/* The file that `weights` names, seen through its `strip`. */
typedef struct {
    Arena *arena;
    const WeightsSpec *spec;
    Fields fields;     /* of the model that it is loaded into */
    Checkpoint source; /* or only its path and file, for plain weights */
    Table names;       /* to the index of the tensor */
} WeightsFile;

static bool open_weights(WeightsFile *file, EventSink sink, Error *error)
{
    Checkpoint *source = &file->source;
    if (!checkpoint_locate(file->arena, file->spec->file, &source->path, error) ||
        !safetensors_read(file->arena, source->path, &source->file, error) ||
        (checkpoint_recognize(&source->file) &&
         (!checkpoint_open(file->arena, source, NULL, error) ||
          !best_choose(file->arena, file->spec->file, sink, source, error))))
        return false;
    /* A name that had the prefix wins over one that is the same without it. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < source->file.tensors.count; i++) {
            const char *whole = source->file.tensors.items[i].name;
            const char *name = without_prefix(whole, file->spec->strip);
            if (name != whole && *name == '.')
                name++;
            if ((name != whole) == (pass == 0))
                table_intern(&file->names, name, strlen(name), i);
        }
    }
    return true;
}

/* Not an error, since a config may be given another file, whose names need no stripping. */
static void note_idle_strip(const WeightsFile *file, EventSink sink)
{
    const char *prefix = file->spec->strip;
    if (!prefix || !*prefix)
        return;
    Names names = {0};
    VEC_EACH (tensor, file->source.file.tensors) {
        if (without_prefix(tensor->name, prefix) != tensor->name)
            return;
        VEC_PUSH(file->arena, names, tensor->name);
    }
    sink_note(
        sink, "%s",
        text_at(file->arena, tree_position(file->spec->tree, "strip"),
                "weights.strip has no effect, since no name in %s starts with '%s' (it has %s); "
                "correct or remove it",
                file->source.path, prefix, list_names(file->arena, names)));
}

static bool fail_missing(const WeightsFile *file, const char *name, Error *error)
{
    Suggestion near = {.word = name};
    const char *advice = "; weights.match chooses the tensors to load";
    VEC_EACH (tensor, file->source.file.tensors) {
        if (without_prefix(tensor->name, OPTIMIZER_PREFIX) != tensor->name)
            continue;
        suggestion_offer(&near, tensor->name);
        int extra = (int)strlen(tensor->name) - (int)strlen(name);
        if (extra > 0 && tensor->name[extra - 1] == '.' && !strcmp(tensor->name + extra, name))
            advice = arena_format(file->arena, "; it has %s, so try weights.strip=%.*s",
                                  tensor->name, extra, tensor->name);
    }
    const char *nearest =
        near.best ? arena_format(file->arena, " (the nearest is %s)", near.best) : "";
    return error_set(error, STATUS_INPUT, "%s has no tensor %s%s%s", file->source.path, name,
                     nearest, advice);
}

/* Completes the error of a tensor that does not fit. In fine-tuning the cause is images of another
 * size, or else a head for other classes. */
static bool advise_on_misfit(const WeightsFile *file, const char *name, Error *error)
{
    Arena *arena = file->arena;
    const char *misfit = arena_string(arena, error->message);
    Fields trained = {0};
    Error ignored;
    if (file->source.info.fields)
        fields_from_json(arena, file->source.info.fields, &trained, &ignored);
    for (int i = 0; i < trained.count; i++) {
        const Field *then = &trained.items[i];
        int index = fields_find(file->fields, then->name);
        const Field *now = index < 0 ? then : &file->fields.items[index];
        if (field_is_image(then) && field_is_image(now) && field_size(then) != field_size(now))
            return error_set(error, STATUS_INPUT,
                             "%s; to convert the images to what it was trained on, add "
                             "'data.fields.%s.shape=%s'",
                             misfit, then->name, dims_text(arena, then->dim, then->rank));
    }
    const char *dot = strrchr(name, '.');
    return error_set(error, STATUS_INPUT,
                     "%s; to start that layer afresh, leave it out with 'weights.match=!%.*s'",
                     misfit, (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool check_patterns(const WeightsFile *file, const StateTable *state, Error *error)
{
    Names names = {0};
    VEC_EACH (slot, state->slots)
        if (is_of_model(slot))
            VEC_PUSH(file->arena, names, slot->name);
    const char *unused = patterns_find_unused(&file->spec->match, names.items, names.count);
    if (unused)
        return error_set(error, STATUS_INPUT, "'%s' matches none of the model's tensors (%s)",
                         unused, list_names(file->arena, names));
    VEC_EACH (name, names)
        if (patterns_select(&file->spec->match, *name))
            return true;
    return !file->spec->match.count ||
           error_set(error, STATUS_INPUT,
                     "weights.match leaves out every tensor, so nothing would be loaded; select "
                     "some, or start afresh with weights=null");
}

static bool load_selected(const WeightsFile *file, const StateTable *state, EventSink sink,
                          float *values, Error *error)
{
    const Safetensors *tensors = &file->source.file;
    const PatternList *match = &file->spec->match;
    bool *used = ARENA_ARRAY(file->arena, bool, tensors->tensors.count);
    note_idle_strip(file, sink);
    VEC_EACH (slot, state->slots) {
        if (!is_of_model(slot) || (match->count && !patterns_select(match, slot->name)))
            continue;
        int index = table_get(&file->names, slot->name, strlen(slot->name));
        if (index == TABLE_ABSENT)
            return fail_missing(file, slot->name, error);
        const Array *array = &tensors->tensors.items[index].array;
        if (!load(file->source.path, slot, array, values, error))
            return !fits(slot, array) && advise_on_misfit(file, slot->name, error);
        used[index] = true;
    }
    Names unused = {0};
    for (int i = 0; i < tensors->tensors.count; i++) {
        const char *name = tensors->tensors.items[i].name;
        if (!used[i] && without_prefix(name, OPTIMIZER_PREFIX) == name)
            VEC_PUSH(file->arena, unused, name);
    }
    if (unused.count)
        sink_note(sink, "not used from %s: %s", file->source.path, list_names(file->arena, unused));
    return true;
}

static bool load_configured(const Experiment *experiment, EventSink sink, Weights *weights,
                            Error *error)
{
    const WeightsSpec *spec = experiment->spec.weights;
    if (!spec)
        return true;
    Arena scratch = {0};
    WeightsFile file = {.arena = &scratch,
                        .spec = spec,
                        .fields = experiment->program.fields,
                        .names = {.arena = &scratch}};
    const StateTable *state = experiment->program.state;
    bool ok = check_patterns(&file, state, error) && open_weights(&file, sink, error) &&
              load_selected(&file, state, sink, weights->values, error);
    if (ok)
        weights->source = arena_string(experiment->config.arena, file.source.path);
    else if (error->status == STATUS_INPUT)
        error_fill_at(error, tree_position(experiment->config.root, "weights"), "%s",
                      error->message);
    arena_free(&scratch);
    return ok;
}

bool weights_read_origin(const Experiment *experiment, Checkpoint *origin, Error *error)
{
    Arena *arena = experiment->config.arena;
    WeightsFile file = {
        .arena = arena, .spec = experiment->spec.weights, .names = {.arena = arena}};
    *origin = (Checkpoint){0};
    if (!file.spec || file.spec->match.count || file.spec->strip)
        return true;
    if (!open_weights(&file, sink_silent(), error))
        return error->status == STATUS_INPUT; /* which loading them reports, with its place */
    if (file.source.info.fields)
        *origin = file.source;
    return true;
}

bool weights_start(const Experiment *experiment, EventSink sink, Weights *weights, Error *error)
{
    if (!weights_blank(experiment, weights, error) ||
        !load_configured(experiment, sink, weights, error))
        return false;
    program_start_state(&experiment->program, weights->values);
    return true;
}

static bool load_model(const Experiment *experiment, const Checkpoint *checkpoint, Weights *weights,
                       Error *error)
{
    if (!weights_blank(experiment, weights, error))
        return false;
    VEC_EACH (slot, experiment->program.state->slots) {
        if (!is_of_model(slot))
            continue;
        const Array *array = safetensors_find(&checkpoint->file, slot->name);
        if (!array)
            return error_set(error, STATUS_INPUT, "%s has no tensor %s, which the model needs",
                             checkpoint->path, slot->name);
        if (!load(checkpoint->path, slot, array, weights->values, error))
            return false;
    }
    return true;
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
                  list_names(arena, fresh));
    return true;
}
