/* The source graph says what to compute, and the lowered one in which form: padded, unfolded, and
 * with a copy wherever a product wants its operand in memory. */
#include "base/numbers.h"
#include "compile/gpu/resident.h"
#include "compile/passes.h"
#include "ir/build.h"

#include <string.h>

typedef struct {
    Compiler *c;
    Graph *g;
    const Graph *source;
    Value *image;   /* of each source node */
    bool *pinned;   /* source nodes whose maximum has been taken, which must stay as they were */
    Value *pool_of; /* for each source node, a max pool that reads every element of it once; or 0 */
    Table noted;
} Lowerer;

/* x, in memory as `storage`. */
static Value in_memory(Lowerer *l, Value x, Storage storage)
{
    const Node *node = graph_node(l->g, x);
    if (((node->op == OP_STATE || node->op == OP_LITERAL) && storage == STORAGE_F32) ||
        (node->op == OP_COPY && node->as.storage == storage) ||
        (compiler_is_product(l->c, x) && compiler_product_storage(l->c, x) == storage))
        return x;
    Node copy = {.op = OP_COPY, .in = {x}, .shape = node->shape};
    copy.as.storage = storage;
    return graph_add(l->g, copy);
}

/* Later readers of a product's operand share its copy. In bf16 only images do: they are large, and
 * vectors, which carry logits and latents, are worth keeping exact. */
static Value operand(Lowerer *l, Value source, Storage storage)
{
    Value copy = in_memory(l, l->image[source], storage);
    Shape shape = ir_shape(l->g, copy);
    if (storage == STORAGE_F32 || (shape.batched && shape.rank == 3 && !l->pinned[source]))
        l->image[source] = copy;
    return copy;
}

static Value add_product(Lowerer *l, Node node, bool own)
{
    Value product = graph_add(l->g, node);
    if (own)
        table_intern(&l->c->own, &product, sizeof product, 1);
    return product;
}

/* Sums a row's own terms within the row, and then the rows, as a product of the resident engine. */
static Value sum_rows(Lowerer *l, Value x, int count, Storage storage)
{
    /* Down the first axis first: a few long sums would leave most of the block idle. */
    if (count > 1 && shape_count(ir_shape(l->g, x)) > 2 * (int64_t)RESIDENT_THREADS)
        x = ir_sum(l->g, x, 0, 1);
    Node node = {.op = OP_BATCH_SUM, .in = {in_memory(l, ir_sum(l->g, x, 0, count), storage)}};
    node.shape = ir_shape(l->g, node.in[0]);
    node.shape.batched = false;
    return add_product(l, node, true);
}

/* Tensor cores want channels in multiples of 16 bytes. */
static int channel_multiple(const Lowerer *l, const Window *window, bool own)
{
    Precision precision = l->c->plan->target.precision;
    if (window->groups > 1 || precision == PRECISION_FP32)
        return 1;
    return precision == PRECISION_BF16 ? 8 : own ? 1 : 4;
}

/* Of an image, its last axis; of a filter, its first too. */
static Shape widened(Shape shape, int multiple)
{
    shape.dim[shape.rank - 1] = round_up(shape.dim[shape.rank - 1], multiple);
    if (shape.rank == 4)
        shape.dim[0] = round_up(shape.dim[0], multiple);
    return shape;
}

static Value padded(Lowerer *l, Value x, Shape wide)
{
    for (int axis = 0; axis < wide.rank; axis++)
        x = ir_pad(l->g, x, axis, 0, wide.dim[axis] - ir_shape(l->g, x).dim[axis]);
    return in_memory(l, x, compiler_operand_storage(l->c));
}

static Value conv_operand(Lowerer *l, Value source, int multiple)
{
    Shape shape = ir_shape(l->source, source);
    Shape wide = widened(shape, multiple);
    return shape_equal(shape, wide) ? operand(l, source, compiler_operand_storage(l->c))
                                    : padded(l, l->image[source], wide);
}

/* Makes the node, a convolution or its filter gradient, the 1x1 one of the image's patches. Returns
 * the shape that it has before padding. */
