/* From nodes to scalar code. A view or a pool computes nothing: it changes the index at which its
 * input is asked for. An index is clamped before it is used, so no load needs a guard, and a select
 * afterwards discards what lay outside. */
#include "base/numbers.h"
#include "compile/kernel.h"
#include "compile/passes.h"
#include "ir/build.h"

#include <math.h>

typedef struct {
    Compiler *c;
    const Graph *g;
    IndexPool *pool;
    KernelWriter writer;
    Table done; /* from a value and an index to an instruction */
} Translator;

/* In place of a condition's instruction. */
enum { ALWAYS = -1 };
/* The most elements that a GPU's thread loads at once. */
enum { MOST_LANES = 8 };

static int value_at(Translator *t, Value value, Index at);

static int constant(Translator *t, double number)
{
    return kernel_emit(&t->writer, (Instr){INSTR_CONST, .number = (float)number});
}

static int scalar(Translator *t, Op op, int a, int b, int c)
{
    return kernel_emit(&t->writer, (Instr){INSTR_SCALAR, op, .arg = {a, b, c}});
}

static int index_value(Translator *t, Index x)
{
    const IndexNode *node = index_node(t->pool, x);
    return node->low == node->high ? constant(t, (double)node->low)
                                   : kernel_emit(&t->writer, (Instr){INSTR_INDEX, .index = x});
}

/* The length of the runs of consecutive values of x that lie either all inside 0 .. size - 1 or all
 * outside. For a GPU it is at most what a thread loads at once. */
static int64_t unbroken_run(const Translator *t, Index x, int64_t size)
{
    IndexRun run = index_run(t->pool, x, t->writer.kernel->count);
    int64_t length = run.step ? gcd64(gcd64(run.length, run.align), size) : 1;
    return t->c->plan->target.architecture ? gcd64(length, MOST_LANES) : length;
}

/* Moves x into 0 .. size - 1, and narrows `condition` to where that changed nothing. Runs move
 * whole, so that each can still be one load. */
static Index confine(Translator *t, Index x, int64_t size, int *condition)
{
    IndexPool *pool = t->pool;
    if (index_clamp(pool, x, 0, size - 1) == x)
        return x;
    int64_t run = unbroken_run(t, x, size);
    int64_t before = run > 1 ? ceil_div(max64(0, -index_node(pool, x)->low), run) : 0;
    Index raised = index_affine(pool, x, 1, before * run);
    Index number = index_affine(pool, index_div(pool, raised, run), 1, -before);
    Index inside = index_clamp(pool, number, 0, size / run - 1);
    int holds =
        scalar(t, OP_EQUAL, index_value(t, index_add(pool, number, -1, inside)), constant(t, 0), 0);
    *condition =
        *condition == ALWAYS ? holds : scalar(t, OP_SELECT, *condition, holds, constant(t, 0));
    return index_add(pool, index_mod(pool, raised, run), run, inside);
}

static int where(Translator *t, int condition, int value, double otherwise)
{
    return condition == ALWAYS ? value
                               : scalar(t, OP_SELECT, condition, value, constant(t, otherwise));
}

/* The coordinate of a flat index along `count` axes taken as one. */
static Index coordinate(Translator *t, Index at, Shape shape, int first, int count)
{
    int64_t stride = shape_span(shape, first + count, shape.rank - first - count);
    return index_mod(t->pool, index_div(t->pool, at, stride), shape_span(shape, first, count));
}

/* The flat index in `to` of the element at `at` in `from`, with its coordinate along `count` axes
 * from `first` replaced. The shapes differ only there. */
static Index moved(Translator *t, Index at, Shape from, Shape to, int first, int count, Index along)
{
    int after = first + count;
    Index outer = coordinate(t, at, from, 0, first);
    Index inner = coordinate(t, at, from, after, from.rank - after);
    Index line = index_add(t->pool, along, shape_span(to, first, count), outer);
    return index_add(t->pool, inner, shape_span(to, after, to.rank - after), line);
}

/* For a transpose or a broadcast. Axes that stay together count as one, to keep indices short. */
static Index permuted(Translator *t, const Node *node, Index at)
{
    Shape from = ir_shape(t->g, node->in[0]);
    int source[MAX_RANK];
    for (int axis = 0; axis < from.rank; axis++) {
        bool repeated = from.dim[axis] != node->shape.dim[axis];
        source[axis] = node->op == OP_TRANSPOSE ? node->as.order[axis] : repeated ? -1 : axis;
    }
    Index index = index_const(t->pool, 0);
    for (int first = 0, stop = 1; first < from.rank; first = stop++) {
        if (source[first] < 0)
            continue;
        while (stop < from.rank && source[stop] == source[stop - 1] + 1)
            stop++;
        int after = source[stop - 1] + 1;
        index = index_add(t->pool, index, shape_span(from, after, from.rank - after),
                          coordinate(t, at, node->shape, first, stop - first));
    }
    return index;
}

