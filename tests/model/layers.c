#include "model/branches.h"
#include "model/layer.h"

#include <string.h>

typedef struct {
    const char *type, *why;
    const char *options;
    Inputs inputs;
    const char *before; /* layers that it needs before it, or NULL */
} LayerCase;

#define SECOND_INPUT "{type: dense, units: 4, name: b}"
#define STEPS "{type: reshape, shape: [-1, 4]}"
#define AS_STEPS "{type: reshape, shape: [-1, 4], name: s}"
#define PADDED "{type: reshape, shape: [-1, 4]}, {type: padding, length: 3 * y + 2, name: s}"

static const LayerCase cases[] = {
    {"dense", "acts on the last axis", "units: 3", .inputs = ON_ANY},
    {"conv", "plain", "filters: 3, kernel: 3, padding: same", .inputs = ON_IMAGES},
    {"conv", "an even kernel pads unevenly", "filters: 2, kernel: 2, padding: same, bias: false",
     .inputs = ON_IMAGES},
    {"conv", "every option differs by axis",
     "filters: 6, kernel: [2, 3], stride: [2, 1], padding: [0, 2], dilation: [1, 2], groups: 2",
     .inputs = ON_IMAGE},
    {"conv_transpose", "doubles the size", "filters: 3, kernel: 4, stride: 2, padding: 1",
     .inputs = ON_IMAGES},
    {"conv_transpose", "same crops one axis and pads the other",
     "filters: 2, kernel: [3, 1], stride: 2, padding: same, groups: 2", .inputs = ON_IMAGES},
    {"conv1d", "causal, with every option",
     "filters: 6, kernel: 3, stride: 2, padding: causal, dilation: 2, groups: 2", ON_IMAGES, STEPS},
    {"conv1d", "an even kernel pads unevenly", "filters: 3, kernel: 4, padding: same", ON_IMAGE,
     STEPS},
    {"conv_transpose1d", "doubles the real steps",
     "filters: 2, kernel: 3, stride: 2, padding: same, groups: 2", ON_IMAGE, PADDED},
    {"upsample1d", "plain", "size: 3", ON_IMAGE, STEPS},
    {"max_pool1d", "padding never wins", "size: 3, stride: 1, padding: causal", ON_IMAGE, STEPS},
    {"avg_pool1d", "windows overlap", "size: 3, stride: 2, padding: 1", ON_IMAGE, STEPS},
    {"lstm", "stacked, with dropout between", "units: 3, layers: 2, dropout: 0.3", ON_IMAGE, STEPS},
    {"lstm", "each direction's last step",
     "units: 2, bidirectional: true, output: last, bias: false", ON_IMAGE, STEPS},
    {"gru", "both directions feed the next layer", "units: 3, layers: 2, bidirectional: true",
     ON_IMAGES, STEPS},
    {"gru", "its last step", "units: 5, output: last", ON_IMAGE, STEPS},
    {"embedding", "labels repeat within a batch", "size: 3, from: y", .inputs = ON_VECTOR},
    {"dense", "shares a table", "units: 4, tied: e", ON_VECTOR,
     "{type: embedding, size: 4, from: y, name: e}, {type: expr, value: a * e}"},
    {"attention", "plain, and with one step", "heads: 2", ON_IMAGES, AS_STEPS},
    {"attention", "every option of self-attention",
     "heads: 4, key_heads: 2, head_size: 2, causal: true, rotary: 10, dropout: 0.3", ON_IMAGE,
     PADDED},
    {"attention", "a context of another width", "heads: 2, from: s, context: c", ON_IMAGE,
     "{type: reshape, shape: [-1, 4], name: s}, {type: dense, units: 3, name: c}"},
    {"transformer", "as BERT's", "heads: 2, hidden: 3, norm_first: false, dropout: 0.2", ON_IMAGE,
     PADDED},
    {"transformer", "as Llama's, with a context",
     "heads: 1, hidden: 3, gated: true, norm: rms_norm, bias: false, causal: true, context: s",
     ON_IMAGE, PADDED},
    {"positions", "uses the first rows", "count: 40", ON_IMAGES, AS_STEPS},
    {"positions", "fixed", "kind: sinusoidal", ON_IMAGE, AS_STEPS},
    {"patches", "not square", "size: [5, 1], units: 3", .inputs = ON_IMAGE},
    {"class_token", "plain", "", ON_IMAGE, PADDED},
    {"step", "the last real one", "index: -1", ON_IMAGE, PADDED},
    {"padding", "by its value", "", ON_IMAGE, AS_STEPS},
    {"expr", "moves each sample's steps by its own length",
     "value: 'concat(s[-3:, :], s[:4, :], s[:2, :], axis=0)'", ON_IMAGE, PADDED},
    {"batch_norm", "leaves padding out", "", ON_IMAGE, PADDED},
    {"group_norm", "leaves padding out", "groups: 2", ON_IMAGE, PADDED},
    {"global_avg_pool", "leaves padding out", "", ON_IMAGE, PADDED},
    {"flatten", "transposes", "", .inputs = ON_ANY},
    {"reshape", "transposes twice", "shape: [2, -1, 2]", .inputs = ON_ANY},
    {"transpose", "plain", "", .inputs = ON_IMAGES},
    {"permute", "a cycle, which is not its own inverse", "axes: [2, 0, -2]", .inputs = ON_IMAGES},
    {"add", "a free parameter takes its input's shape", "from: [a, p]", ON_ANY,
     "{type: parameter, std: 0.5, name: p}"},
    {"expr", "a free number", "value: a * p", ON_VECTOR,
     "{type: parameter, shape: [], init: 0.3, name: p}"},
    {"expr", "multiplies by a free parameter of four axes", "value: 'matmul(a, transpose(w))'",
     ON_IMAGE, "{type: parameter, shape: [2, 1, 3, 4], std: 0.5, name: w}"},
    {"expr", "a stack of free matrices reads one input, and then one each",
     "value: 'matmul(tanh(matmul(a[0, :, :], w)), transpose(w))'", ON_IMAGE,
     "{type: parameter, shape: [2, 4, 3], std: 0.5, name: w}"},
    {"expr", "a free matrix is a weight", "value: 'matmul(a, w) + sum(matmul(w, transpose(w)))'",
     ON_ANY, "{type: parameter, shape: [4, 3], std: 0.2, name: w}"},
    {"upsample", "sums its gradient", "size: [2, 3]", .inputs = ON_IMAGES},
    {"concat", "one input twice", "from: [a, b, a]", ON_ANY, SECOND_INPUT},
    {"concat", "a vector joins each pixel", "from: [a, vector]", .inputs = ON_IMAGES},
    {"add", "one input twice", "from: [a, b, a]", ON_ANY, SECOND_INPUT},
    {"max_pool", "drops an odd row", "size: 2", .inputs = ON_IMAGE},
    {"max_pool", "uneven padding never wins", "size: 2, padding: same", .inputs = ON_IMAGES},
    {"avg_pool", "windows overlap", "size: 3, stride: 2, padding: 1", .inputs = ON_IMAGES},
    {"global_avg_pool", "plain", "", .inputs = ON_IMAGES},
    {"global_max_pool", "plain", "", .inputs = ON_IMAGES},
    {"batch_norm", "mixes the live rows only", "eps: 0.01", .inputs = ON_ANY},
    {"layer_norm", "plain", "", .inputs = ON_ANY},
    {"rms_norm", "plain", "", .inputs = ON_ANY},
    {"group_norm", "plain", "groups: 2, eps: 0.01", .inputs = ON_ANY},
    {"dropout", "one mask forwards and backwards", "rate: 0.3", .inputs = ON_ANY},
    {"relu", "plain", "", .inputs = ON_ANY},
    {"leaky_relu", "plain", "slope: 0.2", .inputs = ON_ANY},
    {"elu", "plain", "", .inputs = ON_ANY},
    {"gelu", "plain", "", .inputs = ON_ANY},
    {"gelu", "by tanh", "approximate: tanh", .inputs = ON_ANY},
    {"selu", "plain", "", .inputs = ON_ANY},
    {"mish", "plain", "", .inputs = ON_ANY},
    {"silu", "plain", "", .inputs = ON_ANY},
    {"tanh", "plain", "", .inputs = ON_ANY},
    {"sigmoid", "plain", "", .inputs = ON_ANY},
    {"softplus", "plain", "", .inputs = ON_ANY},
    {"softmax", "no gradient passes through the maximum", "", .inputs = ON_ANY},
    {"softmax", "along the real steps", "axis: 0", ON_IMAGE, PADDED},
    {"log_softmax", "the same", "", .inputs = ON_ANY},
    {"sequence", "copies have their own weights",
     "layers: [{type: dense, units: 4}, tanh], repeat: 2", .inputs = ON_ANY},
    {"residual", "both paths have weights",
     "layers: [{type: dense, units: 2}], shortcut: [{type: dense, units: 2}]", .inputs = ON_ANY},
    {"expr", "names an earlier layer", "value: input * a", ON_ANY, SECOND_INPUT},
    {"act_norm", "plain", "", .inputs = ON_ANY},
    {"householder", "plain", "", .inputs = ON_ANY},
    {"coupling", "dense products", "hidden: 5", .inputs = ON_ANY},
    {"coupling", "convolutions", "hidden: 3, kernel: 3", .inputs = ON_IMAGES},
    {"hint", "recurses, with a shared network", "hidden: 3", ON_ANY, "{type: dense, units: 8}"},
    {"conditional_hint", "two lanes", "split: 2, hidden: 3", .inputs = ON_ANY},
};

static Branch branch_of(Arena *arena, const LayerCase *c)
{
    return (Branch){arena_format(arena, "%s, {type: %s, %s}",
                                 c->before ? c->before : "{type: expr, value: a}", c->type,
                                 c->options),
                    c->inputs};
}

TEST(every_layer_has_a_row)
{
    for (int i = 0; layer_kind_at(i); i++) {
        const char *type = layer_kind_at(i)->schema.name;
        bool found = false;
        for (int k = 0; k < COUNT_OF(cases); k++)
            found |= strstr(branch_of(arena, &cases[k]).layers,
                            arena_format(arena, "{type: %s,", type)) != NULL;
        if (!found)
            FAIL("the layer '%s' has no row", type);
    }
}

TEST(layer_gradients_match_finite_differences)
{
    for (int i = 0; i < COUNT_OF(cases); i++)
        branch_check_gradients(branch_of(arena, &cases[i]));
}

BACKEND_TEST(layers_match_the_oracle)
{
    Branch branches[COUNT_OF(cases)];
    for (int i = 0; i < COUNT_OF(cases); i++)
        branches[i] = branch_of(arena, &cases[i]);
    branches_check_backend(branches, COUNT_OF(cases), device);
}
