#include "train/checkpoint.h"

#include "base/numbers.h"
#include "train/run_dir.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define FORMAT_KEY "nntrain.format"
#define ORIGIN_KEY "nntrain.origin"
#define CHECKSUM_KEY "nntrain.checksum"
#define LINEAGE_KEY "nntrain.lineage"

static const struct {
    const char *key;
    size_t offset;
} info_keys[] = {
    {"nntrain.config", offsetof(CheckpointInfo, config)},
    {"nntrain.fields", offsetof(CheckpointInfo, fields)},
    {"nntrain.data", offsetof(CheckpointInfo, data)},
    {"nntrain.fingerprint", offsetof(CheckpointInfo, fingerprint)},
    {"nntrain.tuning", offsetof(CheckpointInfo, tuning)},
    {"nntrain.progress", offsetof(CheckpointInfo, progress)},
    {"nntrain.began", offsetof(CheckpointInfo, began)},
    {"nntrain.holdout", offsetof(CheckpointInfo, holdout)},
    {"nntrain.sources", offsetof(CheckpointInfo, sources)},
    {LINEAGE_KEY, offsetof(CheckpointInfo, lineage)},
};

int checkpoint_began(const CheckpointInfo *info)
{
    return (int)strtol(info->began, NULL, 10);
}

static const char **info_member(CheckpointInfo *info, int index)
{
    return (const char **)((char *)info + info_keys[index].offset);
}

static uint32_t crc_add(uint32_t crc, const void *bytes, size_t size)
{
    return size ? (uint32_t)crc32_z(crc, bytes, size) : crc;
}

static uint32_t crc_add_string(uint32_t crc, const char *text)
{
    return crc_add(crc, text, strlen(text) + 1);
}

/* Sums over entries still hold after a tool has saved them in another order. */
static uint32_t sum_tensors(const Safetensors *file)
{
    uint32_t sum = 0;
    VEC_EACH (tensor, file->tensors) {
        const Array *array = &tensor->array;
        uint32_t crc = crc_add_string(crc_add_string(0, tensor->name), element_name(array->type));
        crc = crc_add(crc, array->dim, (size_t)array->rank * sizeof *array->dim);
        sum += crc_add(crc, array->data, (size_t)array_bytes(array));
    }
    return sum;
}

static const char *checksum(Arena *arena, const Safetensors *file)
{
    uint32_t sum = sum_tensors(file);
    VEC_EACH (entry, file->metadata)
        if (strcmp(entry->key, CHECKSUM_KEY) != 0)
            sum += crc_add_string(crc_add_string(0, entry->key), entry->value);
    return arena_format(arena, "%08x", sum);
}

const char *checkpoint_tensor_checksum(Arena *arena, const Safetensors *file)
{
    return arena_format(arena, "%08x", sum_tensors(file));
}

static bool add_tensor(Arena *arena, Safetensors *file, const Slot *slot, const float *values,
                       Error *error)
{
    int64_t count = shape_count(slot->shape);
    const float *data = values + slot->offset;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(data[i]))
            return error_set(error, STATUS_DIVERGED, "%s is not finite", slot->name);
    if (slot->filter) {
        float *reordered = arena_try_alloc(arena, (size_t)count, sizeof(float));
        if (!reordered)
            return error_set(error, STATUS_SYSTEM, "out of memory");
        slot_to_file_order(slot, values, reordered);
        data = reordered;
    }
    Shape shape = slot_file_shape(slot);
    Array array = {.type = ELEMENT_F32, .rank = shape.rank, .data = data};
    memcpy(array.dim, shape.dim, sizeof shape.dim);
    VEC_PUSH(arena, file->tensors, (NamedArray){slot->name, array});
    return true;
}

static bool encode(Arena *arena, CheckpointInfo info, const StateTable *state, const float *values,
                   Safetensors *file, Error *error)
{
    VEC_EACH (slot, state->slots)
        if (slot->role != SLOT_TRANSIENT && !add_tensor(arena, file, slot, values, error))
            return false;
    const char *format = arena_format(arena, "%d", CHECKPOINT_FORMAT);
    VEC_PUSH(arena, file->metadata, (Metadatum){FORMAT_KEY, format});
    for (int i = 0; i < COUNT_OF(info_keys); i++)
        VEC_PUSH(arena, file->metadata, (Metadatum){info_keys[i].key, *info_member(&info, i)});
    if (info.origin)
        VEC_PUSH(arena, file->metadata, (Metadatum){ORIGIN_KEY, info.origin});
    const char *sum = checksum(arena, file);
    VEC_PUSH(arena, file->metadata, (Metadatum){CHECKSUM_KEY, sum});
    return true;
}

