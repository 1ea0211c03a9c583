/* Each op of the IR as nodes of ONNX. */
#include "export/translate.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "export/forms.h"
#include "export/recurrent.h"

#include <string.h>

typedef struct {
    OnnxModel *model;
    OnnxSources sources;
    Values values;
    const char *noise; /* all that a sample draws, [batch, n] */
    int64_t noise_used;
} Translation;

static bool translate_tensor(Translation *t, const Node *node, Forms *forms, Error *error)
{
    OnnxModel *model = t->model;
    const Slot *slot =
        node->op == OP_STATE ? &t->sources.graph->state->slots.items[node->as.slot] : NULL;
    int64_t count = shape_count(node->shape);
    float *values = memory_take(model->arena, count, sizeof(float), "the weights", error);
    if (!values)
        return false;
    /* Only an image's filters go straight to a Conv, which wants them as files have them. */
    bool is_filter = slot && slot->filter && node->shape.rank == 4;
    if (is_filter)
        slot_to_file_order(slot, t->sources.state, values);
    else if (slot)
        memcpy(values, t->sources.state + slot->offset, (size_t)count * sizeof(float));
    for (int64_t i = 0; !slot && i < count; i++)
        values[i] = node->op == OP_IOTA ? (float)i : node->as.values[i];
    Shape held = node->shape;
    held.batched = false;
    Shape stored = is_filter ? slot_file_shape(slot) : held;
    *forms =
        forms_made(onnx_tensor(model, slot ? slot->name : NULL, stored.dim, stored.rank, values),
                   is_filter ? CHANNELS_FIRST : CHANNELS_LAST, held);
    return true;
}

static const char *reshape(Translation *t, const char *x, Shape shape)
{
    int64_t dim[1 + MAX_RANK] = {0}; /* A size of 0 keeps the input's, which is the batch. */
    memcpy(dim + shape.batched, shape.dim, sizeof shape.dim);
    return ONNX_OP(t->model, "Reshape", x,
                   onnx_integers(t->model, dim, shape.batched + shape.rank));
}

static const char *slice(OnnxModel *model, const char *x, int64_t axis, int64_t start, int64_t size)
{
    const char *starts = onnx_integers(model, &start, 1);
    const char *ends = onnx_integers(model, &(int64_t){start + size}, 1);
    return ONNX_OP(model, "Slice", x, starts, ends, onnx_integers(model, &axis, 1));
}

/* One node draws for every stream, since onnxruntime gives separate nodes seeds so alike that their
 * numbers are correlated. Like ours they exclude 0, whose logarithm would be taken. */
static void draw_noise(Translation *t, const bool *needed)
{
    const Graph *g = t->sources.graph;
    int64_t count = 0;
    for (Value value = 1; value < g->nodes.count; value++)
        if (needed[value] && graph_node(g, value)->op == OP_RANDOM)
            count += shape_count(forms_shape(&t->values, value));
    if (!count)
        return;
    t->model->scope = "noise";
    const char *zero = onnx_scalar(t->model, 0);
    const char *like = forms_expand(&t->values, zero, shape_batched(SHAPE(count)), CHANNELS_LAST);
    OnnxAttribute low = {"low", .is_real = true, .real = 0x1p-24F};
    t->noise = onnx_node(t->model, (OnnxNode){"RandomUniformLike", {like}, .attributes = {low}});
}

static const char *translate_random(Translation *t, Shape shape)
{
    const char *part = slice(t->model, t->noise, 1, t->noise_used, shape_count(shape));
    t->noise_used += shape_count(shape);
    return reshape(t, shape.batched ? part : slice(t->model, part, 0, 0, 1), shape);
}

