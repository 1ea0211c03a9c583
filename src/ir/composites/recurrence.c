/* A recurrent layer. Written out step by step it would make the graph grow with the sequence, so
 * its decomposition is a matmul and the op of ir/recurrence.h. */
#include "ir/build.h"
#include "ir/composite.h"

enum { INPUTS, WEIGHTS, BIASES, LENGTH };

static Shape each_step(const Recurrence *r, int64_t parts)
{
    return shape_batched(SHAPE(r->steps, parts * r->units));
}

static Value gradient(Graph *g, const Composite *layer, const Value *dy, int input)
{
    Value y = layer->out[0];
    Node node = *graph_node(g, y);
    const Recurrence r = node.as.recurrence;
    Value tape = ir_result(g, y, RECUR_TAPE, each_step(&r, TAPE_PARTS));
    Value back = graph_add(
        g, (Node){OP_RECUR_GRAD,
                  {tape, node.in[WEIGHTS], ir_broadcast(g, dy[0], node.shape), node.in[LENGTH]},
                  each_step(&r, r.gates),
                  .as = node.as});
    if (input == INPUTS)
        return back;
    Shape shape = ir_shape(g, node.in[input]);
    if (input == BIASES)
        return ir_batch_sum(g, ir_result(g, back, RECUR_D_BIASES, shape_batched(shape)), 0);
    Value previous = ir_result(g, y, RECUR_PREVIOUS, each_step(&r, 1));
    Value d_products =
        r.gates == LSTM_GATES ? back : ir_result(g, back, RECUR_D_PRODUCTS, each_step(&r, r.gates));
    return graph_add(
        g, (Node){OP_MATMUL, {previous, d_products}, shape, .as.contraction.gives = GIVES_W});
}

static const CompositeKind recurrence_composite = {gradient};

Value ir_recur(Graph *g, Recurrence r, Value x, RecurrentWeights weights, Value length)
{
    Shape gates = SHAPE(1, (int64_t)r.gates * r.units);
    Value biases = weights.input_bias ? ir_concat(g, ir_reshape(g, weights.input_bias, gates),
                                                  ir_reshape(g, weights.recurrent_bias, gates), 0)
                                      : ir_full(g, SHAPE(2, gates.dim[1]), 0);
    Value inputs = ir_matmul(g, x, weights.input);
    length = ir_broadcast(g, length ? length : ir_const(g, r.steps), shape_batched((Shape){0}));
    Node node = {OP_RECUR,
                 {inputs, weights.recurrent, biases, length},
                 r.last_only ? shape_batched(SHAPE(r.units)) : each_step(&r, 1),
                 .as.recurrence = r};
    Value y = graph_add(g, node);
    composite_record(
        g, (Composite){&recurrence_composite, {inputs, weights.recurrent, biases}, .out = {y}});
    return y;
}
