#include "export/hub.h"

#include "base/memory.h"
#include "export/hub_settings.h"
#include "program/binding.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Export *export;
    const Prediction *scores;
    HubOrigin origin;
    Error *error;
} Exporter;

/* The name that every architecture gives to its last layer. */
static bool is_of_head(const Slot *slot)
{
    return strcmp(slot->name, "head.weight") == 0 || strcmp(slot->name, "head.bias") == 0;
}

static bool is_scaled(const Field *target)
{
    return target && (target->statistic_count || target->offsets || target->scale != 1);
}

static bool check_units(const Exporter *e)
{
    bool has_bias = false;
    VEC_EACH (slot, e->export->program->state->slots)
        has_bias |= strcmp(slot->name, "head.bias") == 0 &&
                    shape_count(slot->shape) == shape_count(e->scores->shape);
    return has_bias || !is_scaled(e->scores->units_of) ||
           error_set(e->error, STATUS_INPUT,
                     "the target is standardised, and this model's head has no bias that could "
                     "restore its units; train with data.fields.y.standardize=false, or export "
                     "it with -o FILE.onnx");
}

/* A folder has no place for a target's mean and deviation, so they go into the head. */
static void restore_units(const Field *target, const Slot *slot, float *tensor)
{
    Shape shape = slot_file_shape(slot);
    int64_t width = shape_count(shape) / shape.dim[0];
    for (int64_t i = 0; i < shape_count(shape); i++) {
        double shift = shape.rank == 1 ? 0 : field_restore(target, i / width, 0);
        tensor[i] = (float)(field_restore(target, i / width, tensor[i]) - shift);
    }
}

/* The published library would pass over a tensor of a layer that the user has added. */
static bool add_new(Exporter *e, const Binding *binding, const float *tensor, Safetensors *file)
{
    Shape shape = slot_file_shape(binding->slot);
    const Piece *piece = &binding->pieces.items[0];
    bool is_renamed = strcmp(piece->name, binding->slot->name) != 0;
    if (!is_of_head(binding->slot) && (piece->tensor != TABLE_ABSENT || !is_renamed ||
                                       binding->pieces.count > 1 || binding->transposed))
        return error_set(e->error, STATUS_INPUT,
                         "the published model has no %s of this shape, so its folder cannot "
                         "describe this one; export it with -o FILE.onnx or -o FILE.safetensors",
                         binding->slot->name);
    Array array = {ELEMENT_F32, .rank = shape.rank,
                   .data =
                       arena_copy(e->arena, tensor, (size_t)shape_count(shape) * sizeof *tensor)};
    memcpy(array.dim, shape.dim, sizeof shape.dim);
    VEC_PUSH(e->arena, file->tensors, (NamedArray){piece->name, array});
    return true;
}

/* Under a head, transformers wants the prefix that a bare model's names lack. `rename` has it. */
static bool add_published(Exporter *e, const Binding *binding, float **in_file, Safetensors *file)
{
    VEC_EACH (piece, binding->pieces) {
        NamedArray tensor = e->origin.tensors.tensors.items[piece->tensor];
        if (in_file[piece->tensor])
            continue;
        tensor.array.data = in_file[piece->tensor] = memory_take(
            e->arena, array_span(&tensor.array, 0), sizeof(float), tensor.name, e->error);
        if (!tensor.array.data)
            return false;
        tensor.name = e->origin.naming.transformers_class ? piece->name : tensor.name;
        VEC_PUSH(e->arena, file->tensors, tensor);
    }
    return true;
}

static bool gather_tensors(Exporter *e, Safetensors *file)
{
    VEC(const Slot *) slots = {0};
    int64_t largest = 1;
    VEC_EACH (slot, e->export->program->state->slots) {
        if (slot_is_of_model(slot) && !slot->is_adapter)
            VEC_PUSH(e->arena, slots, slot);
        largest = max64(largest, shape_count(slot->shape));
    }
    const Safetensors *published = &e->origin.tensors;
    Bindings bindings =
        bindings_make(e->arena, &e->origin.naming, slots.items, slots.count, published);
    float **in_file = ARENA_ARRAY(e->arena, float *, published->tensors.count);
    float *tensor = memory_take(e->arena, largest, sizeof(float), "the weights", e->error);
    if (!tensor)
        return false;
    VEC_EACH (binding, bindings) {
        slot_to_file_order(binding->slot, e->export->state, tensor);
        if (is_of_head(binding->slot) && is_scaled(e->scores->units_of))
            restore_units(e->scores->units_of, binding->slot, tensor);
        if (binding->fits ? !add_published(e, binding, in_file, file)
                          : !add_new(e, binding, tensor, file))
            return false;
        if (binding->fits)
            binding_write(binding, published, tensor, in_file);
    }
    VEC_PUSH(e->arena, file->metadata, (Metadatum){"format", "pt"});
    return true;
}

static bool write_small_file(const Exporter *e, const Json *files, const char *folder,
                             const char *name)
{
    const char *text = json_string(json_get(files, name), NULL);
    const char *path = path_join(e->arena, folder, name);
    return !text || (folder_make(path_folder(e->arena, path), e->error) &&
                     file_write(path, text, strlen(text), e->error));
}

/* config.json comes last, so a folder that has it is whole. */
static bool write_small_files(const Exporter *e, const Json *files, const char *folder)
{
    for (const HubFile *file = hub_small_files; file->name; file++) {
        bool is_outdated = file->use == FILE_OF_EMBEDDING && e->origin.naming.transformers_class;
        if (!is_outdated && strcmp(file->name, HUB_CONFIG) != 0 &&
            !write_small_file(e, files, folder, file->name))
            return false;
    }
    return write_small_file(e, files, folder, HUB_CONFIG);
}

static bool check_empty(Arena *arena, const char *folder, Error *error)
{
    FileKind kind = FILE_ABSENT;
    Names names = {0};
    if (!file_kind(folder, &kind, error) ||
        (kind == FILE_FOLDER && !folder_list(arena, folder, &names, error)))
        return false;
    return kind == FILE_ABSENT || (kind == FILE_FOLDER && !names.count) ||
           error_set(error, STATUS_INPUT, "-o %s is %s; choose a new folder", folder,
                     kind == FILE_FOLDER ? "not empty" : "a file");
}

bool export_hub_folder(Arena *arena, const Export *export, const Prediction *scores,
                       const char *record, const char *folder, Error *error)
{
    Exporter e = {arena, export, scores, .error = error};
    Safetensors file = {0};
    const Json *files = NULL;
    return check_empty(arena, folder, error) && hub_origin_read(arena, record, &e.origin, error) &&
           check_units(&e) && gather_tensors(&e, &file) &&
           hub_settings_update(arena, export, scores, &e.origin, &files, error) &&
           folder_make(folder, error) &&
           safetensors_write(path_join(arena, folder, HUB_WEIGHTS), &file, error) &&
           write_small_files(&e, files, folder);
}
