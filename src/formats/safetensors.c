#include "formats/safetensors.h"

#include "base/json.h"
#include "base/numbers.h"
#include "formats/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 };

static const char metadata_key[] = "__metadata__";

static const char *const type_names[] = {
    [ELEMENT_U8] = "U8",     [ELEMENT_I8] = "I8",   [ELEMENT_U16] = "U16",   [ELEMENT_I16] = "I16",
    [ELEMENT_U32] = "U32",   [ELEMENT_I32] = "I32", [ELEMENT_U64] = "U64",   [ELEMENT_I64] = "I64",
    [ELEMENT_BOOL] = "BOOL", [ELEMENT_F16] = "F16", [ELEMENT_BF16] = "BF16", [ELEMENT_F32] = "F32",
    [ELEMENT_F64] = "F64",
};

#define damaged(error, ...) error_set(error, STATUS_INPUT, "the file is damaged: " __VA_ARGS__)
#define truncated(error, ...) error_set(error, STATUS_INPUT, "the file is truncated: " __VA_ARGS__)

static bool parse_type(const Json *entry, Array *array, Error *error)
{
    const char *name = json_string(json_get(entry, "dtype"), "");
    for (int type = 0; type < COUNT_OF(type_names); type++) {
        array->type = (ElementType)type;
        if (strcmp(name, type_names[type]) == 0)
            return true;
    }
    return error_set(error, STATUS_INPUT,
                     "tensor '%s' has the type '%s', which cannot be read; save it as F32",
                     entry->key, name);
}

static bool parse_tensor(const Json *entry, Bytes data, Array *array, Error *error)
{
    const Json *shape = json_get(entry, "shape");
    const Json *offsets = json_get(entry, "data_offsets");
    *array = (Array){.rank = json_count(shape)};
    if (!parse_type(entry, array, error))
        return false;
    bool sound = shape && shape->kind == JSON_ARRAY && array->rank <= ARRAY_MAX_RANK;
    for (int axis = 0; sound && axis < array->rank; axis++) {
        array->dim[axis] = json_integer(json_at(shape, axis), -1);
        sound = array->dim[axis] >= 0;
    }
    if (!sound)
        return damaged(error, "tensor '%s' has a bad shape, or over %d axes", entry->key,
                       ARRAY_MAX_RANK);
    int64_t begin = json_integer(json_at(offsets, 0), -1);
    int64_t end = json_integer(json_at(offsets, 1), -1);
    if (json_count(offsets) != 2 || begin < 0 || end < begin || end - begin != array_bytes(array))
        return damaged(error, "the offsets of tensor '%s' do not fit its shape", entry->key);
    if (end > (int64_t)data.size)
        return truncated(error, "it ends before tensor '%s' does", entry->key);
    array->data = data.data + begin;
    return true;
}

static bool parse_metadata(Arena *arena, const Json *metadata, Safetensors *file, Error *error)
{
    if (metadata->kind != JSON_OBJECT && metadata->kind != JSON_NULL)
        return damaged(error, "its metadata is not a map");
    for (int i = 0; i < metadata->count; i++) {
        const Json *item = &metadata->items[i];
        if (item->kind != JSON_STRING)
            return damaged(error, "the metadata '%s' is not a string", item->key);
        VEC_PUSH(arena, file->metadata, (Metadatum){item->key, item->string});
    }
    return true;
}

typedef struct {
    int64_t begin, size;
} Extent;

static int compare_extents(const void *left, const void *right)
{
    const Extent *a = left;
    const Extent *b = right;
    int64_t difference = a->begin != b->begin ? a->begin - b->begin : a->size - b->size;
    return (difference > 0) - (difference < 0);
}

static bool check_coverage(Arena *arena, const Safetensors *file, Bytes data, Error *error)
{
    int count = file->tensors.count;
    Extent *extents = ARENA_ARRAY(arena, Extent, (size_t)count);
    for (int i = 0; i < count; i++) {
        const Array *array = &file->tensors.items[i].array;
        extents[i] = (Extent){(const uint8_t *)array->data - data.data, array_bytes(array)};
    }
    qsort(extents, (size_t)count, sizeof *extents, compare_extents);
    int64_t covered = 0;
    for (int i = 0; i < count; i++) {
        if (extents[i].begin != covered)
            return damaged(error, "its tensors overlap or leave a gap");
        covered += extents[i].size;
    }
    return covered == (int64_t)data.size || damaged(error, "there are bytes after its tensors");
}