static const char *translate_span(Translation *t, const Node *node, const char *x)
{
    OnnxModel *model = t->model;
    int axis = node->as.span.axis;
    int64_t start = node->as.span.start;
    int place = node->shape.batched + axis;
    int rank = node->shape.batched + node->shape.rank;
    if (node->op == OP_CONCAT)
        return onnx_node(model, (OnnxNode){"Concat",
                                           {x, forms_whole(&t->values, node->in[1], CHANNELS_LAST)},
                                           .attributes = {{"axis", .integer = place}}});
    if (node->op == OP_PAD) {
        int64_t pads[2 * (1 + MAX_RANK)] = {0};
        pads[place] = start;
        pads[rank + place] =
            node->shape.dim[axis] - start - forms_shape(&t->values, node->in[0]).dim[axis];
        return ONNX_OP(model, "Pad", x, onnx_integers(model, pads, 2 * rank));
    }
    return slice(model, x, place, start, node->shape.dim[axis]);
}

/* ONNX would take an empty list for all the axes. No node has one, since ir_sum and ir_largest give
 * back their operand if there is only one element to reduce. */
static const char *translate_reduction(Translation *t, const Node *node, const char *x)
{
    int64_t axes[MAX_RANK] = {0};
    for (int i = 0; i < node->as.axes.count; i++)
        axes[i] = node->shape.batched + node->as.axes.first + i;
    return ONNX_OP(t->model, node->op == OP_SUM ? "ReduceSum" : "ReduceMax", x,
                   onnx_integers(t->model, axes, node->as.axes.count));
}

/* Gather refuses a row that is out of range, so such rows are sent to an added one of zeros. Where
 * each sample has a table of its own, all must take the same rows; otherwise this is NULL. */
static const char *translate_lookup(Translation *t, const Node *node, const char *table)
{
    OnnxModel *model = t->model;
    Shape shape = forms_shape(&t->values, node->in[0]);
    Shape wanted = forms_shape(&t->values, node->in[1]);
    if (shape.batched && t->values.forms[node->in[1]].held.batched)
        return NULL;
    int axis = shape.batched;
    int64_t pads[2 * (1 + MAX_RANK)] = {0};
    pads[2 * axis + shape.rank] = 1;
    table = ONNX_OP(model, "Pad", table, onnx_integers(model, pads, 2 * (axis + shape.rank)));
    wanted.batched = false;
    const char *rows =
        shape.batched
            ? forms_expand(&t->values, forms_compact(&t->values, node->in[1], CHANNELS_LAST),
                           wanted, CHANNELS_LAST)
            : forms_whole(&t->values, node->in[1], CHANNELS_LAST);
    const char *last = onnx_scalar(model, -1);
    rows = ONNX_OP(model, "Clip", rows, last, onnx_scalar(model, (double)shape.dim[0]));
    return onnx_node(model, (OnnxNode){"Gather",
                                       {table, onnx_cast(model, rows, ONNX_INT64)},
                                       .attributes = {{"axis", .integer = axis}}});
}

/* Each matrix of the value transposed. */
static const char *swapped(Translation *t, Value x)
{
    Shape shape = forms_shape(&t->values, x);
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        order[axis] = axis < shape.rank - 2 ? axis : 2 * shape.rank - 3 - axis;
    return forms_transpose(&t->values, forms_whole(&t->values, x, CHANNELS_LAST), shape, order);
}

/* NULL for the gradient of a shared weight. */
static const char *translate_matmul(Translation *t, const Node *node, const char *first)
{
    Gives gives = node->as.contraction.gives;
    if (gives == GIVES_W)
        return matmul_shares_weights(graph_product_shapes(t->sources.graph, node))
                   ? NULL
                   : ONNX_OP(t->model, "MatMul", swapped(t, node->in[1]), first);
    const char *w = forms_whole(&t->values, node->in[1], CHANNELS_LAST);
    if (gives == GIVES_X)
        return ONNX_OP(t->model, "MatMul", first, w);
    if (node->shape.rank == 1)
        return onnx_node(t->model,
                         (OnnxNode){"Gemm", {first, w}, .attributes = {{"transB", .integer = 1}}});
    return ONNX_OP(t->model, "MatMul", first, swapped(t, node->in[1]));
}

