#include "support/op_cases.h"

#include "base/numbers.h"
#include "ir/build.h"

/* As SHAPE, for a static initializer. */
/* A matmul's first argument. The next two say whether each operand is transposed first. */
enum { LINEAR, SHARED_RIGHT, STACKED };

/* clang-format off */
#define DIMS(...) {.rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .dim = {__VA_ARGS__}}
#define SQUARE(size, stride, padding) {{size, size}, {stride, stride}, {padding, padding}, {1, 1}, 1}

const OpCase op_cases[] = {
    {"a constant", OP_CONST, .shape = DIMS(3)},
    {"a literal", OP_LITERAL, .shape = DIMS(2, 3)},
    {"a slot", OP_STATE, .shape = DIMS(5)},
    {"a field of 16-bit integers", OP_FIELD, DIMS(8, 5), .args = {STORAGE_U16}},
    {"a field of 32-bit integers", OP_FIELD, DIMS(3, 4), .args = {STORAGE_I32}},
    {"a field of bytes", OP_FIELD, DIMS(7, 5), .args = {STORAGE_U8}},
    {"a field of floats, longer than a tile", OP_FIELD, DIMS(1100), .args = {STORAGE_F32}},
    {"random numbers, not a whole number of quads", OP_RANDOM, .shape = DIMS(7)},
    {"random numbers, longer than a tile", OP_RANDOM, .shape = DIMS(33, 35)},
    {"random numbers for the whole batch", OP_RANDOM, DIMS(6), .unbatched = true},
    {"counting", OP_IOTA, .shape = DIMS(2, 9)},
    {"the step", OP_CONTROL, DIMS(2), .args = {CONTROL_STEP}},
    {"the live rows", OP_CONTROL, DIMS(2), .args = {CONTROL_LIVE}},
    {"the rate's scale", OP_CONTROL, DIMS(2), .args = {CONTROL_LR_SCALE}},
    {"the end of a step", OP_CONTROL, DIMS(2), .args = {CONTROL_CLOSES_STEP}},

    {"a reshape", OP_RESHAPE, DIMS(2, 3, 4), .other = DIMS(6, 4)},
    {"channels first", OP_TRANSPOSE, DIMS(3, 4, 5), .args = {2, 0, 1}},
    {"a transpose that keeps the channels", OP_TRANSPOSE, DIMS(9, 7, 12), .args = {1, 0, 2}},
    {"a transposed weight", OP_TRANSPOSE, DIMS(31, 37), .args = {1, 0}, .unbatched = true},
    {"a broadcast of the middle axis", OP_BROADCAST, DIMS(3, 1, 5), .other = DIMS(3, 7, 5)},
    {"a broadcast of both ends", OP_BROADCAST, DIMS(1, 6, 1), .other = DIMS(5, 6, 21)},
    {"a bias over an image", OP_BROADCAST, DIMS(24), DIMS(6, 5, 24), .unbatched = true},
    {"one number over everything", OP_BROADCAST, DIMS(1), DIMS(40, 30), .unbatched = true},
    {"a slice of the channels", OP_SLICE, DIMS(3, 2, 7), .args = {2, 2, 5}},
    {"a slice of the rows", OP_SLICE, DIMS(30, 33), .args = {0, 3, 29}},
    {"a slice of one element", OP_SLICE, DIMS(4), .args = {0, 3, 4}},
    {"uneven padding", OP_PAD, DIMS(3, 4, 2), .args = {1, 1, 2}},
    {"padded channels", OP_PAD, DIMS(5, 3), .args = {1, 0, 5}},
    {"joined channels", OP_CONCAT, DIMS(3, 2, 5), DIMS(3, 2, 1), .args = {2}},
    {"joined rows", OP_CONCAT, DIMS(2, 19), DIMS(30, 19), .args = {0}},
    {"a stopped gradient", OP_STOP_GRAD, .shape = DIMS(4)},
    {"an embedding, with repeats and rows out of range", OP_LOOKUP, DIMS(5, 3), DIMS(4), .unbatched = true},
    {"a lookup of numbers", OP_LOOKUP, DIMS(6), DIMS(1), .unbatched = true},
    {"a large embedding", OP_LOOKUP, DIMS(1500, 100), DIMS(3), .unbatched = true, .large = true},
    {"a lookup within each sample", OP_LOOKUP, DIMS(6, 2), .other = DIMS(3, 2)},

    {"a sum of two", OP_SUM, DIMS(3, 2), .args = {1, 1}},
    {"a sum of the first axis", OP_SUM, DIMS(7, 5, 3), .args = {0, 1}},
    {"a sum of the middle axis", OP_SUM, DIMS(6, 11, 19), .args = {1, 1}},
    {"a sum of the last axis", OP_SUM, DIMS(13, 47), .args = {1, 1}},
    {"a sum of the pixels", OP_SUM, DIMS(9, 9, 32), .args = {0, 2}},
    {"a sum of long slices", OP_SUM, DIMS(2, 5, 700), .args = {1, 1}, .large = true},
    {"a sum of a large sample", OP_SUM, DIMS(101, 103), .args = {0, 2}, .large = true},
    {"a sum of a large weight", OP_SUM, DIMS(300, 301), .args = {0, 2}, .unbatched = true, .large = true},
    {"sums of a large weight's rows", OP_SUM, DIMS(300, 71), .args = {1, 1}, .unbatched = true, .large = true},
    {"sums of a large weight's columns", OP_SUM, DIMS(300, 71), .args = {0, 1}, .unbatched = true, .large = true},
    {"the larger of two", OP_LARGEST, DIMS(2, 3), .args = {0, 1}},
    {"the largest logit", OP_LARGEST, DIMS(10), .args = {0, 1}},
    {"the largest of the middle axis", OP_LARGEST, DIMS(3, 9, 21), .args = {1, 1}},
    {"the largest of a large sample", OP_LARGEST, DIMS(67, 71), .args = {0, 2}, .large = true},
    {"the largest weight", OP_LARGEST, DIMS(5000), .args = {0, 1}, .unbatched = true, .large = true},
    {"a batch's sum of one number", OP_BATCH_SUM, DIMS(1), .args = {0}},
    {"a batch's sum of each element", OP_BATCH_SUM, DIMS(23, 29), .args = {0}},
    {"a batch's sum of each channel", OP_BATCH_SUM, DIMS(5, 6, 3), .args = {2}},
    {"a batch's sum of many pixels", OP_BATCH_SUM, DIMS(19, 19, 24), .args = {2}, .large = true},
    {"a batch's sum of everything", OP_BATCH_SUM, DIMS(40, 41), .args = {2}},

    {"a max pool that drops the odd edge", OP_MAX_POOL, DIMS(7, 5, 16), .window = SQUARE(2, 2, 0)},
    {"overlapping max pools, padded", OP_MAX_POOL, DIMS(8, 7, 3), .window = SQUARE(3, 2, 1)},
    {"max pools with gaps between", OP_MAX_POOL, DIMS(8, 8, 1), .window = SQUARE(2, 3, 0)},
    {"an oblong max pool", OP_MAX_POOL, DIMS(5, 9, 2), .window = {{2, 3}, {1, 2}, {1, 0}, {1, 1}, 1}},
    {"a sum pool", OP_SUM_POOL, DIMS(6, 6, 20), .window = SQUARE(2, 2, 0)},
    {"overlapping sum pools, padded", OP_SUM_POOL, DIMS(5, 7, 3), .window = SQUARE(3, 1, 1)},

    {"a dense layer of odd sizes", OP_MATMUL, DIMS(13), .other = DIMS(7, 13)},
    {"a dense layer of one weight", OP_MATMUL, DIMS(1), .other = DIMS(1, 1)},
    {"a dense layer at each position", OP_MATMUL, DIMS(3, 4, 9), .other = DIMS(40, 9)},
    {"a dense layer of many inputs", OP_MATMUL, DIMS(700), DIMS(10, 700), .large = true},
    {"a large dense layer", OP_MATMUL, DIMS(203), DIMS(811, 203), .large = true},
    {"a large convolution of one pixel", OP_CONV, DIMS(3, 2, 290), DIMS(270, 1, 1, 290), .window = SQUARE(1, 1, 0), .large = true},
    {"a large dense layer at each position", OP_MATMUL, DIMS(2, 801), DIMS(90, 801), .large = true},
    {"weights that need no transposing", OP_MATMUL, DIMS(2, 3, 5), DIMS(5, 4), .args = {SHARED_RIGHT}},
    {"weights on the left", OP_MATMUL, DIMS(3, 5), DIMS(2, 5, 4), .args = {STACKED}, .unbatched = true},
    {"attention's scores", OP_MATMUL, DIMS(2, 5, 3), DIMS(2, 7, 3), .args = {STACKED, false, true}},
    {"attention's mix of values", OP_MATMUL, DIMS(2, 5, 7), DIMS(2, 7, 3), .args = {STACKED}},
    {"a Gram matrix", OP_MATMUL, DIMS(6, 3), DIMS(6, 4), .args = {STACKED, true}},
    {"two transposed stacks that broadcast", OP_MATMUL, DIMS(2, 1, 3, 4), DIMS(3, 2, 3), .args = {STACKED, true, true}},
    {"a weight for each head", OP_MATMUL, DIMS(3, 2, 4), DIMS(3, 4, 5), .args = {SHARED_RIGHT}},
    {"a product of two weights", OP_MATMUL, DIMS(5, 2), DIMS(2, 6), .args = {SHARED_RIGHT}, .unbatched = true},
    {"scores too many to decompose", OP_MATMUL, DIMS(3, 37, 19), DIMS(3, 45, 19), .args = {STACKED, false, true}, .large = true},
    {"a product of two large weights", OP_MATMUL, DIMS(200, 300), DIMS(300, 9), .args = {SHARED_RIGHT}, .unbatched = true, .large = true},
    {"a convolution of a grey image", OP_CONV, DIMS(7, 6, 1), DIMS(16, 3, 3, 1), .window = SQUARE(3, 1, 1)},
    {"an unpadded convolution", OP_CONV, DIMS(6, 7, 3), DIMS(5, 5, 5, 3), .window = SQUARE(5, 1, 0)},
    {"a stride that leaves pixels over", OP_CONV, DIMS(8, 9, 4), DIMS(35, 3, 3, 4), .window = SQUARE(3, 2, 0)},
    {"a stride longer than the kernel", OP_CONV, DIMS(7, 8, 2), DIMS(3, 2, 2, 2), .window = SQUARE(2, 3, 1)},
    {"a 1x1 convolution of one pixel", OP_CONV, DIMS(1, 1, 6), DIMS(4, 1, 1, 6), .window = SQUARE(1, 1, 0)},
    {"padding wider than the kernel", OP_CONV, DIMS(2, 3, 2), DIMS(2, 2, 2, 2), .window = SQUARE(2, 1, 3)},
    {"dilation that shares a factor with the stride", OP_CONV, DIMS(9, 11, 2), DIMS(3, 3, 2, 2),
     .window = {{3, 2}, {2, 3}, {2, 1}, {2, 2}, 1}},
    {"a convolution in groups", OP_CONV, DIMS(5, 4, 6), DIMS(9, 3, 3, 2), .window = {{3, 3}, {1, 2}, {1, 1}, {1, 1}, 3}},
    {"a depthwise convolution", OP_CONV, DIMS(5, 5, 8), DIMS(8, 3, 3, 1), .window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, 8}},
    {"a depthwise one with a stride, and channels left over", OP_CONV, DIMS(7, 6, 19), DIMS(19, 5, 3, 1), .window = {{5, 3}, {2, 3}, {2, 0}, {1, 2}, 19},
     .large = true},
    {"Winograd's tiles over every edge", OP_CONV, DIMS(13, 15, 17), DIMS(21, 3, 3, 17), .window = SQUARE(3, 1, 1), .large = true},
    {"the same with no padding, and too much", OP_CONV, DIMS(16, 10, 16), DIMS(16, 3, 3, 16), .window = {{3, 3}, {1, 1}, {0, 3}, {1, 1}, 1},
     .large = true},
    {"the same in parts", OP_CONV, DIMS(10, 8, 40), DIMS(131, 3, 3, 40), .window = SQUARE(3, 1, 1), .large = true},
    {"a convolution of many channels", OP_CONV, DIMS(3, 4, 72), DIMS(130, 3, 3, 72), .window = SQUARE(3, 1, 1), .large = true},
    {"channels in powers of two", OP_CONV, DIMS(3, 2, 64), DIMS(64, 2, 1, 64), .window = {{2, 1}, {1, 1}, {0, 0}, {1, 1}, 1},
     .large = true},
    {"many channels to two", OP_CONV, DIMS(4, 5, 32), DIMS(2, 3, 3, 32), .window = SQUARE(3, 1, 1), .large = true},
    {"a transposed convolution to one channel", OP_CONV, DIMS(3, 3, 16), DIMS(16, 3, 3, 1), .transposed = true, .window = SQUARE(3, 2, 1)},
    {"a transposed convolution that doubles", OP_CONV, DIMS(3, 4, 5), DIMS(5, 4, 4, 18), .transposed = true, .window = SQUARE(4, 2, 1)},
    {"a transposed convolution in groups, dilated", OP_CONV, DIMS(3, 3, 4), DIMS(4, 2, 3, 3), .transposed = true,
     .window = {{2, 3}, {3, 1}, {0, 1}, {2, 2}, 2}},
    {"a small dense layer, mostly of zeros", OP_MATMUL, DIMS(70), DIMS(9, 70), .sparse = true},
    {"a large dense layer, mostly of zeros", OP_MATMUL, DIMS(2, 301), DIMS(250, 301), .sparse = true, .large = true},
    {"a convolution, mostly of zeros", OP_CONV, DIMS(12, 11, 16), DIMS(5, 3, 3, 16), .window = SQUARE(3, 1, 1),
     .sparse = true, .large = true},
    {"odd patches, mostly of zeros", OP_CONV, DIMS(9, 8, 7), DIMS(130, 2, 5, 7),
     .window = {{2, 5}, {2, 1}, {0, 0}, {3, 1}, 1}, .sparse = true, .large = true},