static bool parse_contents(Arena *arena, Bytes bytes, Safetensors *file, Error *error)
{
    uint64_t length = load_unsigned(bytes.data, LENGTH_BYTES, false);
    if (length > MAX_HEADER_BYTES)
        return damaged(error, "its header of %" PRIu64 " bytes is past the limit of 100 MB",
                       length);
    if (length > bytes.size - LENGTH_BYTES)
        return truncated(error, "it ends within its header");
    const Json *header = NULL;
    if (!json_parse(arena, (const char *)bytes.data + LENGTH_BYTES, length, &header, error))
        return error_prefix(error, "the file is damaged");
    Bytes data = {bytes.data + LENGTH_BYTES + length, bytes.size - LENGTH_BYTES - length};
    for (int i = 0; i < header->count; i++) {
        const Json *entry = &header->items[i];
        if (strcmp(entry->key, metadata_key) == 0) {
            if (!parse_metadata(arena, entry, file, error))
                return false;
            continue;
        }
        NamedArray tensor = {.name = entry->key};
        table_intern(&file->index, tensor.name, strlen(tensor.name), file->tensors.count);
        if (!parse_tensor(entry, data, &tensor.array, error))
            return false;
        VEC_PUSH(arena, file->tensors, tensor);
    }
    return check_coverage(arena, file, data, error);
}

bool safetensors_parse(Arena *arena, const char *name, Bytes bytes, Safetensors *file, Error *error)
{
    *file = (Safetensors){.index = {.arena = arena}};
    if (format_of(bytes) == FORMAT_ZIP)
        return error_set(error, STATUS_INPUT,
                         "%s: the file is a zip archive, not a safetensors file; if torch.save "
                         "wrote it, use safetensors.torch.save_file(model.state_dict(), PATH)",
                         name);
    if (bytes.size <= LENGTH_BYTES || bytes.data[LENGTH_BYTES] != '{')
        return format_refuse(name, bytes, "a safetensors file", error);
    return parse_contents(arena, bytes, file, error) || error_prefix(error, "%s", name);
}

bool safetensors_read(Arena *arena, const char *path, Safetensors *file, Error *error)
{
    Bytes bytes;
    return file_read(arena, path, FILE_NO_LIMIT, &bytes, error) &&
           safetensors_parse(arena, path, bytes, file, error);
}

const Array *safetensors_find(const Safetensors *file, const char *name)
{
    int index = table_get(&file->index, name, strlen(name));
    return index == TABLE_ABSENT ? NULL : &file->tensors.items[index].array;
}

const char *safetensors_metadata(const Safetensors *file, const char *key)
{
    VEC_EACH (item, file->metadata)
        if (strcmp(item->key, key) == 0)
            return item->value;
    return NULL;
}

static void put_integers(JsonWriter *writer, const char *key, const int64_t *values, int count)
{
    json_begin_array(writer, key);
    for (int i = 0; i < count; i++)
        json_put_integer(writer, NULL, values[i]);
    json_end_array(writer);
}

static Text header_of(Arena *arena, const Safetensors *file)
{
    Text header = {.arena = arena};
    JsonWriter writer = {.text = &header};
    json_begin_object(&writer, NULL);
    if (file->metadata.count) {
        json_begin_object(&writer, metadata_key);
        VEC_EACH (item, file->metadata)
            json_put_string(&writer, item->key, item->value);
        json_end_object(&writer);
    }
    int64_t offset = 0;
    VEC_EACH (tensor, file->tensors) {
        int64_t offsets[] = {offset, offset + array_bytes(&tensor->array)};
        json_begin_object(&writer, tensor->name);
        json_put_string(&writer, "dtype", type_names[tensor->array.type]);
        put_integers(&writer, "shape", tensor->array.dim, tensor->array.rank);
        put_integers(&writer, "data_offsets", offsets, 2);
        json_end_object(&writer);
        offset = offsets[1];
    }
    json_end_object(&writer);
    while (header.length % LENGTH_BYTES) /* so that a reader that maps the file has aligned data */
        text_puts(&header, " ");
    return header;
}

bool safetensors_write(const char *path, const Safetensors *file, Error *error)
{
    Arena arena = {0};
    Text header = header_of(&arena, file);
    uint64_t length = header.length;
    Bytes *parts = ARENA_ARRAY(&arena, Bytes, (size_t)file->tensors.count + 2);
    int count = 0;
    parts[count++] = (Bytes){(const uint8_t *)&length, LENGTH_BYTES};
    parts[count++] = (Bytes){(const uint8_t *)header.bytes, header.length};
    VEC_EACH (tensor, file->tensors)
        parts[count++] = (Bytes){tensor->array.data, (size_t)array_bytes(&tensor->array)};
    bool ok = length <= MAX_HEADER_BYTES ||
              error_set(error, STATUS_INPUT,
                        "cannot write %s: its header would be past the limit of 100 MB", path);
    ok = ok && file_write_parts(path, parts, count, error);
    arena_free(&arena);
    return ok;
}
