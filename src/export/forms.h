/* The forms that a value of the IR takes in an ONNX model.
 *
 * The IR has channels last and spells out every broadcast. ONNX convolves with channels first, and
 * its arithmetic broadcasts by itself. So a value is kept in the form that it was made in, and is
 * converted only when an op needs another. A stack of convolutions is transposed once at each end.
 */
#pragma once

#include "formats/onnx.h"
#include "ir/graph.h"

/* With CHANNELS_FIRST the last axis comes before the two that precede it. That is also the order of
 * a filter in files. A shape of fewer than three axes is always CHANNELS_LAST. */
typedef enum { CHANNELS_LAST, CHANNELS_FIRST, ORDERS } Order;

typedef struct {
    Order order; /* that it was made in */
    /* What `compact` holds, channels last. It is a scalar, or it has the node's rank; and it
     * broadcasts to the node's shape. */
    Shape held;
    const char *compact[ORDERS], *whole[ORDERS]; /* NULL until they are made */
} Forms;

typedef struct {
    OnnxModel *model;
    const Graph *graph;
    const char *batch_size; /* as in OnnxSources */
    Forms *forms;           /* for each node */
} Values;

Shape forms_shape(const Values *v, Value x);
/* Of a value that has just been made under that name. */
Forms forms_made(const char *name, Order order, Shape held);
/* `order` is of a sample's axes. */
const char *forms_transpose(Values *v, const char *x, Shape shape, const int *order);
/* The value, perhaps with some of its broadcasting left undone. */
const char *forms_compact(Values *v, Value x, Order order);
/* Broadcasts x to `shape`. */
const char *forms_expand(Values *v, const char *x, Shape shape, Order order);
/* The value with every one of its elements. */
const char *forms_whole(Values *v, Value x, Order order);