/* ONNX's operator includes the product with the input weights. */
static const char *translate_recurrence(Translation *t, const Node *node)
{
    const Node *product = graph_node(t->sources.graph, node->in[0]);
    OnnxRecurrence in = {.x = forms_whole(&t->values, product->in[0], CHANNELS_LAST)};
    in.input_weights = forms_whole(&t->values, product->in[1], CHANNELS_LAST);
    in.recurrent_weights = forms_whole(&t->values, node->in[1], CHANNELS_LAST);
    in.biases = forms_whole(&t->values, node->in[2], CHANNELS_LAST);
    in.length = forms_whole(&t->values, node->in[3], CHANNELS_LAST);
    return recurrence_to_onnx(t->model, &node->as.recurrence, in);
}

/* The ops that work with channels last. NULL for one that only training uses. */
static const char *translate_plain(Translation *t, const Node *node)
{
    const char *x = node->in[0] ? forms_whole(&t->values, node->in[0], CHANNELS_LAST) : NULL;
    switch (node->op) {
    case OP_FIELD:
        return t->sources.columns[node->as.field.column];
    case OP_RANDOM:
        return translate_random(t, node->shape);
    case OP_RESHAPE:
        return reshape(t, x, node->shape);
    case OP_TRANSPOSE:
        return forms_transpose(&t->values, x, node->shape, node->as.order);
    case OP_SLICE:
    case OP_PAD:
    case OP_CONCAT:
        return translate_span(t, node, x);
    case OP_LOOKUP:
        return translate_lookup(t, node, x);
    case OP_SUM:
    case OP_LARGEST:
        return translate_reduction(t, node, x);
    case OP_MATMUL:
        return translate_matmul(t, node, x);
    default:
        return NULL;
    }
}

static const char *translate_window(Translation *t, const Node *node, const char *op)
{
    bool convolves = node->op == OP_CONV;
    const Window *w = convolves ? &node->as.contraction.window : &node->as.window;
    OnnxNode result = {
        convolves && node->as.contraction.gives == GIVES_X ? "ConvTranspose" : op,
        {forms_whole(&t->values, node->in[0], CHANNELS_FIRST)},
        .attributes = {
            {"kernel_shape", .list = {w->size[0], w->size[1]}, .count = 2},
            {"strides", .list = {w->stride[0], w->stride[1]}, .count = 2},
            {"pads", .list = {w->padding[0], w->padding[1], w->padding[0], w->padding[1]},
             .count = 4},
        }};
    if (convolves) {
        result.inputs[1] = forms_whole(&t->values, node->in[1], CHANNELS_FIRST);
        result.attributes[3] =
            (OnnxAttribute){"dilations", .list = {w->dilation[0], w->dilation[1]}, .count = 2};
        result.attributes[4] = (OnnxAttribute){"group", .integer = w->groups};
    }
    if (node->op != OP_SUM_POOL)
        return onnx_node(t->model, result);
    result.attributes[3] = (OnnxAttribute){"count_include_pad", .integer = 1};
    const char *mean = onnx_node(t->model, result);
    return ONNX_OP(t->model, "Mul", mean, onnx_scalar(t->model, w->size[0] * w->size[1]));
}

/* The ONNX operator that each of these ops is, or is made from. */
static const char *const operators[OP_COUNT] = {
    [OP_MAX_POOL] = "MaxPool", [OP_SUM_POOL] = "AveragePool",
    [OP_CONV] = "Conv",        [OP_NEG] = "Neg",
    [OP_ABS] = "Abs",          [OP_FLOOR] = "Floor",
    [OP_SQRT] = "Sqrt",        [OP_EXP] = "Exp",
    [OP_EXPM1] = "Exp",        [OP_LOG] = "Log",
    [OP_LOG1P] = "Log",        [OP_SIN] = "Sin",
    [OP_COS] = "Cos",          [OP_TANH] = "Tanh",
    [OP_ERF] = "Erf",          [OP_SIGMOID] = "Sigmoid",
    [OP_RELU] = "Relu",        [OP_ADD] = "Add",
    [OP_SUB] = "Sub",          [OP_MUL] = "Mul",
    [OP_DIV] = "Div",          [OP_POW] = "Pow",
    [OP_MAX] = "Max",          [OP_MIN] = "Min",
    [OP_LESS] = "Less",        [OP_EQUAL] = "Equal",
    [OP_SELECT] = "Where",
};

