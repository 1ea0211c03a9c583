#include "program/binding.h"

#include "base/numbers.h"

#include <string.h>

/* A matrix is transposed this many of the file's columns at a time, to stay in the cache. */
enum { BAND = 256 };

/* A name that had the prefix wins over one that is the same without it. */
static Table index_names(Arena *arena, const Naming *naming, const Safetensors *file)
{
    Table names = {.arena = arena};
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < file->tensors.count; i++) {
            const char *whole = file->tensors.items[i].name;
            const char *key = naming_key(arena, naming, whole);
            if ((naming_stripped(naming, whole) != whole) == (pass == 0))
                table_intern(&names, key, strlen(key), i);
        }
    }
    return names;
}

/* The shape of the file's tensor as the model would have it. Published models often give a tensor
 * leading axes of size 1, to broadcast it over a batch, so a renamed one may lose those. */
static Array as_in_model(const Naming *naming, const Binding *binding, Array array)
{
    while (naming->rename && array.rank > binding->slot->shape.rank && array.dim[0] == 1)
        memmove(array.dim, array.dim + 1, (size_t)--array.rank * sizeof *array.dim);
    if (binding->transposed)
        return (Array){.rank = array.rank == 2 ? 2 : -1, .dim = {array.dim[1], array.dim[0]}};
    return array;
}

static bool has_rows_of(Array array, Shape shape)
{
    bool same = array.rank == shape.rank;
    for (int axis = 1; same && axis < shape.rank; axis++)
        same = array.dim[axis] == shape.dim[axis];
    return same;
}

/* A tensor with one piece takes its rows from what is left of the file's. One with several takes
 * each whole. `taken` counts the elements that have gone from each of the file's tensors. */
static void place_pieces(const Naming *naming, const Safetensors *file, int64_t *taken,
                         Binding *binding)
{
    Shape shape = slot_file_shape(binding->slot);
    int64_t filled = 0;
    binding->fits = true;
    VEC_EACH (piece, binding->pieces) {
        const Array *array =
            piece->tensor == TABLE_ABSENT ? NULL : &file->tensors.items[piece->tensor].array;
        if (!array || !has_rows_of(as_in_model(naming, binding, *array), shape)) {
            binding->fits = false;
            return;
        }
        piece->in_model = filled;
        piece->in_file = taken[piece->tensor];
        piece->count = binding->pieces.count > 1 ? array_span(array, 0) : shape_count(shape);
        taken[piece->tensor] += piece->count;
        filled += piece->count;
    }
    binding->fits = filled == shape_count(shape);
}

Bindings bindings_make(Arena *arena, const Naming *naming, const Slot *const *slots, int count,
                       const Safetensors *file)
{
    Table keys = index_names(arena, naming, file);
    int64_t *taken = ARENA_ARRAY(arena, int64_t, file->tensors.count);
    Bindings bindings = {0};
    for (int i = 0; i < count; i++) {
        Binding binding = {slots[i],
                           .transposed = patterns_select(&naming->transpose, slots[i]->name)};
        Names names = naming_in_file(arena, naming, slots[i]->name);
        VEC_EACH (name, names) {
            /* `rename` may give the prefix too, so that one map serves files with and without. */
            const char *key = naming->rename ? naming_stripped(naming, *name) : *name;
            VEC_PUSH(arena, binding.pieces,
                     (Piece){*name, .tensor = table_get(&keys, key, strlen(key))});
        }
        place_pieces(naming, file, taken, &binding);
        VEC_PUSH(arena, bindings, binding);
    }
    VEC_EACH (binding, bindings)
        VEC_EACH (piece, binding->pieces)
            binding->fits =
                binding->fits &&
                taken[piece->tensor] == array_span(&file->tensors.items[piece->tensor].array, 0);
    return bindings;
}

static void read_transposed(const Array *array, const Piece *piece, float *tensor)
{
    int64_t width = array->dim[array->rank - 2];
    int64_t stride = array->dim[array->rank - 1];
    int64_t rows = piece->count / width;
    float band[BAND];
    for (int64_t row = 0; row < rows; row += BAND) {
        int64_t count = min64(BAND, rows - row);
        for (int64_t column = 0; column < width; column++) {
            array_to_floats(array, column * stride + piece->in_file / width + row, count, band);
            for (int64_t i = 0; i < count; i++)
                tensor[(row + i) * width + column] = band[i];
        }
    }
}

void binding_read(const Binding *binding, const Safetensors *file, float *tensor)
{
    VEC_EACH (piece, binding->pieces) {
        const Array *array = &file->tensors.items[piece->tensor].array;
        if (binding->transposed)
            read_transposed(array, piece, tensor + piece->in_model);
        else
            array_to_floats(array, piece->in_file, piece->count, tensor + piece->in_model);
    }
}

void binding_write(const Binding *binding, const Safetensors *file, const float *tensor,
                   float *const *in_file)
{
    VEC_EACH (piece, binding->pieces) {
        const float *from = tensor + piece->in_model;
        float *to = in_file[piece->tensor];
        if (!binding->transposed) {
            memcpy(to + piece->in_file, from, (size_t)piece->count * sizeof *from);
            continue;
        }
        const Array *array = &file->tensors.items[piece->tensor].array;
        int64_t width = array->dim[array->rank - 2];
        int64_t stride = array->dim[array->rank - 1];
        for (int64_t row = 0; row < piece->count / width; row++)
            for (int64_t column = 0; column < width; column++)
                to[column * stride + piece->in_file / width + row] = *from++;
    }
}
