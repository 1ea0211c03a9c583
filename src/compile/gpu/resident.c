#include "compile/gpu/resident.h"

#include "base/numbers.h"
#include "ir/build.h"

/* Rough figures for one multiprocessor of an H100. They need only rank the two engines. */
static const double LIBRARY_MATMUL_US = 5; /* a small cuBLASLt product, and the kernel after it */
static const double LIBRARY_CONV_US = 22;  /* the same for cuDNN */
static const double TILE_FLOPS_PER_US = 1.5e6;
static const double SCALAR_FLOPS_PER_US = 1e5;
static const double L2_BYTES_PER_US = 45e3; /* while all the others read too */

enum {
    MAX_ROW_ELEMENTS = 32 << 10,
    MAX_UNBATCHED_ELEMENTS = 8 << 10, /* every block repeats this work */
    MAX_TILE_DEPTH = 1024,            /* rows that one block sums for a tile of a dense gradient */
};

ProductShapes product_shapes(Op op, Shape first, Shape second, Shape result)
{
    if (op == OP_MATMUL || op == OP_CONV)
        return (ProductShapes){first, second, result};
    if (op == OP_MATMUL_GRAD_INPUT || op == OP_CONV_GRAD_INPUT)
        return (ProductShapes){result, second, first};
    return (ProductShapes){first, result, second};
}

ProductShapes product_buffer_shapes(const Plan *plan, const Product *product)
{
    const Buffer *buffers = plan->buffers.items;
    ProductShapes shapes =
        product_shapes(product->op, buffers[product->in[0]].shape, buffers[product->in[1]].shape,
                       buffers[product->out].shape);
    const int64_t *dim = shapes.w.dim;
    if (shapes.w.batched)
        shapes.w = SHAPE(dim[1], dim[2], dim[3], dim[4]);
    return shapes;
}

const char *resident_target_refusal(const Target *target)
{
    if (target->architecture == 0)
        return "it needs a GPU";
    return target->architecture < 80 ? "it needs a GPU of compute capability 8.0 or later" : NULL;
}

/* How many blocks each multiprocessor runs in turn. A graph that trains nothing runs seldom, so its
 * larger batch must not tip it to a library, which takes longer to load than it would save. */
static int64_t rounds(const Plan *plan)
{
    return plan->graph->assignments.count ? ceil_div(plan->batch_size, plan->target.processors) : 1;
}

bool resident_takes_elements(const Plan *plan, int64_t count, bool batched)
{
    if (!batched)
        return count <= MAX_UNBATCHED_ELEMENTS;
    /* With more rows a launch costs less beside the work, which a grid shares better. */
    int64_t turns = plan->target.engine == ENGINE_RESIDENT ? 1 : rounds(plan);
    return count <= MAX_ROW_ELEMENTS / turns / turns;
}

bool resident_conv_uses_tiles(const Target *target, const Window *window)
{
    return target->precision == PRECISION_BF16 && window->groups == 1;
}

static Shape in_eights(Shape shape, int axis)
{
    shape.dim[axis] = round_up(shape.dim[axis], 8);
    return shape;
}

static const char *refusal(const Plan *plan, Op op, ProductShapes shapes, bool tiles)
{
    const Target *target = &plan->target;
    double size = target->precision == PRECISION_BF16 ? 2 : 4;
    double weight_bytes = size * (double)shape_count(shapes.w);
    double row_bytes = size * (double)(shape_count(shapes.x) + shape_count(shapes.y));
    if (max64(shape_count(shapes.x), shape_count(shapes.y)) > MAX_ROW_ELEMENTS ||
        row_bytes + (op_is_conv(op) ? weight_bytes : 0) > 0.6 * target->shared_bytes)
        return "one sample's operands do not fit in shared memory";

    double flops =
        2 * (double)shape_span(shapes.y, 0, shapes.y.rank - 1) * (double)shape_count(shapes.w);
    double turns = (double)rounds(plan);
    double resident_us = turns * (flops / (tiles ? TILE_FLOPS_PER_US : SCALAR_FLOPS_PER_US) +
                                  weight_bytes / L2_BYTES_PER_US);
    /* A library also pays for the trip through memory, and has better arithmetic. */
    double library_rate =
        2 * (target->precision == PRECISION_FP32 ? SCALAR_FLOPS_PER_US : TILE_FLOPS_PER_US);
    double library_us = (op_is_conv(op) ? LIBRARY_CONV_US : LIBRARY_MATMUL_US) +
                        turns * (2 * row_bytes / L2_BYTES_PER_US + flops / library_rate);
    return target->engine == ENGINE_AUTO && resident_us > library_us
               ? "it is large enough for a library to be faster"
               : NULL;
}