/* Truth is a type of its own in ONNX, and a number in the IR. */
static const char *apply_scalar(OnnxModel *model, Op op, const char **in)
{
    if (op == OP_LOG1P)
        in[0] = ONNX_OP(model, "Add", in[0], onnx_scalar(model, 1));
    if (op == OP_SELECT)
        in[0] = onnx_cast(model, in[0], ONNX_BOOL);
    const char *result = ONNX_OP(model, operators[op], in[0], in[1], in[2]);
    if (op == OP_EXPM1)
        return ONNX_OP(model, "Sub", result, onnx_scalar(model, 1));
    return op == OP_LESS || op == OP_EQUAL ? onnx_cast(model, result, ONNX_FLOAT) : result;
}

static Forms translate_scalar(Translation *t, const Node *node)
{
    Order order = CHANNELS_LAST;
    Shape held = {0};
    for (int i = 0; i < op_arity(node->op); i++) {
        const Forms *input = &t->values.forms[node->in[i]];
        if (input->order == CHANNELS_FIRST)
            order = CHANNELS_FIRST;
        held.batched |= input->held.batched;
        held.rank = (int)max64(held.rank, input->held.rank);
        for (int axis = 0; axis < input->held.rank; axis++)
            held.dim[axis] = max64(held.dim[axis], input->held.dim[axis]);
    }
    const char *in[3] = {0};
    for (int i = 0; i < op_arity(node->op); i++)
        in[i] = forms_compact(&t->values, node->in[i], order);
    return forms_made(apply_scalar(t->model, node->op, in), order, held);
}

static bool translate_node(Translation *t, const Node *node, Forms *forms, Error *error)
{
    if (node->op == OP_STATE || node->op == OP_LITERAL || node->op == OP_IOTA)
        return translate_tensor(t, node, forms, error);
    if (node->op == OP_CONST) {
        *forms = forms_made(onnx_scalar(t->model, node->as.number), CHANNELS_LAST, (Shape){0});
    } else if (node->op == OP_BROADCAST || node->op == OP_STOP_GRAD) {
        *forms = t->values.forms[node->in[0]];
        forms->whole[CHANNELS_LAST] = forms->whole[CHANNELS_FIRST] = NULL;
    } else if (node->op == OP_RECUR) {
        *forms = forms_made(translate_recurrence(t, node), CHANNELS_LAST, node->shape);
    } else if (!operators[node->op]) {
        *forms = forms_made(translate_plain(t, node), CHANNELS_LAST, node->shape);
    } else if (op_kind(node->op) == OP_KIND_SCALAR) {
        *forms = translate_scalar(t, node);
    } else {
        *forms =
            forms_made(translate_window(t, node, operators[node->op]), CHANNELS_FIRST, node->shape);
    }
    return forms->compact[forms->order] ||
           error_at(error, node->position, "this cannot be exported: ONNX has nothing for its %s",
                    op_name(node->op));
}

bool translate_to_onnx(OnnxModel *model, OnnxSources sources, const char **output, Error *error)
{
    const Graph *g = sources.graph;
    Translation t = {
        model, sources,
        .values = {model, g, sources.batch_size, ARENA_ARRAY(model->arena, Forms, g->nodes.count)}};
    bool *needed = graph_needed(g, model->arena);
    VEC_EACH (node, g->nodes)
        if (node->op == OP_RECUR)
            needed[node->in[0]] = false; /* see translate_recurrence */
    draw_noise(&t, needed);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        model->scope = node->label ? node->label : "";
        if (needed[value] && !translate_node(&t, node, &t.values.forms[value], error))
            return false;
    }
    *output = forms_whole(&t.values, g->outputs.items[0].value, CHANNELS_LAST);
    return true;
}
