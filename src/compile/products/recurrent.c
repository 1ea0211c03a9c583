/* A recurrent layer on a GPU, by cuda/kernels/recurrent.cuh. Its blocks may have more units than
 * the layer. The extra units have zeros for their inputs, weights and biases, and so their outputs
 * are zeros too. */
#include "base/numbers.h"
#include "compile/gpu/launch.h"
#include "compile/gpu/mapping.h"
#include "compile/gpu/recurrent_layout.h"
#include "compile/lowerer.h"
#include "ir/build.h"

enum { ALL_REGISTERS = 256 };

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_RECUR || product->op == OP_RECUR_GRAD;
}

static double cost(const Plan *plan, const Product *product)
{
    RecurrentLayout layout = recurrent_layout(plan, &product->as.recurrence);
    return layout.parts ? layout.us : 0;
}

static int64_t padded_units(const RecurrentLayout *layout)
{
    return (int64_t)layout->parts * layout->width;
}

/* The shape, whose last axis is some runs of `from` units, with runs of `to`. */
static Shape with_units(Shape shape, int64_t from, int64_t to)
{
    shape.dim[shape.rank - 1] = shape_channels(shape) / from * to;
    return shape;
}

/* The same change to a value, whose runs are padded or cropped. */
static Value resize_units(Graph *g, Value x, int64_t from, int64_t to)
{
    Shape shape = ir_shape(g, x);
    Value runs = ir_reshape(g, x, SHAPE(shape_count(shape) / from, from));
    runs = to > from ? ir_pad(g, runs, 1, 0, to - from) : ir_slice(g, runs, 1, 0, to);
    return from == to ? x : ir_reshape(g, runs, with_units(shape, from, to));
}

/* The recurrent weights as a padded matrix for each block of a group. */
static Value pack_weights(Lowerer *l, Value w, const Product *product,
                          const RecurrentLayout *layout)
{
    Graph *g = l->g;
    const Recurrence *r = &product->as.recurrence;
    bool backward = product->op == OP_RECUR_GRAD;
    const RecurrentPass *pass = backward ? &layout->backward : &layout->forward;
    int64_t units = padded_units(layout);
    w = ir_pad(g, ir_reshape(g, w, SHAPE(r->gates, r->units, r->units)), 1, 0, units - r->units);
    w = ir_reshape(g, w, SHAPE(r->gates, layout->parts, layout->width, r->units));
    w = ir_transpose(g, w, (const int[]){1, 0, 2, 3});
    w = ir_reshape(g, w, SHAPE(layout->parts, (int64_t)r->gates * layout->width, r->units));
    return lower_padded(l, backward ? ir_transpose_matrices(g, w) : w,
                        SHAPE(layout->parts, pass->height, pass->terms));
}

static Value pad_operand(Lowerer *l, Value source, const Recurrence *r, int64_t units,
                         Storage storage)
{
    return lower_in_memory(l, resize_units(l->g, l->lowered[source], r->units, units), storage);
}

/* Only a matmul reads the gradients, so they are stored as its operands are. */
static Value lower(Lowerer *l, Node node, Product product)
{
    const Recurrence *r = &product.as.recurrence;
    const RecurrentLayout layout = recurrent_layout(l->c->plan, r);
    if (!layout.parts)
        return graph_fail(l->g, "%d units are more than this GPU's shared memory can hold",
                          r->units);
    int64_t units = padded_units(&layout);
    Storage first = graph_node(l->source, node.in[0])->storage;
    if (node.op == OP_RECUR) {
        node.in[0] = pad_operand(l, node.in[0], r, units, first);
        node.in[2] = pad_operand(l, node.in[2], r, units, STORAGE_F32);
    } else {
        node.in[0] = l->lowered[node.in[0]];
        node.in[2] =
            pad_operand(l, node.in[2], r, units, graph_node(l->source, node.in[2])->storage);
        node.storage = lower_operand_storage(l);
    }
    node.in[1] = pack_weights(l, l->lowered[node.in[1]], &product, &layout);
    node.in[3] = lower_in_memory(l, l->lowered[node.in[3]], STORAGE_F32);
    node.shape = with_units(node.shape, r->units, units);
    return resize_units(l->g, lower_add_product(l, node, product, node.storage), units, r->units);
}

