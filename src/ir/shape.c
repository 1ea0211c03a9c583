#include "ir/shape.h"

#include "base/text.h"

#include <inttypes.h>

Shape shape_batched(Shape shape)
{
    shape.batched = true;
    return shape;
}

int64_t shape_span(Shape shape, int first, int count)
{
    int64_t product = 1;
    for (int axis = first; axis < first + count; axis++)
        if (__builtin_mul_overflow(product, shape.dim[axis], &product))
            return INT64_MAX;
    return product;
}

int64_t shape_count(Shape shape)
{
    return shape_span(shape, 0, shape.rank);
}

int64_t shape_channels(Shape shape)
{
    return shape.rank ? shape.dim[shape.rank - 1] : 1;
}

bool shape_equal(Shape a, Shape b)
{
    if (a.batched != b.batched || a.rank != b.rank)
        return false;
    for (int axis = 0; axis < a.rank; axis++)
        if (a.dim[axis] != b.dim[axis])
            return false;
    return true;
}

const char *shape_text(Arena *arena, Shape shape)
{
    Text text = {.arena = arena};
    text_puts(&text, "[");
    for (int axis = 0; axis < shape.rank; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", shape.dim[axis]);
    text_puts(&text, "]");
    return text_string(&text);
}

int storage_size(Storage storage)
{
    static const int sizes[] = {[STORAGE_F32] = 4,
                                [STORAGE_BF16] = 2,
                                [STORAGE_U8] = 1,
                                [STORAGE_U16] = 2,
                                [STORAGE_I32] = 4};
    return sizes[storage];
}
