#include "train/weights_file.h"

#include "base/humanize.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "hub/origin.h"
#include "program/binding.h"
#include "train/best.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static bool is_optimizer_state(const char *name)
{
    return strncmp(name, "optimizer.", strlen("optimizer.")) == 0;
}

bool weights_take(const char *path, const Slot *slot, const float *tensor, float *values,
                  Error *error)
{
    int64_t count = shape_count(slot->shape);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(tensor[i]))
            return error_set(error, STATUS_INPUT, "%s in %s is not finite", slot->name, path);
    slot_from_file_order(slot, tensor, values);
    return true;
}

bool weights_file_open(WeightsFile *file, Arena *arena, const WeightsSpec *spec, EventSink sink,
                       Error *error)
{
    *file = (WeightsFile){.arena = arena, .spec = spec};
    Checkpoint *source = &file->source;
    if (!checkpoint_locate(arena, spec->file, &source->path, error))
        return false;
    bool is_run = source->path != spec->file && access(source->path, F_OK) == 0;
    if (!is_run && hub_recognize(arena, spec->file)) {
        HubTensors tensors;
        bool ok = hub_read_tensors(arena, spec->file, &tensors, error);
        *source = (Checkpoint){.path = tensors.path, .file = tensors.all};
        file->paths = tensors.files;
        return ok && hub_origin_record(arena, path_folder(arena, tensors.path), spec->tree,
                                       &tensors.all, &source->info.origin, error);
    }
    if (!is_run && source->path != spec->file)
        return error_set(
            error, STATUS_INPUT,
            "%s is neither a run directory with a checkpoint nor a published model; of "
            "a sweep, name one of the runs",
            spec->file);
    if (!safetensors_read(arena, source->path, &source->file, error) ||
        (checkpoint_recognize(&source->file) &&
         (!checkpoint_open(arena, source, NULL, error) ||
          !best_choose(arena, spec->file, sink, source, error))))
        return false;
    VEC_PUSH(arena, file->paths, source->path);
    return true;
}

/* Not an error, since a config may be given another file, whose names need no stripping. With
 * `rename`, that is what the prefix is for. */
static void note_idle_strip(const WeightsFile *file, EventSink sink)
{
    const Naming *naming = &file->spec->naming;
    if (!naming->strip || !*naming->strip || naming->rename)
        return;
    Names names = {0};
    VEC_EACH (tensor, file->source.file.tensors) {
        if (naming_stripped(naming, tensor->name) != tensor->name)
            return;
        VEC_PUSH(file->arena, names, tensor->name);
    }
    sink_note(
        sink, "%s",
        text_at(file->arena, tree_position(file->spec->tree, "strip"),
                "weights.strip has no effect, since no name in %s starts with '%s' (it has %s); "
                "correct or remove it",
                file->source.path, naming->strip, format_names(file->arena, names)));
}

static bool fail_missing(const WeightsFile *file, const Slot *slot, const char *name, Error *error)
{
    Suggestion near = {.word = name};
    const char *advice = "; weights.match chooses the tensors to load";
    VEC_EACH (tensor, file->source.file.tensors) {
        if (is_optimizer_state(tensor->name))
            continue;
        suggestion_offer(&near, tensor->name);
        int extra = (int)strlen(tensor->name) - (int)strlen(name);
        if (extra > 0 && tensor->name[extra - 1] == '.' && !strcmp(tensor->name + extra, name))
            advice = arena_format(file->arena, "; it has %s, so try weights.strip=%.*s",
                                  tensor->name, extra, tensor->name);
    }
    if (safetensors_find(&file->source.file, slot->name))
        advice = arena_format(file->arena,
                              "; it has the model's own names, so give it alone, as weights=%s",
                              file->spec->file);
    const char *purpose =
        strcmp(name, slot->name) ? arena_format(file->arena, " for %s", slot->name) : "";
    const char *nearest =
        near.best ? arena_format(file->arena, " (the nearest is %s)", near.best) : "";
    return error_set(error, STATUS_INPUT, "%s has no tensor %s%s%s%s", file->source.path, name,
                     purpose, nearest, advice);
}

/* In fine-tuning, the cause of a misfit is images of another size, or else a head for other
 * classes. */