bool checkpoint_write(const char *path, const CheckpointInfo *info, const StateTable *state,
                      const float *values, Error *error)
{
    Arena arena = {0};
    Safetensors file = {0};
    bool ok = encode(&arena, *info, state, values, &file, error)
                  ? safetensors_write(path, &file, error)
                  : error_prefix(error, "cannot write %s", path);
    arena_free(&arena);
    return ok;
}

static bool has_file(Arena *arena, const char *folder, const char *name)
{
    return access(path_join(arena, folder, name), F_OK) == 0;
}

bool checkpoint_is_in(Arena *arena, const char *path)
{
    return has_file(arena, path, RUN_LAST) || has_file(arena, path, RUN_BEST);
}

bool checkpoint_locate(Arena *arena, const char *path, const char **file, Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    bool has_only_best = !has_file(arena, path, RUN_LAST) && has_file(arena, path, RUN_BEST);
    *file =
        kind == FILE_FOLDER ? path_join(arena, path, has_only_best ? RUN_BEST : RUN_LAST) : path;
    return true;
}

bool checkpoint_recognize(const Safetensors *file)
{
    return safetensors_metadata(file, FORMAT_KEY) || safetensors_metadata(file, CHECKSUM_KEY);
}

/* The file may be written out again, so it gets the current format's number and a new checksum. */
static bool bring_up_to_date(Arena *arena, Safetensors *file, int format, Error *error)
{
    if (!migrate_checkpoint(arena, file, format, error))
        return false;
    VEC_EACH (entry, file->metadata)
        if (strcmp(entry->key, FORMAT_KEY) == 0)
            entry->value = arena_format(arena, "%d", CHECKPOINT_FORMAT);
    VEC_EACH (entry, file->metadata)
        if (strcmp(entry->key, CHECKSUM_KEY) == 0)
            entry->value = checksum(arena, file);
    return true;
}

bool checkpoint_open(Arena *arena, Checkpoint *checkpoint, bool *damaged, Error *error)
{
    Safetensors *file = &checkpoint->file;
    Position where = {.file = checkpoint->path};
    if (damaged)
        *damaged = true;
    if (!checkpoint_recognize(file))
        return error_at(error, where,
                        "these are plain weights, not a checkpoint; use them with a config and "
                        "weights=FILE");
    const char *format = safetensors_metadata(file, FORMAT_KEY);
    const char *sum = safetensors_metadata(file, CHECKSUM_KEY);
    if (!format || !sum || strcmp(sum, checksum(arena, file)) != 0)
        return error_at(error, where, "the checkpoint is damaged: its checksum does not match");
    long number = strtol(format, NULL, 10);
    if (number < 1 || number > CHECKPOINT_FORMAT) {
        if (damaged)
            *damaged = false;
        return error_at(error, where,
                        "the checkpoint has format %s and this nntrain reads %d; use a newer one",
                        format, CHECKPOINT_FORMAT);
    }
    if (number < CHECKPOINT_FORMAT && !bring_up_to_date(arena, file, (int)number, error))
        return error_prefix(error, "%s", checkpoint->path);
    for (int i = 0; i < COUNT_OF(info_keys); i++) {
        const char *value = safetensors_metadata(file, info_keys[i].key);
        if (!value && strcmp(info_keys[i].key, LINEAGE_KEY) != 0)
            return error_at(error, where, "the checkpoint lacks %s", info_keys[i].key);
        *info_member(&checkpoint->info, i) = value ? value : "";
    }
    checkpoint->info.origin = safetensors_metadata(file, ORIGIN_KEY);
    return progress_from_json(arena, checkpoint->info.progress, &checkpoint->progress) ||
           error_at(error, where, "the checkpoint does not say what step it is of");
}

bool checkpoint_read(Arena *arena, const char *path, Checkpoint *checkpoint, bool *damaged,
                     Error *error)
{
    *checkpoint = (Checkpoint){.path = path};
    Bytes bytes = {0};
    bool was_read = file_read(arena, path, FILE_NO_LIMIT, &bytes, error);
    if (damaged)
        *damaged = was_read;
    return was_read && safetensors_parse(arena, path, bytes, &checkpoint->file, error) &&
           checkpoint_open(arena, checkpoint, damaged, error);
}
