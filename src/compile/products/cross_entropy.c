/* A cross-entropy over many classes and its gradient, by cuda/kernels/cross_entropy.cuh. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/lowerer.h"
#include "ir/build.h"
#include "ir/composite.h"

#include <inttypes.h>

enum {
    LANES = 8,        /* the logits in a pack, which a thread loads at once */
    THREAD_PACKS = 4, /* the fewest that are worth a thread */
    MOST_THREADS = 512,
    SUMS_BYTES = 16,          /* of each warp */
    RESERVED_BYTES = 2 << 10, /* of each block's shared memory, for the driver and for its sums */
};

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_CROSS_ENTROPY;
}

static Value lower(Lowerer *l, Node node, Product product)
{
    const Node *logits = graph_node(l->source, node.in[CROSS_ENTROPY_LOGITS]);
    Shape padded = logits->shape;
    padded.dim[padded.rank - 1] = round_up(shape_channels(padded), LANES);
    node.in[CROSS_ENTROPY_LOGITS] =
        lower_operand(l, node.in[CROSS_ENTROPY_LOGITS], padded,
                      logits->storage == STORAGE_BF16 ? STORAGE_BF16 : STORAGE_F32);
    for (int i = CROSS_ENTROPY_LABELS; i <= CROSS_ENTROPY_DY; i++)
        node.in[i] = lower_operand(l, node.in[i], node.shape, STORAGE_F32);
    return lower_add_product(l, node, product, STORAGE_F32);
}

static Value lower_result(Lowerer *l, Node node)
{
    Shape shape = node.shape;
    node.shape = ir_shape(l->g, graph_node(l->g, node.in[0])->in[CROSS_ENTROPY_LOGITS]);
    node.storage = lower_operand_storage(l);
    return lower_unpadded(l, graph_add(l->g, node), shape);
}

typedef struct {
    int64_t positions, classes; /* of one row */
    int64_t threads;
    int64_t kept, pack_bytes; /* the packs of logits that stay in shared memory */
} Layout;

/* Two blocks share a multiprocessor, so that one reads while the other writes. */
static Layout layout_of(const Plan *plan, const Product *product)
{
    int64_t classes = shape_channels(product->shapes.x);
    int64_t packs = ceil_div(classes, LANES);
    Storage storage = plan->buffers.items[product->in[CROSS_ENTROPY_LOGITS]].storage;
    Layout layout = {shape_count(product->shapes.y), classes,
                     min64(MOST_THREADS, round_up(ceil_div(packs, THREAD_PACKS), WARP_THREADS)),
                     .pack_bytes = (int64_t)LANES * storage_size(storage)};
    if (product->more[0] >= 0)
        layout.kept =
            min64(packs, (plan->target.shared_bytes / 2 - RESERVED_BYTES) / layout.pack_bytes);
    return layout;
}

static void launch(Compiler *c, Step *step, Launch *launch)
{
    Layout layout = layout_of(c->plan, &step->product);
    launch->blocks = (int)(c->plan->batch_size * layout.positions);
    launch->threads = (int)layout.threads;
    launch->registers = USUAL_REGISTERS;
    launch->shared_bytes =
        (int)(layout.kept * layout.pack_bytes + layout.threads / WARP_THREADS * SUMS_BYTES);
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    Layout layout = layout_of(plan, &step->product);
    text_printf(
        text, "cross_entropy<%" PRId64 ", %" PRId64 ", %" PRId64 ">(c.live * %" PRId64 ", %#.9gF",
        layout.classes, layout.threads, layout.kept, layout.positions, step->product.as.number);
}

const Implementation cross_entropy_implementation = {
    "cross-entropy",
    RUNS_ALONE,
    .handles = handles,
    .lower = lower,
    .lower_result = lower_result,
    .works_in_place = true,
    .code_size = 4,
    .launch = launch,
    .call = call,
};
