#include "export/recurrent.h"

static const char *reshape(OnnxModel *model, const char *x, int rank, const int64_t *dim)
{
    return ONNX_OP(model, "Reshape", x, onnx_integers(model, dim, rank));
}

/* A tensor of `sets` times all the gates, with those in ONNX's order. Runtimes do this once, when
 * they load the model. */
static const char *reorder_gates(OnnxModel *model, const Recurrence *r, const char *x, int sets)
{
    static const int64_t lstm_order[] = {0, 3, 1, 2};
    static const int64_t gru_order[] = {1, 0, 2};
    const char *order =
        onnx_integers(model, r->gates == LSTM_GATES ? lstm_order : gru_order, r->gates);
    x = reshape(model, x, 3, (int64_t[]){sets, r->gates, -1});
    return onnx_node(model,
                     (OnnxNode){"Gather", {x, order}, .attributes = {{"axis", .integer = 1}}});
}

static const char *weights(OnnxModel *model, const Recurrence *r, const char *w)
{
    return reshape(model, reorder_gates(model, r, w, 1), 3,
                   (int64_t[]){1, (int64_t)r->gates * r->units, -1});
}

/* ONNX wants the steps before the batch. */
static const char *swap_steps_and_batch(OnnxModel *model, const char *x)
{
    OnnxAttribute order = {"perm", .list = {1, 0, 2}, .count = 3};
    return onnx_node(model, (OnnxNode){"Transpose", {x}, .attributes = {order}});
}

const char *recurrence_to_onnx(OnnxModel *model, const Recurrence *r, OnnxRecurrence in)
{
    OnnxNode node = {
        r->gates == LSTM_GATES ? "LSTM" : "GRU",
        .attributes = {{"hidden_size", .integer = r->units},
                       {"direction", .text = r->reversed ? "reverse" : "forward"}},
        .skipped_outputs = r->last_only,
    };
    if (r->gates == GRU_GATES)
        node.attributes[2] = (OnnxAttribute){"linear_before_reset", .integer = 1};
    node.inputs[0] = swap_steps_and_batch(model, in.x);
    node.inputs[1] = weights(model, r, in.input_weights);
    node.inputs[2] = weights(model, r, in.recurrent_weights);
    node.inputs[3] = reshape(model, reorder_gates(model, r, in.biases, 2), 2, (int64_t[]){1, -1});
    node.inputs[4] = onnx_cast(model, in.length, ONNX_INT32);
    const char *y = onnx_node(model, node);
    /* The axis of directions comes before the batch. */
    y = ONNX_OP(model, "Squeeze", y, onnx_integers(model, &(int64_t){-3}, 1));
    return r->last_only ? y : swap_steps_and_batch(model, y);
}