/* An input of a slice, pad or concat, which lies `shift` further along the axis than the result. */
static int shifted(Translator *t, const Node *node, int input, Index at, int64_t shift,
                   int *condition)
{
    int axis = node->as.span.axis;
    Shape from = ir_shape(t->g, node->in[input]);
    Index along = index_affine(t->pool, coordinate(t, at, node->shape, axis, 1), 1, shift);
    along = confine(t, along, from.dim[axis], condition);
    return value_at(t, node->in[input], moved(t, at, node->shape, from, axis, 1, along));
}

static int concat_at(Translator *t, const Node *node, Index at)
{
    int axis = node->as.span.axis;
    int64_t size = ir_shape(t->g, node->in[0]).dim[axis];
    int in_first = ALWAYS;
    int in_second = ALWAYS;
    if (index_node(t->pool, coordinate(t, at, node->shape, axis, 1))->low >= size)
        return shifted(t, node, 1, at, -size, &in_second);
    int first = shifted(t, node, 0, at, 0, &in_first);
    if (in_first == ALWAYS)
        return first;
    return scalar(t, OP_SELECT, in_first, first, shifted(t, node, 1, at, -size, &in_second));
}

static int lookup_at(Translator *t, const Node *node, Index at)
{
    Shape table = ir_shape(t->g, node->in[0]);
    int64_t width = shape_span(table, 1, table.rank - 1);
    int row = value_at(t, node->in[1], index_div(t->pool, at, width));
    int not_below = scalar(t, OP_LESS, constant(t, -1), row, 0);
    int inside =
        where(t, not_below, scalar(t, OP_LESS, row, constant(t, (double)table.dim[0]), 0), 0);
    Instr lookup = {INSTR_LOOKUP, .arg = {where(t, inside, row, 0)},
                    .buffer = t->c->buffer_of[skip_reshapes(t->g, node->in[0])],
                    .index = index_mod(t->pool, at, width), .stride = (int)width};
    return where(t, inside, kernel_emit(&t->writer, lookup), 0);
}

static int view_at(Translator *t, const Node *node, Index at)
{
    int inside = ALWAYS;
    switch (node->op) {
    case OP_TRANSPOSE:
    case OP_BROADCAST:
        return value_at(t, node->in[0], permuted(t, node, at));
    case OP_SLICE:
        return shifted(t, node, 0, at, node->as.span.start, &inside);
    case OP_PAD: {
        int value = shifted(t, node, 0, at, -node->as.span.start, &inside);
        return where(t, inside, value, 0);
    }
    case OP_CONCAT:
        return concat_at(t, node, at);
    case OP_LOOKUP:
        return lookup_at(t, node, at);
    default:
        return value_at(t, node->in[0], at);
    }
}

static int unrolled_reduction_at(Translator *t, const Node *node, Index at)
{
    Shape from = ir_shape(t->g, node->in[0]);
    int first = node->as.axes.first;
    int count = node->as.axes.count;
    int total = 0;
    for (int64_t k = 0; k < shape_span(from, first, count); k++) {
        Index index = moved(t, at, node->shape, from, first, count, index_const(t->pool, k));
        int term = value_at(t, node->in[0], index);
        total = k == 0 ? term : scalar(t, node->op == OP_SUM ? OP_ADD : OP_MAX, total, term, 0);
    }
    return total;
}

/* The element of the node's input at `pixel`, in the same channel. */
static Index pixel_index(Translator *t, const Node *node, Index at, const Index *pixel,
                         int *condition)
{
    Shape from = ir_shape(t->g, node->in[0]);
    Index y = confine(t, pixel[0], from.dim[0], condition);
    Index x = confine(t, pixel[1], from.dim[1], condition);
    return moved(t, at, node->shape, from, 0, 2, index_add(t->pool, x, from.dim[1], y));
}

static int pool_at(Translator *t, const Node *node, Index at)
{
    const Window *window = &node->as.window;
    bool sums = node->op == OP_SUM_POOL;
    int total = 0;
    int winner = constant(t, 0);
    for (int tap = 0; tap < window->size[0] * window->size[1]; tap++) {
        const int offset[2] = {tap / window->size[1], tap % window->size[1]};
        Index pixel[2];
        for (int axis = 0; axis < 2; axis++)
            pixel[axis] = index_affine(t->pool, coordinate(t, at, node->shape, axis, 1),
                                       window->stride[axis], offset[axis] - window->padding[axis]);
        int inside = ALWAYS;
        int term = value_at(t, node->in[0], pixel_index(t, node, at, pixel, &inside));
        term = where(t, inside, term, sums ? 0 : -INFINITY);
        if (tap > 0 && node->op == OP_POOL_WINNER)
            winner =
                scalar(t, OP_SELECT, scalar(t, OP_LESS, total, term, 0), constant(t, tap), winner);
        total = tap == 0 ? term : scalar(t, sums ? OP_ADD : OP_MAX, total, term, 0);
    }
    return node->op == OP_POOL_WINNER ? winner : total;
}