static Shape unfold(Lowerer *l, Node *node, ProductShapes shapes)
{
    Shape filter = SHAPE(shapes.w.dim[0], 1, 1, shape_span(shapes.w, 1, 3));
    Node patches = {OP_PATCHES, {l->image[node->in[0]]}, shapes.y, .as = node->as};
    patches.shape.dim[2] = filter.dim[3];
    Shape wide = widened(filter, 8);
    wide.dim[3] = wide.dim[3] > 8 ? round_up(wide.dim[3], 16) : 8;
    Shape wide_patches = patches.shape;
    wide_patches.dim[2] = wide.dim[3];

    bool forward = node->op == OP_CONV;
    node->in[0] = padded(l, graph_add(l->g, patches), wide_patches);
    node->in[1] = forward ? padded(l, ir_reshape(l->g, l->image[node->in[1]], filter), wide)
                          : conv_operand(l, node->in[1], 8);
    node->as.window = window_square(1, 1);
    node->shape = forward ? widened(shapes.y, 8) : wide;
    return forward ? shapes.y : filter;
}

/* Cuts the last axes of x back to `shape`. */
static Value narrowed(Graph *g, Value x, Shape shape)
{
    for (int back = 1; back <= shape.rank; back++)
        x = ir_slice(g, x, -back, 0, shape.dim[shape.rank - back]);
    return x;
}

/* The node's operands are the source's. */
static Value lower_conv(Lowerer *l, Node node, bool own)
{
    Graph *g = l->g;
    const Target *target = &l->c->plan->target;
    Shape result = node.shape;
    Shape narrow = result;
    ProductShapes shapes = product_shapes(node.op, ir_shape(l->source, node.in[0]),
                                          ir_shape(l->source, node.in[1]), result);
    if (own && node.op != OP_CONV_GRAD_INPUT &&
        resident_conv_unfolds(target, &node.as.window, shapes)) {
        narrow = unfold(l, &node, shapes);
    } else {
        int multiple = channel_multiple(l, &node.as.window, own);
        for (int i = 0; i < 2; i++)
            node.in[i] = conv_operand(l, node.in[i], multiple);
        node.shape = widened(result, multiple);
    }
    if (!own || node.op != OP_CONV_GRAD_WEIGHT)
        return narrowed(g, add_product(l, node, own), narrow);

    shapes = (ProductShapes){ir_shape(g, node.in[0]), node.shape, ir_shape(g, node.in[1])};
    const int64_t *dim = shapes.w.dim;
    int splits = resident_filter_splits(target, &node.as.window, shapes);
    node.shape = shape_batched(SHAPE(splits, dim[0], dim[1], dim[2], dim[3]));
    Value gradient = narrowed(g, ir_sum(g, add_product(l, node, true), 0, 1), narrow);
    return ir_reshape(g, sum_rows(l, gradient, 0, compiler_operand_storage(l->c)), result);
}

static bool choose_own(Lowerer *l, const Node *node)
{
    if (!l->c->resident)
        return false;
    const char *why = resident_product_refusal(l->c->plan, node);
    if (!why)
        return true;
    Plan *plan = l->c->plan;
    if (plan->target.engine == ENGINE_RESIDENT && !op_contracts_batch(node->op)) {
        graph_fail(l->g, "the resident engine cannot run this layer: %s; use engine: auto", why);
        return false;
    }
    const char *note = arena_format(l->c->arena, "%s: %s", node->label ? node->label : "", why);
    if (table_intern(&l->noted, note, strlen(note), plan->notes.count) == plan->notes.count)
        VEC_PUSH(l->c->arena, plan->notes, note);
    return false;
}

static Value lower_product(Lowerer *l, Node node)
{
    bool own = choose_own(l, &node);
    if (op_is_conv(node.op))
        return lower_conv(l, node, own);
    Storage storage = node.op == OP_LOOKUP_GRAD ? STORAGE_F32 : compiler_operand_storage(l->c);
    for (int i = 0; i < 2; i++)
        node.in[i] = operand(l, node.in[i], storage);
    return add_product(l, node, own);
}

/* A table is read at a place that is only known at run time, so it must be in memory. */
static Value lookup_table(Lowerer *l, Value table)
{
    Op op = graph_node(l->g, skip_reshapes(l->g, table))->op;
    bool there = op == OP_FIELD || op == OP_STATE || op == OP_LITERAL || op == OP_COPY;
    return there ? table : in_memory(l, table, STORAGE_F32);
}

