/* A transformer block, with the tensors of PyTorch's TransformerEncoderLayer, or if it has a
 * context those of TransformerDecoderLayer. */
#include "model/layers/attention.h"
#include "model/layers/dropout.h"
#include "model/layers/norm.h"
#include "model/steps.h"

typedef struct {
    const Tree *tree;
    AttentionOptions attention;
    int hidden;
    Variant hidden_activation;
    bool gated, norm_first;
    enum { NORM_LAYER, NORM_RMS } norm;
    double eps, dropout, attention_dropout, hidden_dropout;
} TransformerOptions;

static const Option transformer_options[] = {
    OPTION_SOURCE(TransformerOptions, tree),
    OPTION_INCLUDE(TransformerOptions, attention, &attention_schema),
    OPTION(TransformerOptions, hidden, INT,
           "The width within the feed-forward part. The default is four times the input's.",
           .range = "[1, 16777216]"),
    OPTION(TransformerOptions, hidden_activation, VARIANT, "The activation there.",
           .fallback = "gelu", .variants = &activation_variants),
    OPTION(TransformerOptions, gated, BOOL,
           "Multiply that activation by a second projection. With silu, this is SwiGLU.",
           .fallback = "false"),
    OPTION(TransformerOptions, norm, CHOICE, "The kind of its norms.", .fallback = "layer_norm",
           .choices = CHOICES("layer_norm", "rms_norm")),
    OPTION(TransformerOptions, norm_first, BOOL,
           "Normalise the input of each part, as GPT-2 does, and not each sum, as BERT does.",
           .fallback = "true"),
    OPTION(TransformerOptions, eps, NUMBER, "Added to the variance in its norms.",
           .fallback = "1e-5", .range = "(0, 1e30]"),
    OPTION(TransformerOptions, dropout, NUMBER, "The rate of dropout on each part's result.",
           .fallback = "0", .range = "[0, 0.999]"),
    OPTION(TransformerOptions, attention_dropout, NUMBER,
           "That on the attention weights. The default is `dropout`.", .range = "[0, 0.999]"),
    OPTION(TransformerOptions, hidden_dropout, NUMBER, "That within the feed-forward part.",
           .fallback = "0", .range = "[0, 0.999]"),
};

typedef struct {
    Lowering *lw;
    const TransformerOptions *opt;
    const char *path;
    Value context;
    int parts; /* so far */
} Block;

/* Makes the names of new tensors start with the part's. */
static void enter(const Block *block, const char *part)
{
    Lowering *lw = block->lw;
    lw->site.path = part ? path_within(lw->graph->arena, block->path, part) : block->path;
}

static Value normalize(const Block *block, Value x)
{
    const TransformerOptions *opt = block->opt;
    enter(block, arena_format(block->lw->graph->arena, "norm%d", block->parts));
    return opt->norm == NORM_RMS
               ? rms_norm_apply(block->lw, x, opt->eps)
               : layer_norm_apply(block->lw, x, opt->eps, opt->attention.matrix.weights.bias);
}

static Value attend(const Block *block, const char *name, Value x, Value context)
{
    const TransformerOptions *opt = block->opt;
    double dropout =
        tree_get(opt->tree, "attention_dropout") ? opt->attention_dropout : opt->dropout;
    enter(block, name);
    return attention_apply(block->lw, &opt->attention, dropout, x, context);
}

static Value self_attention(const Block *block, Value x)
{
    return attend(block, "self_attn", x, 0);
}

static Value cross_attention(const Block *block, Value x)
{
    return attend(block, "multihead_attn", x, block->context);
}

/* A gated part has one matrix for both projections, with the gate's rows first. */
static Value feed_forward(const Block *block, Value x)
{
    const TransformerOptions *opt = block->opt;
    Lowering *lw = block->lw;
    Graph *g = lw->graph;
    int64_t width = shape_channels(ir_shape(g, x));
    int64_t hidden = opt->hidden ? opt->hidden : 4 * width;
    enter(block, NULL);
    Value up = weights_dense(lw, "linear1.", &opt->attention.matrix, hidden * (1 + opt->gated), x);
    const Variant *activation = &opt->hidden_activation;
    Value y =
        layer_kind(activation)->lower(lw, activation->options, ir_slice(g, up, -1, 0, hidden));
    if (opt->gated)
        y = ir_mul(g, y, ir_slice(g, up, -1, hidden, 2 * hidden));
    MatrixOptions matrix = attention_output_matrix(&opt->attention);
    return weights_dense(lw, "linear2.", &matrix, width, dropout_apply(lw, y, opt->hidden_dropout));
}

static Value add_part(Block *block, Value (*part)(const Block *, Value), Value x)
{
    const TransformerOptions *opt = block->opt;
    block->parts++;
    if (block->lw->graph->failed)
        return 0;
    Value y = part(block, opt->norm_first ? normalize(block, x) : x);
    y = ir_add(block->lw->graph, x, dropout_apply(block->lw, y, opt->dropout));
    return opt->norm_first ? y : normalize(block, y);
}

static Value transformer_lower(Lowering *lw, const void *options, Value x)
{
    const TransformerOptions *opt = options;
    x = steps_sequence(lw, x, "transformer");
    if (!x)
        return 0;
    if (tree_get(opt->tree, "activation"))
        lowering_object(lw, "'activation' would act on the whole block's result; for that of its "
                            "feed-forward part, write 'hidden_activation'");
    Block block = {lw, opt, lw->site.path, .context = attention_context(lw, &opt->attention)};
    x = add_part(&block, self_attention, x);
    if (block.context)
        x = add_part(&block, cross_attention, x);
    x = add_part(&block, feed_forward, x);
    enter(&block, NULL);
    return x;
}

const LayerKind transformer_layer = {
    SCHEMA("transformer", TransformerOptions, transformer_options,
           .help =
               "Self-attention, then attention to any `context`, then a feed-forward part, each "
               "with a norm and a residual connection."),
    .lower = transformer_lower,
    .changes_axes = true,
};