/* The tape stays padded, since only the backward pass reads it. */
static Value lower_result(Lowerer *l, Node node)
{
    const Product *product = compiler_product(l->c, node.in[0]);
    const Recurrence *r = &product->as.recurrence;
    const RecurrentLayout layout = recurrent_layout(l->c->plan, r);
    bool is_tape = product->op == OP_RECUR && node.as.result == RECUR_TAPE;
    bool is_biases = product->op == OP_RECUR_GRAD && node.as.result == RECUR_D_BIASES;
    node.shape = with_units(node.shape, r->units, padded_units(&layout));
    node.storage = is_biases ? STORAGE_F32 : lower_operand_storage(l);
    Value result = graph_add(l->g, node);
    return is_tape ? result : resize_units(l->g, result, padded_units(&layout), r->units);
}

static const RecurrentPass *pass_of(const Step *step, const RecurrentLayout *layout)
{
    return step->product.op == OP_RECUR ? &layout->forward : &layout->backward;
}

static int threads_of(const RecurrentPass *pass)
{
    return pass->helpers + pass->down * pass->splits * WARP_THREADS;
}

static void launch(Compiler *c, Step *step, Launch *launch)
{
    const RecurrentLayout layout = recurrent_layout(c->plan, &step->product.as.recurrence);
    const RecurrentPass *pass = pass_of(step, &layout);
    launch->blocks = layout.groups * layout.parts;
    launch->threads = threads_of(pass);
    launch->shared_bytes = pass->shared_bytes;
    launch->registers = ALL_REGISTERS;
    launch->cluster = layout.clustered ? layout.parts : 0;
    launch->cooperates = layout.parts > 1 && !layout.clustered;
    int64_t box_words = 2 * padded_units(&layout) * layout.rows;
    if (launch->cooperates)
        map_counters(c, &step->mapping,
                     layout.groups *
                         (step->product.op == OP_RECUR ? box_words + 4 : box_words * layout.parts));
}

static const char *mail_type(Arena *arena, const Step *step, const RecurrentLayout *layout)
{
    if (layout->parts == 1)
        return "NoMail";
    const char *sizes = arena_format(arena, "%d, %d, %d", (int)padded_units(layout) * layout->rows,
                                     threads_of(pass_of(step, layout)), layout->parts);
    return layout->clustered
               ? arena_format(arena, "ClusterMail<%s>", sizes)
               : arena_format(arena, "DeviceMail<%s, %d>", sizes, step->product.op == OP_RECUR);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Recurrence *r = &step->product.as.recurrence;
    const RecurrentLayout layout = recurrent_layout(plan, r);
    const RecurrentPass *pass = pass_of(step, &layout);
    Precision precision = plan->target.precision;
    const char *matrix =
        arena_format(text->arena, "BlockMatrix<%s, %d, %d, %d, %d, %d, %d, %d>",
                     target_operand_type(&plan->target), precision != PRECISION_FP32, layout.rows,
                     pass->down, pass->splits, pass->tiles, pass->strips, pass->in_registers);
    text_printf(text, "%s<RecurrentBlock<%d, %d, %d, %d, %d, %d, %d, %d, %d, %s>, %s, %d>(c",
                step->product.op == OP_RECUR ? "recur" : "recur_backward", r->gates, r->steps,
                r->reversed, r->last_only, plan->batch_size, layout.rows, layout.parts,
                layout.width, pass->helpers, matrix, mail_type(text->arena, step, &layout),
                pass->shared_bytes);
}

const Implementation recurrent_implementation = {
    "recurrent",     RUNS_ALONE,       .handles = handles,
    .cost = cost,    .lower = lower,   .lower_result = lower_result,
    .code_size = 24, .launch = launch, .call = call,
};