/* The image of which x is a multiple or the square, or else x. */
static Value first_factor(const Graph *g, Value x)
{
    const Node *node = graph_node(g, x);
    bool derived = node->op == OP_MUL &&
                   (node->in[1] == node->in[0] || graph_node(g, node->in[1])->op == OP_BROADCAST);
    return derived ? node->in[0] : x;
}

static Value *find_pools(const Graph *g, Arena *arena)
{
    Value *pool_of = ARENA_ARRAY(arena, Value, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        const Window *window = &node->as.window;
        bool tiles = node->op == OP_MAX_POOL;
        for (int axis = 0; tiles && axis < 2; axis++)
            tiles = window->size[axis] == window->stride[axis] && window->padding[axis] == 0 &&
                    ir_shape(g, node->in[0]).dim[axis] % window->size[axis] == 0;
        if (tiles)
            pool_of[first_factor(g, node->in[0])] = value;
    }
    return pool_of;
}

/* The terms of a sum over the batch. The statistics of an image that is also pooled are summed
 * window by window, so that they join the pool's kernel, and the image is read once. */
static Value batch_terms(Lowerer *l, const Node *sum)
{
    Value pool = l->pool_of[first_factor(l->source, sum->in[0])];
    if (!pool || sum->as.axes.count < 2 || !l->c->plan->target.architecture)
        return l->image[sum->in[0]];
    return ir_sum_pool(l->g, l->image[sum->in[0]], graph_node(l->source, pool)->as.window);
}

static Value lower_node(Lowerer *l, Node node)
{
    if (op_kind(node.op) == OP_KIND_PRODUCT)
        return lower_product(l, node);
    l->pinned[node.in[0]] |= node.op == OP_LARGEST;
    for (int i = 0; i < op_arity(node.op); i++)
        node.in[i] = node.op == OP_BATCH_SUM ? batch_terms(l, &node) : l->image[node.in[i]];
    if (node.op == OP_STOP_GRAD)
        return node.in[0];
    /* A resident block reads its labels at the start, while it is waiting for memory anyway. */
    if (node.op == OP_FIELD && l->c->resident && shape_count(node.shape) <= WARP_THREADS)
        return in_memory(l, graph_add(l->g, node), STORAGE_F32);
    if (node.op == OP_ALL_REDUCE)
        node.in[0] = in_memory(l, node.in[0], STORAGE_F32);
    if (node.op == OP_LOOKUP)
        node.in[0] = lookup_table(l, node.in[0]);
    if (node.op == OP_BATCH_SUM && l->c->resident &&
        resident_takes_elements(l->c->plan, shape_count(ir_shape(l->g, node.in[0])), true))
        return sum_rows(l, node.in[0], node.as.axes.count, STORAGE_F32);
    return graph_add(l->g, node);
}

bool pass_lower(Compiler *c, Error *error)
{
    const Graph *source = c->plan->graph;
    Graph *g = c->graph = graph_new(c->scratch, source->state);
    Lowerer l = {c,
                 g,
                 source,
                 ARENA_ARRAY(c->scratch, Value, source->nodes.count),
                 ARENA_ARRAY(c->scratch, bool, source->nodes.count),
                 find_pools(source, c->scratch),
                 .noted = {.arena = c->scratch}};
    const bool *needed = graph_needed(source, c->scratch);
    for (Value value = 1; value < source->nodes.count; value++) {
        const Node *node = graph_node(source, value);
        g->position = node->position;
        g->label = node->label;
        if (needed[value])
            l.image[value] = lower_node(&l, *node);
    }
    VEC_EACH (assignment, source->assignments)
        graph_assign(g, assignment->slot, l.image[assignment->value]);
    VEC_EACH (meter, source->meters)
        graph_meter(g, meter->name, l.image[meter->value]);
    VEC_EACH (output, source->outputs) {
        Node copy = {.op = OP_COPY, .in = {l.image[output->value]}};
        copy.shape = ir_shape(g, copy.in[0]);
        copy.as.storage = STORAGE_F32;
        graph_output(g, output->name, graph_add(g, copy));
    }
    return graph_check(g, error);
}
