/* The primitive ops. Every value is an array of real numbers; class indices are whole ones. */
#pragma once

#include <stdbool.h>

/* Of one op. Its node is its result 0, and each further one is an OP_RESULT. */
enum { MAX_INPUTS = 6, MAX_RESULTS = 4 };

typedef enum {
    OP_NONE,

    /* Sources */
    OP_CONST,   /* `number`, at every element */
    OP_LITERAL, /* `values` */
    OP_STATE,   /* state slot `slot`, as it was when the graph began */
    OP_FIELD,   /* the batch's rows of data column `field` */
    OP_RANDOM,  /* random_uniform(seed, `stream`, the row's draw, the element's flat index) */
    OP_IOTA,    /* each element's flat index within the sample */
    OP_CONTROL, /* the scalar that `control` names */

    /* Views */
    OP_RESHAPE,
    OP_TRANSPOSE, /* axis i of the result is axis order[i] of the input */
    OP_BROADCAST, /* repeats axes of size 1, of an input of the same rank; may add the batch axis */
    OP_SLICE,     /* the input from `span.start` along `span.axis` */
    OP_PAD,       /* zeros, with the input at `span.start` along `span.axis` */
    OP_CONCAT,    /* two inputs along `span.axis` */
    OP_STOP_GRAD,
    OP_COPY, /* the input, kept in memory as the node's `storage`; only the compiler makes these */
    OP_LOOKUP, /* (table, rows): the table's rows along axis 0; zeros for a row out of range */

    /* Reductions */
    OP_SUM,       /* over `axes`, which stay with size 1 */
    OP_LARGEST,   /* the same for the maximum; NaN wins */
    OP_BATCH_SUM, /* over the live rows and the first `axes.count` axes, which stay with size 1 */

    /* Pools of [height, width, channels] over `window`. Padding never wins, and adds nothing. */
    OP_MAX_POOL,
    OP_POOL_WINNER,   /* the first tap (y * size[1] + x) that holds the maximum; any, under NaN */
    OP_MAX_POOL_GRAD, /* (dy, winner) */
    OP_SUM_POOL,
    OP_SUM_POOL_GRAD, /* (dy) */
    OP_PATCHES,       /* each window's taps in turn, as channels; only the compiler makes these */

    /* Products. The first two are the contractions of ir/contraction.h. */
    OP_MATMUL,
    OP_CONV,
    /* Only the compiler makes these. It is one of a convolution's gradients, whose dy is an
     * OP_MAX_POOL_GRAD. That op's first input stands in place of dy, and its winner comes third. */
    OP_POOLED_CONV_GRAD,
    /* Only the compiler makes these two. (x, w, bias): a dense layer, and the relu of one. */
    OP_BIASED_MATMUL,
    OP_RECTIFIED_MATMUL,
    OP_LOOKUP_GRAD, /* (rows, dy): an unbatched table's gradient, over the live rows */
    OP_RECUR,       /* see ir/recurrence.h */
    OP_RECUR_GRAD,
    /* Only the compiler makes these two, from the composites of ir/attention.h. */
    OP_ATTENTION,      /* (queries, pairs, length); result 1 is the log totals */
    OP_ATTENTION_GRAD, /* by the queries; result 1 is by the pairs, unless those are the queries */
    /* (logits, labels, dy): ir_cross_entropy with a smoothing of `number`. Result 1 is the gradient
     * by the logits. Only the compiler makes these. */
    OP_CROSS_ENTROPY,
    OP_RESULT, /* (product): its result number `result` */

    OP_ALL_REDUCE, /* an unbatched value's sum over the ranks of a data-parallel job */

/* Scalar ops, whose inputs have the shape of the result */
#define SCALAR_OP(id, name, arity, formula) OP_##id,
#include "ir/scalar_ops.def"
#undef SCALAR_OP

    OP_COUNT
} Op;

typedef enum {
    OP_KIND_SOURCE,
    OP_KIND_VIEW,
    OP_KIND_REDUCTION,
    OP_KIND_POOL,
    OP_KIND_PRODUCT,
    OP_KIND_SCALAR,
    OP_KIND_COLLECTIVE,
} OpKind;

const char *op_name(Op op);
int op_arity(Op op);
int op_result_count(Op op);
OpKind op_kind(Op op);
bool op_is_contraction(Op op);
/* A scalar op's formula in double precision. Operands past its arity are ignored. */
double op_apply(Op op, double a, double b, double c);
