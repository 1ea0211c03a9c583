#include "ir/state.h"

#include "base/numbers.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

StateTable state_table(Arena *arena)
{
    return (StateTable){.names = {.arena = arena}};
}

int state_find(const StateTable *state, const char *name)
{
    return table_get(&state->names, name, strlen(name));
}

int state_add(StateTable *state, Slot slot)
{
    Arena *arena = state->names.arena;
    int index = state->slots.count;
    if (table_intern(&state->names, slot.name, strlen(slot.name), index) != index)
        BUG("two state slots are called %s", slot.name);
    slot.name = arena_string(arena, slot.name);
    slot.offset = state->floats;
    /* A slot past the limit fails its graph when it is read; until then it must not overflow. */
    state->floats += round_up(min64(shape_count(slot.shape), MAX_ELEMENTS + 1), STATE_ALIGN);
    VEC_PUSH(arena, state->slots, slot);
    return index;
}

/* A standard draw for one of a block's four elements. A normal one is Box and Muller's. */
static double standard_draw(InitKind kind, RandomBlock block, int lane)
{
    if (kind == INIT_UNIFORM)
        return 2.0 * random_unit(block.word[lane]) - 1;
    double radius = sqrt(-2 * log((double)random_unit(block.word[lane & 2])));
    double angle = 2 * M_PI * random_unit(block.word[lane | 1]);
    return radius * (lane & 1 ? sin(angle) : cos(angle));
}

static void write_identity(const Slot *slot, float *values)
{
    Shape shape = slot->shape;
    int64_t inputs = shape_channels(shape);
    int64_t width = shape_span(shape, 1, shape.rank - 1);
    int64_t tap = 0;
    for (int axis = 1; axis < shape.rank - 1; axis++)
        tap = tap * shape.dim[axis] + (shape.dim[axis] - 1) / (slot->init.through_last_tap ? 1 : 2);
    for (int64_t out = 0; out < shape.dim[0]; out++) {
        int64_t input = out % (shape.dim[0] / slot->init.identity_groups);
        float *row = values + slot->offset + out * width;
        for (int64_t i = 0; input < inputs && i < width; i++)
            row[i] = i == tap * inputs + input;
    }
}

void slot_initialize(const Slot *slot, uint64_t seed, float *values)
{
    /* No batch's draw comes near the top bit, so these numbers are used nowhere else. */
    uint64_t draw = hash_bytes(0, slot->name, strlen(slot->name)) | (uint64_t)1 << 63;
    int64_t count = shape_count(slot->shape);
    RandomBlock block = {0};
    for (int64_t i = 0; i < count; i++) {
        double value = slot->init.mean;
        if (slot->init.kind != INIT_CONSTANT) {
            if (i % 4 == 0)
                block = random_block(seed, 0, draw, (uint32_t)(i / 4));
            value += slot->init.spread * standard_draw(slot->init.kind, block, (int)(i % 4));
        }
        values[slot->offset + i] = (float)value;
    }
    if (slot->init.identity_groups)
        write_identity(slot, values);
}

Shape slot_file_shape(const Slot *slot)
{
    const int64_t *dim = slot->shape.dim;
    if (!slot->filter)
        return slot->shape;
    return slot->shape.rank == 3 ? SHAPE(dim[0], dim[2], dim[1])
                                 : SHAPE(dim[0], dim[3], dim[1], dim[2]);
}

static int64_t filter_taps(Shape shape)
{
    return shape_span(shape, 1, shape.rank - 2);
}

/* [matrices, rows, columns] to [matrices, columns, rows]. */
static void transpose_each(const float *from, float *to, int64_t matrices, int64_t rows,
                           int64_t columns)
{
    for (int64_t m = 0; m < matrices; m++, to += rows * columns)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < columns; column++)
                to[column * rows + row] = *from++;
}

void slot_to_file_order(const Slot *slot, const float *values, float *tensor)
{
    Shape shape = slot->shape;
    if (slot->filter)
        transpose_each(values + slot->offset, tensor, shape.dim[0], filter_taps(shape),
                       shape_channels(shape));
    else
        memcpy(tensor, values + slot->offset, (size_t)shape_count(slot->shape) * sizeof(float));
}

void slot_from_file_order(const Slot *slot, const float *tensor, float *values)
{
    Shape shape = slot->shape;
    if (slot->filter)
        transpose_each(tensor, values + slot->offset, shape.dim[0], shape_channels(shape),
                       filter_taps(shape));
    else
        memcpy(values + slot->offset, tensor, (size_t)shape_count(slot->shape) * sizeof(float));
}