#define SCALAR_OP(id, name, arity, formula) {#name, OP_##id, .shape = DIMS(37)},
#include "ir/scalar_ops.def"
#undef SCALAR_OP
};
/* clang-format on */

const int op_case_count = COUNT_OF(op_cases);

Sketch sketch_new(Arena *arena)
{
    StateTable *state = ARENA_NEW(arena, StateTable);
    *state = state_table(arena);
    return (Sketch){.g = graph_new(arena, state), .state = state};
}

int sketch_slot(Sketch *s, SlotRole role, Shape shape, double spread)
{
    const char *name = arena_format(s->g->arena, "%s %d", s->g->label ? s->g->label : "slot",
                                    s->state->slots.count);
    shape.batched = false;
    return state_add(s->state, (Slot){name, role, shape, .init = {INIT_UNIFORM, .spread = spread}});
}

Value sketch_field(Sketch *s, Shape shape, Storage storage)
{
    return ir_field(s->g, s->columns++, shape_batched(shape), storage);
}

Value sketch_input(Sketch *s, Shape shape)
{
    Value x = ir_state(s->g, sketch_slot(s, SLOT_PARAMETER, shape, 1));
    if (shape.batched)
        x = ir_add(s->g, x, sketch_field(s, shape, STORAGE_F32));
    VEC_PUSH(s->g->arena, s->inputs, x);
    return x;
}

