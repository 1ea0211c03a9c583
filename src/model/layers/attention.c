/* Multi-head attention, with the tensors of PyTorch's MultiheadAttention. */
#include "model/layers/attention.h"

#include "base/numbers.h"
#include "model/expression.h"
#include "model/padding.h"
#include "model/steps.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_PROJECTED = 1 << 24 };

static const Option attention_options[] = {
    OPTION(AttentionOptions, heads, INT, "How many heads.", .required = true,
           .range = "[1, 65536]"),
    OPTION(AttentionOptions, key_heads, INT,
           "How many heads of keys and values, which groups of heads then share. The default is "
           "`heads`.",
           .range = "[1, 65536]"),
    OPTION(AttentionOptions, head_size, INT,
           "The channels of each head. The default is the input's, divided by `heads`.",
           .range = "[1, 65536]"),
    OPTION(AttentionOptions, causal, BOOL, "Let no step see a later one.", .fallback = "false"),
    OPTION(AttentionOptions, rotary, NUMBER,
           "Rotate queries and keys by their positions, with this base, which is usually 10000. "
           "Channel i of a head pairs with the same one of its second half, as in Llama.",
           .range = "(1, 1e30]"),
    OPTION(AttentionOptions, context, EXPR,
           "For cross-attention: the layer or field, [steps, channels], that gives the keys and "
           "values."),
    OPTION_INCLUDE(AttentionOptions, matrix, &matrix_schema),
    OPTION(AttentionOptions, output_std, NUMBER,
           "The same for the weights that give the result. GPT-2 starts those smaller.",
           .range = "(0, 1e30]"),
};

const Schema attention_schema =
    SCHEMA("attention", AttentionOptions, attention_options, .help = "");

MatrixOptions attention_output_matrix(const AttentionOptions *options)
{
    MatrixOptions matrix = options->matrix;
    if (options->output_std > 0)
        matrix = (MatrixOptions){{.bias = matrix.weights.bias}, .std = options->output_std};
    return matrix;
}

/* PyTorch draws these by Glorot's rule, unlike those of its other layers. */
static MatrixOptions input_matrix(const AttentionOptions *options)
{
    MatrixOptions matrix = options->matrix;
    if (matrix.weights.init == SCHEME_PYTORCH && matrix.std == 0)
        matrix.weights.init = SCHEME_GLOROT_UNIFORM;
    return matrix;
}

Value attention_context(Lowering *lw, const AttentionOptions *options)
{
    if (!options->context)
        return 0;
    Value context = expression_lower(lw, options->context);
    if (ir_shape(lw->graph, context).rank != 2)
        return graph_fail(lw->graph, "'context' must be [steps, channels], but has the shape %s",
                          lowering_shape_text(lw, context));
    return context;
}

static Attention describe(Lowering *lw, const AttentionOptions *opt, int64_t width)
{
    Graph *g = lw->graph;
    int64_t size = opt->head_size ? opt->head_size : width / opt->heads;
    Attention a = {opt->heads, opt->key_heads ? opt->key_heads : opt->heads, (int)size,
                   .scale = (float)(1 / sqrt((double)size))};
    if (!opt->head_size && width % opt->heads)
        graph_fail(g,
                   "%d heads do not divide the width of %" PRId64
                   "; change 'heads' or the width, or give 'head_size'",
                   opt->heads, width);
    if (a.heads % a.key_heads)
        graph_fail(g, "the %d heads do not form equal groups for %d key_heads", a.heads,
                   a.key_heads);
    if (opt->rotary > 0 && size % 2)
        graph_fail(g, "rotary positions turn pairs of channels, but each head has %" PRId64, size);
    if (size * a.heads > MOST_PROJECTED)
        graph_fail(g, "the heads have %" PRId64 " channels together, and the limit is %d",
                   size * a.heads, MOST_PROJECTED);
    return a;
}

/* In self-attention `pairs` is 0. */
static Value attend(Graph *g, Attention a, Value queries, Value pairs, Value length)
{
    if (g->failed)
        return 0;
    int64_t group = a.heads / a.key_heads;
    int64_t steps = ir_shape(g, queries).dim[0];
    int64_t keys = ir_shape(g, pairs ? pairs : queries).dim[0];
    int64_t fitting = MAX_ELEMENTS / group / steps / round_up(keys, ATTENTION_DRAWS);
    if (fitting == 0)
        return graph_fail(g,
                          "%" PRId64 " steps by %" PRId64 " keys, for %" PRId64 " head%s to a key "
                          "head, are past the limit of 2^30 attention weights; use fewer steps",
                          steps, keys, group, group == 1 ? "" : "s");
    return ir_attention_in_parts(g, queries, pairs, length, a, (int)fitting);
}