static const char *advise_on_misfit(const WeightsFile *file, Fields fields, const char *name)
{
    Arena *arena = file->arena;
    Fields trained = {0};
    const char *json = safetensors_metadata(&file->source.file, "nntrain.fields");
    const char *cause = "";
    if (json)
        fields_from_json(arena, json, &trained, &(Error){0});
    for (int i = 0; i < trained.count; i++) {
        const Field *then = &trained.items[i];
        int index = fields_find(fields, then->name);
        const Field *now = index < 0 ? then : &fields.items[index];
        if (field_is_image(then) && field_is_image(now) && field_size(then) != field_size(now))
            return arena_format(arena,
                                "to convert the images to what it was trained on, add "
                                "'data.fields.%s.shape=%s'",
                                then->name, dims_text(arena, then->dim, then->rank));
        if (then->classes.names && !then->tokens && then->classes.count != now->classes.count)
            cause = arena_format(arena, "its classes of %s were %s; ", then->name,
                                 classes_text(arena, &then->classes));
    }
    const char *dot = strrchr(name, '.');
    return arena_format(arena,
                        "%sto start that layer afresh, leave it out with 'weights.match=!%.*s'",
                        cause, (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool fail_misfit(const WeightsFile *file, Fields fields, const Binding *binding,
                        Error *error)
{
    Arena *arena = file->arena;
    const Slot *slot = binding->slot;
    Text found = {.arena = arena};
    VEC_EACH (piece, binding->pieces) {
        if (piece->tensor == TABLE_ABSENT)
            return fail_missing(file, slot, piece->name, error);
        const Array *array = &file->source.file.tensors.items[piece->tensor].array;
        text_printf(&found, "%s%s is %s", found.length ? ", " : "", piece->name,
                    dims_text(arena, array->dim, array->rank));
    }
    bool is_renamed = strcmp(binding->pieces.items[0].name, slot->name) != 0;
    return error_set(
        error, STATUS_INPUT, "%s in %s, but the model needs %s%s%s; %s", text_string(&found),
        file->source.path, shape_text(arena, slot_file_shape(slot)),
        is_renamed ? arena_format(arena, " for %s", slot->name) : "",
        binding->transposed ? ", transposed" : "", advise_on_misfit(file, fields, slot->name));
}

static bool is_selected(const WeightsFile *file, const char *name)
{
    return !file->spec->match.count || patterns_select(&file->spec->match, name);
}

static bool check_patterns(const WeightsFile *file, Bindings bindings, Error *error)
{
    Names names = {0};
    bool any = !file->spec->match.count;
    VEC_EACH (binding, bindings) {
        VEC_PUSH(file->arena, names, binding->slot->name);
        any |= is_selected(file, binding->slot->name);
    }
    const char *unused = patterns_find_unused(&file->spec->match, names.items, names.count);
    if (!unused)
        unused = patterns_find_unused(&file->spec->naming.transpose, names.items, names.count);
    if (unused)
        return error_set(error, STATUS_INPUT, "'%s' matches none of the model's tensors (%s)",
                         unused, format_names(file->arena, names));
    return any || error_set(error, STATUS_INPUT,
                            "weights.match leaves out every tensor, so nothing would be loaded; "
                            "select some, or start afresh with weights=null");
}

/* A config that spells out the file's names means to describe the whole of it. A tensor that is
 * left over is then a part of the published model that this one lacks. */
static bool check_left_over(const WeightsFile *file, Bindings bindings, EventSink sink,
                            Error *error)
{
    Arena *arena = file->arena;
    const Naming *naming = &file->spec->naming;
    const Safetensors *tensors = &file->source.file;
    bool is_strict = naming->rename || tree_get(file->spec->tree, "ignore");
    bool *used = ARENA_ARRAY(arena, bool, tensors->tensors.count);
    VEC_EACH (binding, bindings)
        VEC_EACH (piece, binding->pieces)
            if (piece->tensor != TABLE_ABSENT)
                used[piece->tensor] |= is_strict || is_selected(file, binding->slot->name);
    Names unused = {0};
    for (int i = 0; i < tensors->tensors.count; i++) {
        const char *name = tensors->tensors.items[i].name;
        if (!used[i] && !is_optimizer_state(name) &&
            !patterns_select(&naming->ignore, naming_key(arena, naming, name)))
            VEC_PUSH(arena, unused, name);
    }
    VEC_EACH (name, unused)
        if (path_ends_with(*name, "lora_b") && is_selected(file, *name))
            return error_set(error, STATUS_INPUT,
                             "%s has %s, which would be left unloaded; give this config the same "
                             "'lora', or merge it first with `nntrain export`",
                             file->source.path, *name);
    if (unused.count && is_strict)
        return error_set(error, STATUS_INPUT,
                         "%s has %s, which would be left unloaded; if the model does without, add "
                         "that to weights.ignore",
                         file->source.path, format_names(arena, unused));
    if (unused.count)
        sink_note(sink, "not used from %s: %s", file->source.path, format_names(arena, unused));
    return true;
}

static bool load_all(const WeightsFile *file, Bindings bindings, float *values, Error *error)
{
    int64_t largest = 1;
    VEC_EACH (binding, bindings)
        largest = max64(largest, shape_count(binding->slot->shape));
    float *tensor = memory_take(file->arena, largest, sizeof(float), file->source.path, error);
    if (!tensor)
        return false;
    VEC_EACH (binding, bindings) {
        if (!is_selected(file, binding->slot->name))
            continue;
        binding_read(binding, &file->source.file, tensor);
        if (!weights_take(file->source.path, binding->slot, tensor, values, error))
            return false;
    }
    return true;
}

bool weights_file_load(const WeightsFile *file, const Program *program, EventSink sink,
                       float *values, bool *loaded, Error *error)
{
    VEC(const Slot *) slots = {0};
    VEC_EACH (slot, program->state->slots)
        if (slot_is_of_model(slot) &&
            (!slot->is_adapter || safetensors_find(&file->source.file, slot->name)))
            VEC_PUSH(file->arena, slots, slot);
    Bindings bindings = bindings_make(file->arena, &file->spec->naming, slots.items, slots.count,
                                      &file->source.file);
    if (!check_patterns(file, bindings, error))
        return false;
    note_idle_strip(file, sink);
    VEC_EACH (binding, bindings) {
        if (!is_selected(file, binding->slot->name))
            continue;
        if (!binding->fits)
            return fail_misfit(file, program->fields, binding, error);
        if (loaded)
            loaded[binding->slot - program->state->slots.items] = true;
    }
    return check_left_over(file, bindings, sink, error) &&
           (!values || load_all(file, bindings, values, error));
}