Value sketch_loss(Sketch *s, Value y)
{
    Graph *g = s->g;
    Shape shape = ir_shape(g, y);
    Value weights = shape.batched ? sketch_field(s, shape, STORAGE_F32)
                                  : ir_state(g, sketch_slot(s, SLOT_STATISTIC, shape, 1));
    Value total = ir_sum_per_sample(g, ir_mul(g, y, weights));
    return shape.batched ? ir_batch_sum(g, total, 0) : total;
}

static Value build_source(Sketch *s, const OpCase *row, Shape shape)
{
    static const float literal[] = {0.5F, -1, 2, 3.25F, -4, 5};
    Graph *g = s->g;
    switch (row->op) {
    case OP_CONST:
        return ir_const(g, 1.5);
    case OP_LITERAL:
        return ir_literal(g, row->shape, literal);
    case OP_FIELD:
        return sketch_field(s, shape, (Storage)row->args[0]);
    case OP_RANDOM:
        return ir_uniform(g, shape, (uint32_t)shape_count(shape));
    case OP_IOTA:
        return ir_reshape(g, ir_iota(g, shape_count(shape)), shape);
    case OP_CONTROL:
        return ir_shift(g, ir_control(g, (Control)row->args[0]), 1);
    default:
        return ir_state(g, sketch_slot(s, SLOT_PARAMETER, shape, 1));
    }
}

