/* A graph is a pure function of the state, one batch of data and a cursor. Its nodes are in
 * topological order, and its effects (assignments, meters, outputs) take place when it ends.
 * ir/build.h makes the nodes. */
#pragma once

#include "ir/attention.h"
#include "ir/contraction.h"
#include "ir/recurrence.h"
#include "ir/state.h"

/* A node's index. 0 is no value, and is what every builder returns once the graph has failed. */
typedef int32_t Value;

/* What a graph may know of where it is in the run. */
typedef enum {
    CONTROL_STEP,        /* optimizer steps finished before this batch */
    CONTROL_LIVE,        /* rows of the batch that hold a sample */
    CONTROL_LR_SCALE,    /* the factor that callbacks have put on the learning rate */
    CONTROL_CLOSES_STEP, /* 1 if this is the last batch of its optimizer step, else 0 */
    CONTROL_SHARE,       /* this rank's share of the batch's samples, which may be 0 */
} Control;

typedef union {
    int32_t words[10]; /* first, so that an initializer zeroes the whole union */
    double number;
    const float *values;
    int slot;
    struct {
        int column;
        int partner; /* 1 if each row has its partner's sample: see cursor_partner */
    } field;
    uint32_t stream;
    Control control;
    int order[MAX_RANK];
    struct {
        int axis, start;
    } span;
    struct {
        int first, count;
    } axes;
    Window window; /* of a pool */
    Contraction contraction;
    Recurrence recurrence;
    Attention attention;
    int result; /* of OP_RESULT, from 1 */
} Attributes;

typedef struct {
    Op op;
    Value in[MAX_INPUTS];
    Shape shape;
    Attributes as;
    Storage storage;   /* where it is kept in memory; see compile/storage.h */
    Position position; /* of the config text that asked for it */
    const char *label; /* the layer or key that asked for it, for messages and profiles */
} Node;

typedef struct {
    int slot;
    Value value;
} Assignment;

typedef struct {
    const char *name;
    Value value;
} NamedValue;

/* The nodes from `first` to `last`, which the backward pass computes again: see ir/recompute.h. */
typedef struct {
    Value first, last;
    Value input, output;
    /* If not 0, the nodes from the one to the other lead from the output back to the input, which
     * then need not be kept either. They read nothing else that is batched. */
    Value inverse_input, inverse;
} Recomputed;

typedef struct Composite Composite;

typedef struct {
    Arena *arena;
    const StateTable *state;
    VEC(Node) nodes;
    VEC(const Composite *) composites; /* see ir/composite.h */
    VEC(Recomputed) recomputed;        /* in order, and not overlapping */
    VEC(Assignment) assignments;
    VEC(NamedValue) meters; /* unbatched scalars, summed over a run's batches in double precision */
    VEC(NamedValue) outputs; /* batched values, handed to the host */

    /* New nodes and errors take these. Whoever builds keeps them current. */
    Position position;
    const char *label;

    /* The first error is kept and later calls do nothing, so that a builder checks only once. */
    bool failed;
    Error error;

    Table known;        /* equal nodes are one node */
    Table assigned;     /* from a slot to its assignment */
    Table composite_of; /* from each result to its place in `composites` */
} Graph;

/* The state table may go on growing while the graph is built. */
Graph *graph_new(Arena *arena, const StateTable *state);
/* An empty graph over the same state, with room for a copy of the other. */
Graph *graph_new_like(Arena *arena, const Graph *other);
/* Fails the graph with bad input at its current position, unless it has failed. Returns 0. */
PRINTF_LIKE(2, 3) Value graph_fail(Graph *g, const char *format, ...);
/* True if the graph has not failed; otherwise copies out its error. */
bool graph_check(const Graph *g, Error *error);

/* Valid until the next node is added. Node 0 is an unbatched scalar OP_NONE. */
const Node *graph_node(const Graph *g, Value value);
ProductShapes graph_product_shapes(const Graph *g, const Node *contraction);
/* Adds a node whose shape the caller has checked, or finds its equal. For builders and passes. */
Value graph_add(Graph *g, Node node);

/* One flag for each node: whether some effect depends on it. */
bool *graph_needed(const Graph *g, Arena *arena);
/* Multiplications and additions, for one sample, in the products that some effect depends on. */
double graph_flops(const Graph *g);

/* Checks every node's inputs and shape against its op. A failure is a bug in whatever built it. */
bool graph_verify(const Graph *g, Error *error);