const char *resident_product_refusal(const Plan *plan, const Node *node)
{
    if (node->op == OP_LOOKUP_GRAD)
        return "an embedding's gradient sums over the batch";
    ProductShapes shapes = product_shapes(node->op, ir_shape(plan->graph, node->in[0]),
                                          ir_shape(plan->graph, node->in[1]), node->shape);
    if (node->op == OP_MATMUL_GRAD_WEIGHT) {
        int64_t depth = plan->batch_size * shape_span(shapes.x, 0, shapes.x.rank - 1);
        double flops = 2 * (double)depth * (double)shape_count(shapes.w);
        double rate =
            plan->target.precision == PRECISION_BF16 ? TILE_FLOPS_PER_US : SCALAR_FLOPS_PER_US;
        bool quick = flops / rate / plan->target.processors < 2 * LIBRARY_MATMUL_US;
        return depth <= MAX_TILE_DEPTH && quick ? NULL
                                                : "it is large enough for a library to be faster";
    }
    bool tiles = op_is_conv(node->op) && resident_conv_uses_tiles(&plan->target, &node->as.window);
    if (tiles)
        shapes = (ProductShapes){in_eights(shapes.x, 2), in_eights(in_eights(shapes.w, 0), 3),
                                 in_eights(shapes.y, 2)};
    return refusal(plan, node->op, shapes, tiles);
}

bool resident_conv_unfolds(const Target *target, const Window *window, ProductShapes shapes)
{
    int64_t patch = shape_span(shapes.w, 1, 3);
    return resident_conv_uses_tiles(target, window) && shapes.x.dim[2] < 8 &&
           patch > shapes.x.dim[2] && patch <= 32 &&
           shape_span(shapes.y, 0, 2) * round_up(patch, 16) <= MAX_ROW_ELEMENTS &&
           shape_span(shapes.y, 0, 2) * 2 * (round_up(patch, 16) + 8) <= 0.4 * target->shared_bytes;
}

int resident_filter_tile_width(ProductShapes shapes)
{
    return ceil_div(shapes.w.dim[0], 32) * ceil_div(shape_span(shapes.w, 1, 3), 32) >=
                   RESIDENT_WARPS / 2
               ? 2
               : 1;
}

int64_t resident_filter_tiles(ProductShapes shapes)
{
    return ceil_div(shapes.w.dim[0], 32) *
           ceil_div(shape_span(shapes.w, 1, 3), 16 * resident_filter_tile_width(shapes));
}

int resident_filter_splits(const Target *target, const Window *window, ProductShapes shapes)
{
    int64_t pixels = shape_span(shapes.y, 0, 2);
    int64_t tiles = resident_filter_tiles(shapes);
    if (resident_conv_uses_tiles(target, window))
        return tiles >= 6 ? 1 : (int)min64(RESIDENT_WARPS / tiles, ceil_div(pixels, 64));
    int64_t each = gcd64(shapes.w.dim[3], 4) * gcd64(shapes.w.dim[0] / window->groups, 4);
    return (int)clamp64(RESIDENT_THREADS * each / shape_count(shapes.w), 1, ceil_div(pixels, 16));
}