static Value build_lookup(Sketch *s, const OpCase *row, Value x)
{
    Graph *g = s->g;
    /* From -1 to one past the end. */
    Value unit = ir_scale(g, ir_shift(g, sketch_field(s, row->other, STORAGE_F32), 1), 0.5);
    Value rows = ir_shift(g, ir_floor(g, ir_scale(g, unit, (double)row->shape.dim[0] + 2)), -1);
    if (row->unbatched)
        return ir_lookup(g, x, rows);
    /* A batched table has no gradient. */
    Value table = ir_exp(g, sketch_field(s, row->shape, STORAGE_F32));
    return ir_mul(g, ir_lookup(g, table, rows), ir_sum_per_sample(g, x));
}

static Value build_scalar(Sketch *s, Op op, Value x)
{
    Graph *g = s->g;
    Value in[3] = {x};
    for (int i = 1; i < op_arity(op); i++)
        in[i] = sketch_input(s, ir_shape(g, x));
    if (op == OP_SQRT || op == OP_LOG || op == OP_LOG1P || op == OP_POW)
        in[0] = ir_shift(g, x, 2.5);
    if (op == OP_DIV)
        in[1] = ir_shift(g, in[1], 2.5);
    if (op == OP_EQUAL || op == OP_SELECT)
        in[0] = ir_floor(g, x);
    if (op == OP_EQUAL)
        in[1] = ir_floor(g, in[1]);
    Value y = ir_scalar(g, op, in[0], in[1], in[2]);
    bool flat = op == OP_FLOOR || op == OP_LESS || op == OP_EQUAL;
    return flat ? ir_mul(g, y, x) : y;
}