/* Turns the queries and keys of [steps, (H + 2 * G) * D], and leaves the values. */
static Value rotate(Lowering *lw, const Attention *a, double base, Value packed, Value positions)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, packed);
    int64_t half = a->head_size / 2;
    int64_t heads = a->heads + a->key_heads;
    int64_t turned = heads * a->head_size;
    Value rates = ir_exp(g, ir_scale(g, ir_iota(g, half), -log(base) / (double)half));
    Value angles = ir_mul(g, ir_reshape(g, positions, SHAPE(shape.dim[0], 1, 1, 1)), rates);
    Value x = ir_reshape(g, ir_slice(g, packed, 1, 0, turned), SHAPE(shape.dim[0], heads, 2, half));
    Value across = ir_concat(g, ir_neg(g, ir_slice(g, x, 2, 1, 2)), ir_slice(g, x, 2, 0, 1), 2);
    Value y = ir_add(g, ir_mul(g, x, ir_cos(g, angles)), ir_mul(g, across, ir_sin(g, angles)));
    return ir_concat(g, ir_reshape(g, y, SHAPE(shape.dim[0], turned)),
                     ir_slice(g, packed, 1, turned, shape.dim[1]), 1);
}

static Value keys_and_values(Graph *g, const Attention *a, Value packed)
{
    return ir_slice(g, packed, 1, (int64_t)a->heads * a->head_size, ir_shape(g, packed).dim[1]);
}

static int64_t cached_steps(const Lowering *lw)
{
    return min64(lw->stepping.capacity, lw->stepping.window);
}

static void prefill_cache(Lowering *lw, const Attention *a, Value packed)
{
    Graph *g = lw->graph;
    int64_t unused = cached_steps(lw) - ir_shape(g, packed).dim[0];
    steps_carry(lw, "cache", ir_pad(g, keys_and_values(g, a, packed), 0, 0, unused));
}

/* One step joins the keys and values of those before it, and attends to them all. */
static Value attend_to_cache(Lowering *lw, Attention a, Value packed)
{
    Graph *g = lw->graph;
    Value pair = keys_and_values(g, &a, packed);
    Shape shape = SHAPE(cached_steps(lw), ir_shape(g, pair).dim[1]);
    Value position = steps_positions(lw, packed);
    Value places = ir_reshape(g, ir_iota(g, shape.dim[0]), SHAPE(shape.dim[0], 1));
    Value is_new = ir_equal(g, places, position);
    Value cache =
        ir_select(g, is_new, ir_batch_sum(g, pair, 0), steps_recall_uncleared(lw, "cache", shape));
    steps_carry(lw, "cache", cache);
    Value length = ir_shift(g, ir_reshape(g, position, (Shape){0}), 1);
    Value queries = ir_slice(g, packed, 1, 0, (int64_t)a.heads * a.head_size);
    return attend(g, a, queries, cache, length);
}

static Value attend_to_itself(Lowering *lw, const AttentionOptions *opt, Attention a, Value x)
{
    int64_t units = (int64_t)(a.heads + 2 * a.key_heads) * a.head_size;
    MatrixOptions matrix = input_matrix(opt);
    Value packed = weights_dense(lw, "in_proj_", &matrix, units, x);
    if (opt->rotary > 0)
        packed = rotate(lw, &a, opt->rotary, packed, steps_positions(lw, x));
    if (steps_one_by_one(lw))
        return attend_to_cache(lw, a, packed);
    if (steps_generating(lw))
        prefill_cache(lw, &a, packed);
    a.causal = opt->causal;
    return attend(lw->graph, a, packed, 0, padding_length(lw, x, 0));
}

static Projection rows_of(Graph *g, Projection whole, int64_t start, int64_t stop)
{
    return (Projection){
        ir_slice(g, whole.weight, 0, start, stop),
        whole.bias ? ir_slice(g, whole.bias, 0, start, stop) : 0,
        {whole.lora.down, whole.lora.up ? ir_slice(g, whole.lora.up, 0, start, stop) : 0}};
}

