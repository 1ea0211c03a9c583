#include "export/hub.h"

#include "base/memory.h"
#include "hub/origin.h"
#include "program/binding.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    const Export *export;
    HubOrigin origin;
    bool has_new_head;
    Error *error;
} Exporter;

/* A tensor that the published model lacks, or has in another shape, is a new head's. */
static bool add_new(Exporter *e, const Binding *binding, const float *tensor, Safetensors *file)
{
    Shape shape = slot_file_shape(binding->slot);
    if (binding->pieces.count > 1 || binding->transposed)
        return error_set(e->error, STATUS_INPUT,
                         "%s has another shape than in the published model; export the weights "
                         "with -o FILE.safetensors",
                         binding->slot->name);
    Array array = {ELEMENT_F32, .rank = shape.rank,
                   .data =
                       arena_copy(e->arena, tensor, (size_t)shape_count(shape) * sizeof *tensor)};
    memcpy(array.dim, shape.dim, sizeof shape.dim);
    VEC_PUSH(e->arena, file->tensors, (NamedArray){binding->pieces.items[0].name, array});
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
        tensor.name = e->origin.naming.class ? piece->name : tensor.name;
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
        if (binding->fits ? !add_published(e, binding, in_file, file)
                          : !add_new(e, binding, tensor, file))
            return false;
        if (binding->fits)
            binding_write(binding, published, tensor, in_file);
        e->has_new_head |= !binding->fits;
    }
    VEC_PUSH(e->arena, file->metadata, (Metadatum){"format", "pt"});
    return true;
}

static const char *label_of(Arena *arena, const Prediction *scores, int index)
{
    if (prediction_picks_class(scores) && scores->classes_of->classes.count == scores->shape.dim[0])
        return classes_name(arena, &scores->classes_of->classes, index);
    const char *name = scores->target ? field_channel_name(arena, scores->target, index) : NULL;
    return name ? name : arena_format(arena, "LABEL_%d", index);
}

static void put_timm_labels(Arena *arena, JsonWriter *json, const Prediction *scores)
{
    json_put_integer(json, "num_classes", scores->shape.dim[0]);
    json_begin_array(json, "label_names");
    for (int i = 0; i < scores->shape.dim[0]; i++)
        json_put_string(json, NULL, label_of(arena, scores, i));
    json_end_array(json);
}

static void put_labels(Arena *arena, JsonWriter *json, const Prediction *scores)
{
    json_begin_object(json, "id2label");
    for (int i = 0; i < scores->shape.dim[0]; i++)
        json_put_string(json, arena_format(arena, "%d", i), label_of(arena, scores, i));
    json_end_object(json);
    json_begin_object(json, "label2id");
    for (int i = 0; i < scores->shape.dim[0]; i++)
        json_put_integer(json, label_of(arena, scores, i), i);
    json_end_object(json);
    if (!scores->classes_of && scores->target)
        json_put_string(json, "problem_type",
                        scores->target->class_counts ? "multi_label_classification" : "regression");
}

static bool is_one_of(const char *key, const char *const *keys)
{
    for (; *keys; keys++)
        if (strcmp(key, *keys) == 0)
            return true;
    return false;
}

/* The published settings, with the head's labels. The weights are fp32, whatever they were. */
static Text write_settings(const Exporter *e, const Prediction *scores)
{
    static const char *const of_labels[] = {"id2label",    "label2id",           "num_labels",
                                            "_num_labels", "num_classes",        "problem_type",
                                            "label_names", "label_descriptions", NULL};
    static const char *const of_types[] = {"dtype", "torch_dtype", NULL};
    const Json *config = e->origin.config;
    const char *class = e->origin.naming.class;
    bool has_labels = scores->shape.rank == 1 && (scores->target || class || e->has_new_head);
    Text text = {.arena = e->arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    for (const Json *item = config->items; item < config->items + config->count; item++) {
        if (is_one_of(item->key, of_types))
            json_put_string(&json, item->key, "float32");
        else if (!(has_labels && is_one_of(item->key, of_labels)) &&
                 !(class && strcmp(item->key, "architectures") == 0))
            json_put_value(&json, item->key, item);
    }
    if (class) {
        json_begin_array(&json, "architectures");
        json_put_string(&json, NULL, class);
        json_end_array(&json);
    }
    if (has_labels)
        (json_get(config, "model_type") ? put_labels : put_timm_labels)(e->arena, &json, scores);
    json_end_object(&json);
    text_puts(&text, "\n");
    return text;
}

static bool write_small_files(const Exporter *e, const char *folder)
{
    for (int i = 1; hub_small_files[i]; i++) {
        const char *text = json_string(json_get(e->origin.files, hub_small_files[i]), NULL);
        const char *path = path_join(e->arena, folder, hub_small_files[i]);
        if (!text || (e->origin.naming.class && i >= HUB_FIRST_POOLING_FILE))
            continue;
        if (!folder_make(path_folder(e->arena, path), e->error) ||
            !file_write(path, text, strlen(text), e->error))
            return false;
    }
    return true;
}

static bool check_empty(Arena *arena, const char *folder, Error *error)
{
    Names names = {0};
    if (access(folder, F_OK) == 0 && !folder_list(arena, folder, &names, error))
        return false;
    return !names.count ||
           error_set(error, STATUS_INPUT, "-o %s is not empty; choose a new folder", folder);
}

/* config.json comes last, so a folder that has it is whole. */
bool export_hub_folder(Arena *arena, const Export *export, const Prediction *scores,
                       const char *record, const char *folder, Error *error)
{
    Exporter e = {arena, export, .error = error};
    Safetensors file = {0};
    if (!check_empty(arena, folder, error) || !hub_origin_read(arena, record, &e.origin, error) ||
        !gather_tensors(&e, &file))
        return false;
    Text settings = write_settings(&e, scores);
    return folder_make(folder, error) &&
           safetensors_write(path_join(arena, folder, HUB_WEIGHTS), &file, error) &&
           write_small_files(&e, folder) &&
           file_write(path_join(arena, folder, HUB_CONFIG), settings.bytes, settings.length, error);
}