static int patches_at(Translator *t, const Node *node, Index at)
{
    const Window *window = &node->as.window;
    Shape from = ir_shape(t->g, node->in[0]);
    const Shape patch = SHAPE(window->size[0], window->size[1], from.dim[2]);
    Index within = coordinate(t, at, node->shape, 2, 1);
    Index index = index_const(t->pool, 0);
    int inside = ALWAYS;
    for (int axis = 0; axis < 2; axis++) {
        Index corner = index_affine(t->pool, coordinate(t, at, node->shape, axis, 1),
                                    window->stride[axis], -window->padding[axis]);
        Index along = index_add(t->pool, corner, window->dilation[axis],
                                coordinate(t, within, patch, axis, 1));
        index =
            index_add(t->pool, confine(t, along, from.dim[axis], &inside), from.dim[axis], index);
    }
    index = index_add(t->pool, coordinate(t, within, patch, 2, 1), from.dim[2], index);
    return where(t, inside, value_at(t, node->in[0], index), 0);
}

/* Gathers from each window that covers the pixel, the latest first, so nothing is scattered. */
static int pool_gradient_at(Translator *t, const Node *node, Index at)
{
    const Window *window = &node->as.window;
    int64_t across = ceil_div(window->size[1], window->stride[1]);
    int total = 0;
    for (int64_t k = 0; k < ceil_div(window->size[0], window->stride[0]) * across; k++) {
        const int64_t back[2] = {k / across, k % across};
        int covers = ALWAYS;
        Index pixel[2];
        Index tap[2];
        for (int axis = 0; axis < 2; axis++) {
            int stride = window->stride[axis];
            Index padded = index_affine(t->pool, coordinate(t, at, node->shape, axis, 1), 1,
                                        window->padding[axis]);
            pixel[axis] = index_affine(t->pool, index_div(t->pool, padded, stride), 1, -back[axis]);
            tap[axis] =
                index_affine(t->pool, index_mod(t->pool, padded, stride), 1, back[axis] * stride);
            confine(t, tap[axis], window->size[axis], &covers);
        }
        Index from = pixel_index(t, node, at, pixel, &covers);
        int term = value_at(t, node->in[0], from);
        if (node->op == OP_MAX_POOL_GRAD) {
            int mine = index_value(t, index_add(t->pool, tap[1], window->size[1], tap[0]));
            term = where(t, scalar(t, OP_EQUAL, value_at(t, node->in[1], from), mine, 0), term, 0);
        }
        term = where(t, covers, term, 0);
        total = k == 0 ? term : scalar(t, OP_ADD, total, term, 0);
    }
    return total;
}

static int source_at(Translator *t, const Node *node, Index at)
{
    switch (node->op) {
    case OP_CONST:
        return constant(t, node->as.number);
    case OP_IOTA:
        return index_value(t, at);
    case OP_CONTROL:
        return kernel_emit(&t->writer, (Instr){INSTR_CONTROL, .control = node->as.control});
    case OP_RANDOM:
        return kernel_emit(&t->writer, (Instr){INSTR_RANDOM, .index = at, .stream = node->as.stream,
                                               .per_row = node->shape.batched});
    default:
        BUG("%s has no buffer", op_name(node->op));
    }
}

/* Computes the node from its inputs, whether or not it has a buffer. */
static int compute_at(Translator *t, const Node *node, Index at)
{
    int arg[3] = {0};
    switch (op_kind(node->op)) {
    case OP_KIND_SOURCE:
        return source_at(t, node, at);
    case OP_KIND_VIEW:
        return view_at(t, node, at);
    case OP_KIND_REDUCTION:
        return unrolled_reduction_at(t, node, at);
    case OP_KIND_POOL:
        if (node->op == OP_MAX_POOL_GRAD || node->op == OP_SUM_POOL_GRAD)
            return pool_gradient_at(t, node, at);
        return node->op == OP_PATCHES ? patches_at(t, node, at) : pool_at(t, node, at);
    default:
        for (int i = 0; i < op_arity(node->op); i++)
            arg[i] = value_at(t, node->in[i], at);
        return scalar(t, node->op, arg[0], arg[1], arg[2]);
    }
}

static int load(Translator *t, int buffer, Index at)
{
    return kernel_emit(&t->writer, (Instr){INSTR_LOAD, .buffer = buffer, .index = at});
}

static int value_at(Translator *t, Value value, Index at)
{
    if (t->c->buffer_of[value] >= 0)
        return load(t, t->c->buffer_of[value], at);
    const int32_t key[] = {value, at};
    int instr = table_get(&t->done, key, sizeof key);
    if (instr != TABLE_ABSENT)
        return instr;
    return table_intern(&t->done, key, sizeof key, compute_at(t, graph_node(t->g, value), at));
}

int translate_element(Compiler *c, Kernel *kernel, Value value, bool afresh)
{
    Arena arena = {0};
    Translator t = {c, c->graph, &c->plan->indices, {kernel, {.arena = &arena}}, {.arena = &arena}};
    Index element = index_element(t.pool, kernel->count);
    int instr =
        afresh ? compute_at(&t, graph_node(t.g, value), element) : value_at(&t, value, element);
    kernel->instrs.capacity = kernel->instrs.count;
    kernel->instrs.items =
        arena_copy(c->scratch, kernel->instrs.items, (size_t)kernel->instrs.count * sizeof(Instr));
    arena_free(&arena);
    return instr;
}
