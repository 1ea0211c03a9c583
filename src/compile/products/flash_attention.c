/* Attention and its gradient on a GPU, by cuda/kernels/attention.cuh and attention_gradient.cuh. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"
#include "compile/lowerer.h"
#include "ir/build.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* cuda/kernels/attention_tiles.cuh explains lines and spans. */
    WARP_LINES = 16,
    LONGEST_SPAN = 64,
    MOST_STAGES = 3,
    /* Up to this many queries, the gradient's blocks compute delta, the sum of dy * y,
     * themselves. */
    FEW_QUERIES = 128,
};

static bool handles(const Target *target, const Product *product)
{
    (void)target;
    return product->op == OP_ATTENTION || product->op == OP_ATTENTION_GRAD;
}

/* The span that is tried first. Where that is LONGEST_SPAN, it fits on every card. */
static int first_span(const Plan *plan, const Product *product)
{
    /* A span's code is unrolled. tf32 takes twice as many instructions as bf16, and fp32 six
     * times. */
    bool is_heavy =
        plan->target.precision != PRECISION_BF16 &&
        (product->as.attention.head_size > 64 || plan->target.precision == PRECISION_FP32);
    int span = is_heavy ? LONGEST_SPAN / 2 : LONGEST_SPAN;
    while (span > WARP_LINES &&
           span / 2 >= max64(product->shapes.x.dim[0], product->shapes.w.dim[0]))
        span /= 2;
    return span;
}

/* x [steps, some heads], with each head padded with zeros or cut from one size to another. */
static Value resized_heads(Graph *g, Value x, int64_t from, int64_t to)
{
    Shape shape = ir_shape(g, x);
    if (from == to)
        return x;
    x = ir_reshape(g, x, SHAPE(shape.dim[0], shape.dim[1] / from, from));
    x = to > from ? ir_pad(g, x, 2, 0, to - from) : ir_slice(g, x, 2, 0, to);
    return ir_reshape(g, x, SHAPE(shape.dim[0], shape.dim[1] / from * to));
}

static Value lower_heads(Lowerer *l, Value source, int64_t from, int64_t to)
{
    Storage storage = lower_operand_storage(l);
    if (from == to)
        return lower_operand(l, source, ir_shape(l->source, source), storage);
    return lower_in_memory(l, resized_heads(l->g, l->lowered[source], from, to), storage);
}

/* Delta in memory as [steps, heads], which is how its sums are stored anyway. */
static Value lower_delta(Lowerer *l, Value source)
{
    Value sums = skip_reshapes(l->g, ir_transpose_matrices(l->g, l->lowered[source]));
    const Node *node = graph_node(l->g, sums);
    bool stored = node->op == OP_SUM && !reduction_is_unrolled(l->g, node);
    return stored ? sums : lower_in_memory(l, sums, STORAGE_F32);
}

/* The words that each head needs for its dropout masks; 0 if the gradient draws those again. Masks
 * grow with the square of the length, so they are stored only while they are no larger than y. */
static int64_t mask_words(const Plan *plan, const Product *product)
{
    const Attention *a = &product->as.attention;
    int64_t keys = product->shapes.w.dim[0];
    int64_t words = round_up(keys, LONGEST_SPAN) / 32;
    bool fits = words * (int64_t)sizeof(uint32_t) <=
                (int64_t)a->head_size * target_operand_bytes(&plan->target);
    return a->dropout > 0 && fits && first_span(plan, product) == LONGEST_SPAN
               ? words * round_up(product->shapes.x.dim[0], LONGEST_SPAN)
               : 0;
}

static bool finds_delta(const Product *product)
{
    return product->shapes.x.dim[0] <= FEW_QUERIES;
}

/* Each head is padded to whole chunks. */
static Value lower(Lowerer *l, Node node, Product product)
{
    Attention *a = &product.as.attention;
    int from = a->head_size;
    int to = (int)round_up(from, target_chunk_elements(&l->c->plan->target));
    a->head_size = to;
    a->key_start = a->key_start / from * to;
    node.shape.dim[1] = node.shape.dim[1] / from * to;
    Value *in = node.in;
    in[ATTENTION_QUERIES] = lower_heads(l, in[ATTENTION_QUERIES], from, to);
    in[ATTENTION_PAIRS] = lower_heads(l, in[ATTENTION_PAIRS], from, to);
    in[ATTENTION_LENGTH] = lower_operand(l, in[ATTENTION_LENGTH],
                                         ir_shape(l->source, in[ATTENTION_LENGTH]), STORAGE_F32);
    if (node.op == OP_ATTENTION_GRAD) {
        Value y = l->products[graph_node(l->source, in[ATTENTION_LOG_TOTAL])->in[0]];
        in[ATTENTION_DY] = lower_heads(l, in[ATTENTION_DY], from, to);
        in[ATTENTION_LOG_TOTAL] = l->lowered[in[ATTENTION_LOG_TOTAL]];
        in[ATTENTION_DELTA] = finds_delta(&product) ? y : lower_delta(l, in[ATTENTION_DELTA]);
    }
    Value result = lower_add_product(l, node, product, lower_operand_storage(l));
    return resized_heads(l->g, result, to, from);
}

static Value lower_result(Lowerer *l, Node node)
{
    const Node *product = graph_node(l->g, node.in[0]);
    if (product->op == OP_ATTENTION) {
        node.shape.dim[1] += mask_words(l->c->plan, compiler_product(l->c, node.in[0]));
        node.storage = STORAGE_F32;
        return graph_add(l->g, node);
    }
    int from = product->as.attention.head_size;
    int to = compiler_product(l->c, node.in[0])->as.attention.head_size;
    node.shape = ir_shape(l->g, product->in[ATTENTION_PAIRS]);
    node.storage = lower_operand_storage(l);
    return resized_heads(l->g, graph_add(l->g, node), to, from);
}