static Value whole_matrix(Graph *g, Projection projection)
{
    Factors lora = projection.lora;
    return lora.up ? ir_add(g, projection.weight, ir_batched_matmul(g, lora.up, lora.down))
                   : projection.weight;
}

/* Inputs of two widths cannot share a matrix, so as in PyTorch there are then three. */
static Projection pair_projection(Lowering *lw, const AttentionOptions *opt, const Attention *a,
                                  int64_t width, int64_t context_width, Projection *queries)
{
    Graph *g = lw->graph;
    int64_t start = (int64_t)a->heads * a->head_size;
    int64_t keys = (int64_t)a->key_heads * a->head_size;
    int64_t units = start + 2 * keys;
    MatrixOptions matrix = input_matrix(opt);
    if (width == context_width) {
        Projection whole = weights_projection(lw, "in_proj_", &matrix, units, width);
        *queries = rows_of(g, whole, 0, start);
        return rows_of(g, whole, start, units);
    }
    matrix.weights.bias = false;
    *queries = weights_projection(lw, "q_proj_", &matrix, start, width);
    Value k = whole_matrix(g, weights_projection(lw, "k_proj_", &matrix, keys, context_width));
    Value v = whole_matrix(g, weights_projection(lw, "v_proj_", &matrix, keys, context_width));
    Projection pairs = {.weight = ir_concat(g, k, v, 0)};
    if (opt->matrix.weights.bias) {
        Value bias = lowering_parameter(lw, "in_proj_bias", SHAPE(units), (Init){0});
        queries->bias = ir_slice(g, bias, 0, 0, start);
        pairs.bias = ir_slice(g, bias, 0, start, units);
    }
    return pairs;
}

static Value attend_to_context(Lowering *lw, const AttentionOptions *opt, Attention a, Value x,
                               Value context)
{
    Graph *g = lw->graph;
    Projection queries;
    Projection pairs =
        pair_projection(lw, opt, &a, ir_shape(g, x).dim[1], ir_shape(g, context).dim[1], &queries);
    return attend(g, a, weights_project(lw, queries, x), weights_project(lw, pairs, context),
                  padding_length(lw, context, 0));
}

Value attention_apply(Lowering *lw, const AttentionOptions *options, double dropout, Value x,
                      Value context)
{
    Graph *g = lw->graph;
    Shape shape = ir_shape(g, x);
    Attention a = describe(lw, options, shape.dim[1]);
    if (g->failed)
        return 0;
    if (dropout > 0 && lowering_trains(lw, NULL)) {
        a.dropout = (float)dropout;
        a.stream = (uint32_t)lowering_stream(lw, "attention");
    }
    Value y = context ? attend_to_context(lw, options, a, x, context)
                      : attend_to_itself(lw, options, a, x);
    if (context)
        steps_note_context(lw, y, x, padding_length(lw, x, 0));
    else
        steps_note(lw, y, x, padding_length(lw, x, 0), options->causal);
    MatrixOptions matrix = attention_output_matrix(options);
    matrix.zero_bias = true;
    return weights_dense(lw, "out_proj.", &matrix, shape.dim[1], y);
}

typedef struct {
    AttentionOptions attention;
    double dropout;
} LayerOptions;

static const Option layer_options[] = {
    OPTION_INCLUDE(LayerOptions, attention, &attention_schema),
    OPTION(LayerOptions, dropout, NUMBER, "The chance that an attention weight is dropped.",
           .fallback = "0", .range = "[0, 0.999]"),
};

static Value attention_lower(Lowering *lw, const void *options, Value x)
{
    const LayerOptions *opt = options;
    const AttentionOptions *attention = &opt->attention;
    if (attention->context && (attention->causal || attention->rotary > 0))
        return graph_fail(lw->graph,
                          "'%s' compares places in one sequence, so it does not go with 'context'",
                          attention->causal ? "causal" : "rotary");
    x = steps_sequence(lw, x, "attention");
    if (!x)
        return 0;
    return attention_apply(lw, attention, opt->dropout, x, attention_context(lw, attention));
}

const LayerKind attention_layer = {
    SCHEMA("attention", LayerOptions, layer_options,
           .help = "Multi-head attention over [steps, channels], with its projections."),
    .lower = attention_lower,
    .changes_axes = true,
};