static Value build_view(Sketch *s, const OpCase *row, Value x)
{
    Graph *g = s->g;
    const int *args = row->args;
    switch (row->op) {
    case OP_RESHAPE:
        return ir_reshape(g, x, row->other);
    case OP_TRANSPOSE:
        return ir_transpose(g, x, args);
    case OP_BROADCAST:
        return ir_broadcast(g, x, shape_batched(row->other));
    case OP_SLICE:
        return ir_slice(g, x, args[0], args[1], args[2]);
    case OP_PAD:
        return ir_pad(g, x, args[0], args[1], args[2]);
    case OP_CONCAT:
        return ir_concat(g, x, sketch_input(s, shape_batched(row->other)), args[0]);
    case OP_STOP_GRAD:
        /* Stopping x would make the true slope differ; tests/ir checks that apart. */
        return ir_mul(g, x, ir_stop_grad(g, sketch_field(s, row->shape, STORAGE_F32)));
    default:
        return build_lookup(s, row, x);
    }
}

static Value build_matmul(Sketch *s, const OpCase *row, Value x)
{
    Value in[] = {
        x, sketch_input(s, row->args[0] == STACKED ? shape_batched(row->other) : row->other)};
    if (row->args[0] == LINEAR)
        return ir_matmul(s->g, x, in[1]);
    for (int i = 0; i < 2; i++)
        in[i] = row->args[1 + i] ? ir_transpose_matrices(s->g, in[i]) : in[i];
    return ir_batched_matmul(s->g, in[0], in[1]);
}

static Value build_op(Sketch *s, const OpCase *row, Value x)
{
    Graph *g = s->g;
    switch (row->op) {
    case OP_SUM:
        return ir_sum(g, x, row->args[0], row->args[1]);
    case OP_LARGEST:
        return ir_largest(g, x, row->args[0], row->args[1]);
    case OP_BATCH_SUM:
        return ir_batch_sum(g, x, row->args[0]);
    case OP_MAX_POOL:
        return ir_max_pool(g, x, row->window);
    case OP_SUM_POOL:
        return ir_sum_pool(g, x, row->window);
    case OP_MATMUL:
        return build_matmul(s, row, x);
    case OP_CONV:
        return (row->transposed ? ir_conv_transpose : ir_conv)(g, x, sketch_input(s, row->other),
                                                               row->window);
    default:
        break;
    }
    if (op_kind(row->op) == OP_KIND_SOURCE)
        return ir_mul(g, x, build_source(s, row, ir_shape(g, x)));
    return op_kind(row->op) == OP_KIND_VIEW ? build_view(s, row, x) : build_scalar(s, row->op, x);
}

/* Keeps a quarter of the elements, as a relu and then dropout would. */
static Value thinned(Sketch *s, Value x)
{
    Value zero = ir_const(s->g, 0);
    for (int i = 0; i < 2; i++) {
        Value gate = sketch_field(s, ir_shape(s->g, x), STORAGE_F32);
        x = ir_select(s->g, ir_less(s->g, zero, gate), x, zero);
    }
    return x;
}

Value op_case_build(Sketch *s, const OpCase *row)
{
    s->g->label = row->why;
    Value x = sketch_input(s, row->unbatched ? row->shape : shape_batched(row->shape));
    return row->sparse ? thinned(s, build_op(s, row, thinned(s, x))) : build_op(s, row, x);
}