/* The members of HeadTiling in cuda/kernels/attention_tiles.cuh, and what follows from them. */
typedef struct {
    int warps, span, stages;
    int registers;
    int64_t blocks, shared_bytes;
} HeadTiling;

/* Completes a tiling that has its warps, span and stages. */
static HeadTiling measured(const Plan *plan, const Product *product, HeadTiling t)
{
    const Attention *a = &product->as.attention;
    bool forward = product->op == OP_ATTENTION;
    int64_t owned = (int64_t)WARP_LINES * t.warps;
    int64_t query_blocks = a->heads * ceil_div(product->shapes.x.dim[0], owned);
    int64_t key_blocks = a->key_heads * ceil_div(product->shapes.w.dim[0], owned);
    int64_t line_bytes =
        round_up((int64_t)a->head_size * target_operand_bytes(&plan->target), SWIZZLE_LINE_BYTES);
    t.blocks = plan->batch_size * (query_blocks + (forward ? 0 : key_blocks));
    t.shared_bytes = SWIZZLE_BYTES + (forward ? 1 : 2) * owned * line_bytes +
                     (line_bytes + (int64_t)sizeof(float)) * 2 * t.stages * t.span;
    /* With 168 registers, three of a gradient's blocks share a multiprocessor. Larger heads have
     * too many sums for that. */
    if (forward)
        t.registers = a->head_size <= 64 ? 128 : 256;
    else
        t.registers = line_bytes == SWIZZLE_LINE_BYTES ? 168 : 256;
    return t;
}

static HeadTiling choose_tiling(const Plan *plan, const Product *product)
{
    const Attention *a = &product->as.attention;
    const Target *target = &plan->target;
    bool forward = product->op == OP_ATTENTION;
    int64_t queries = product->shapes.x.dim[0];
    int64_t keys = product->shapes.w.dim[0];
    HeadTiling t = {max64(queries, keys) <= 32 ? 2 : 4, .span = first_span(plan, product)};
    /* Twice the queries to a block halve what the keys cost in traffic. */
    if (forward && queries > FEW_QUERIES && target->precision == PRECISION_BF16 &&
        measured(plan, product, t).blocks >= 4 * (int64_t)target->processors)
        t.warps = 8;
    for (;; t.span /= 2) {
        int64_t spans = max64(ceil_div(keys, t.span),
                              forward ? 0 : ceil_div(queries, t.span) * (a->heads / a->key_heads));
        t.stages = (int)min64(spans, MOST_STAGES);
        t = measured(plan, product, t);
        int at_once = PROCESSOR_REGISTERS / (t.warps * WARP_THREADS * t.registers);
        if (t.stages > 2 && at_once * t.shared_bytes > target->shared_bytes)
            t.stages = 2;
        t = measured(plan, product, t);
        if (t.shared_bytes <= target->shared_bytes || t.span == WARP_LINES)
            return t;
    }
}

static void launch(Compiler *c, Step *step, Launch *launch)
{
    HeadTiling t = choose_tiling(c->plan, &step->product);
    launch->blocks = (int)t.blocks;
    launch->threads = t.warps * WARP_THREADS;
    launch->registers = t.registers;
    launch->shared_bytes = (int)t.shared_bytes;
}

/* A weight is kept if its 32 random bits are at least this, which is where random_unit reaches the
 * rate. */
static uint32_t dropout_bits(float rate)
{
    return (uint32_t)fmin(UINT32_MAX, 0x1p9 * fmax(0, ceil(rate * 0x1p23 - 0.5)));
}

static bool is_padded(const Plan *plan, const Product *product)
{
    Value length = graph_node(plan->graph, product->source)->in[ATTENTION_LENGTH];
    double keys = 0;
    return !ir_is_const(plan->graph, length, &keys) || keys < (double)product->shapes.w.dim[0];
}

static void call(Text *text, const Plan *plan, const Step *step)
{
    const Product *product = &step->product;
    const Attention *a = &product->as.attention;
    HeadTiling t = choose_tiling(plan, product);
    bool forward = product->op == OP_ATTENTION;
    text_printf(text, "%s<AttentionShape<HeadTiling<%s, %d, %d, %d, %d, %d>",
                forward ? "attend" : "attend_backwards", target_operand_type(&plan->target),
                plan->target.precision == PRECISION_FP32, a->head_size, t.warps, t.span, t.stages);
    text_printf(text, ", %" PRId64 ", %" PRId64 ", %d, %d, %d, %d, %d, %" PRIu32 "U, %d>",
                product->shapes.x.dim[0], product->shapes.w.dim[0], a->heads, a->key_heads,
                a->key_start, a->causal, is_padded(plan, product), dropout_bits(a->dropout),
                mask_words(plan, product) > 0);
    if (!forward)
        text_printf(text, ", %d", finds_delta(product));
    text_printf(text, ">(c, {%#.9gF, %#.9gF}", a->scale, 1 / (1.0 - a->dropout));
}

static uint32_t stream(const Product *product)
{
    return product->as.attention.stream;
}

const Implementation flash_attention_implementation = {
    "flash attention",
    RUNS_ALONE,
    .handles = handles,
    .lower = lower,
    .lower_result = lower_result,
    .code_size = 32,
    .launch = launch,
    .call = call,
    .stream = stream,
};
