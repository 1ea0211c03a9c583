/* Turning layers and expressions into nodes of one graph. Like the graph's builders, these calls
 * keep the first error in the graph and return 0 from then on, so a lowering checks nothing twice.
 *
 * Calls that make a tensor or a random stream number them as they come, so two of them must not be
 * arguments of one C call. */
#pragma once

#include "ir/build.h"
#include "model/comparison.h"
#include "model/model.h"

enum { LOWERING_MAX_NESTING = 1024 };

typedef enum {
    MODE_INFER,      /* stored statistics, no dropout */
    MODE_TRAIN,      /* batch statistics, which also update the stored ones */
    MODE_OBSERVE,    /* as in training, but nothing is updated: for metrics */
    MODE_INITIALIZE, /* as MODE_OBSERVE, and layers that start from the first batch do so */
} Mode;

/* Which way a number goes as a model improves. */
typedef enum { BETTER_UNKNOWN, BETTER_LOWER, BETTER_HIGHER } Better;

/* What is known of a value besides its shape. Zero means nothing. */
typedef struct {
    /* Of data */
    const char *field;         /* it is that field */
    Value original;            /* and that is the field as it was before augmentation */
    int classes;               /* it holds indices of that many classes */
    const char *const *labels; /* the number that each class stands for; or NULL */
    Value partner, mix;        /* under mixup: the other sample's labels, and their share */
    Value unit, origin;        /* it * unit + origin is in its field's own units */
    Value counted;             /* which of its pixels count: see model/targets.h */
    Value class_weights; /* [classes], or [2, labels] for the 0s and the 1s of several labels */
    bool is_target;      /* a loss or metric compares something with it */
    bool is_chance;      /* the bce of a loss does so */
    bool distribution;   /* it is a target whose last axis holds each class's probability */
    bool is_next_token;  /* it is a target that must be foreseen from earlier steps alone */
    bool has_filler;     /* an embedding has said that the class `filler` is its padding */
    int filler;

    /* Of what a network gives */
    bool is_padding_mask; /* it says which steps are real: see model/padding.h */
    Value logits;         /* it is their softmax, or the logarithm of that */
    bool probabilities;
    Value target;        /* a loss or metric compares it with that */
    bool is_logit;       /* a loss gives it straight to bce */
    bool is_class_logit; /* a loss gives it straight to cross_entropy */
    bool is_quantity;    /* a loss gives it straight to mse, mae or huber */
    Value logdet;        /* it came out of invertible layers, and this is their log-determinant */
    const char *opaque;  /* it came out of a network where that layer was not invertible */

    /* Of a loss or a metric */
    Better better;
    bool never_negative;
    Value share;     /* it is a mean over only that share of the sample's pixels */
    bool compares;   /* it is what a function that compares gave */
    bool one_square; /* it is a mean square of a single number */
    bool restored;   /* it has been put in its target's own units */
} Facts;

/* A call of a network, or the evaluation of a named expression. */
typedef struct Frame Frame;

struct Frame {
    Frame *caller;
    const void *source; /* the Network or Definition, to find cycles by */
    const char *name;
    uint64_t stream;
    VEC(NamedValue) locals; /* inputs and layers by path; 0 until computed */
    Table local_names;
    Value logdet;       /* of its layers so far */
    const char *opaque; /* the first of them that is not invertible, or NULL */
};

/* A value that one call of a network took or gave. */
enum { PORT_RESULT = -2, PORT_FIRST_LAYER };

typedef struct {
    const void *network;
    int number; /* of one of its inputs; or its result, or what its first layer reads */
    Value value;
} Port;

/* The layer in hand. */
typedef struct {
    const char *path; /* "" outside any */
    int row;          /* in Model.rows, or -1 */
    int depth;
    int streams; /* how many it has taken */
    Value input;
} Site;

/* How a value stands to the steps of a sequence. See model/steps.h and model/padding.h. */
typedef struct {
    bool has_steps;
    int axis; /* that counts them */
    /* If not NULL, a step of this value may depend on later ones, because of what this names. */
    const char *mixer;
    /* If not 0, a layer that is not causal has read these same steps, as that value. Unlike `mixer`
     * it leaves out other sequences, such as an encoder's. */
    Value previewed;
    const char *previewer;
    Value lengths[MAX_RANK]; /* of each axis that has padding; else 0 */
} StepFacts;

/* Of a graph that generates. */
typedef struct {
    /* The steps before the one that it takes: an unbatched scalar. It is 0 in a prefill. */
    Value position;
    int64_t capacity; /* the most steps of a text; 0 in any other graph */
    int64_t window;   /* the steps of a sample in training */
    bool bounded;     /* some layer is of no use past that many */
} Stepping;

/* What an enclosing layer's `recompute` means for the layers within it. */
typedef enum { RECOMPUTE_IF_ASKED, RECOMPUTE_EACH, RECOMPUTE_ALREADY } Recompute;

struct Lowering {
    Graph *graph;
    Model *model;
    Mode mode;
    bool has_ranks; /* the graph is a step of a data-parallel job */
    VEC(NamedValue) fields;
    Table field_names;
    VEC(Value) state;     /* by slot: what this graph has made of it so far, or 0 */
    VEC(Facts) facts;     /* by value */
    VEC(StepFacts) steps; /* by value, as far as they have been traced */
    VEC(Port) ports;
    Stepping stepping;

    /* Within a pass, each named value is computed once. */
    struct {
        uint64_t stream;
        Value *outputs;
        Frame *main; /* NULL until `model` is needed */
        Value output;
        int layers;
    } pass;
    Frame *frame;
    Site site;
    int nesting;
    Recompute recompute;

    bool weighs_classes;     /* some loss has used Facts.class_weights */
    bool has_shares;         /* some value has a Facts.share */
    bool in_metric;          /* the expression in hand is one of `metrics` */
    Comparisons comparisons; /* left by those of them that are measured over a whole split */
};

/* Starts a new graph, in the config's arena. */
Lowering *lowering_new(Model *model, Mode mode);
/* Forgets the named values, and takes random streams from now on that depend on `name`. */
void lowering_begin_pass(Lowering *lw, const char *name);
/* Where errors and new nodes point from now on. */
void lowering_point(Lowering *lw, Position position, const char *label);
/* Guards the stack, since layers and expressions recurse into each other. If it is true, the caller
 * takes one from `nesting` when it is done. */
bool lowering_descend(Lowering *lw);
/* Fails the graph with an error that is already filled. Returns 0. */
Value lowering_fail(Lowering *lw, const Error *error);
/* Notes that the config has a meaning, but not one that anybody would train: see Model.objection.
 */
PRINTF_LIKE(2, 3) void lowering_object(Lowering *lw, const char *format, ...);
/* x's shape, for a message. */
const char *lowering_shape_text(const Lowering *lw, Value x);

/* Layers */

/* Makes that the layer in hand, and gives it a row in Model.rows on its first use. */
void lowering_enter_layer(Lowering *lw, const char *path, const char *type);
/* Puts what the layer in hand reads and gives in that row. The first use decides. */
void lowering_note_shapes(Lowering *lw, Value input, Value result);

/* Tensors */

/* The index of the slot of that name, which is added if it is new; -1 once the graph has failed. */
int lowering_slot(Lowering *lw, Slot slot);
/* The same for a tensor of the layer in hand, whose name is relative to that layer's. */
int lowering_layer_slot(Lowering *lw, Slot slot);
/* A slot's value as this graph has left it so far. */
Value lowering_read(Lowering *lw, int slot);
/* No gradient flows back through a write. */
void lowering_write(Lowering *lw, int slot, Value value);
bool lowering_wrote(const Lowering *lw, int slot);
/* Turns what was written into the graph's assignments. */
void lowering_commit(Lowering *lw);

/* The value of a learned tensor of the layer in hand. */
Value lowering_parameter(Lowering *lw, const char *name, Shape shape, Init init);
/* Whether the layer in hand behaves as in training: the graph trains, and `freeze` selects neither
 * the layer's tensor of that name nor, if that is NULL, the layer. */
bool lowering_trains(const Lowering *lw, const char *tensor);

/* Values */

/* For an expression that config_is_constant. */
Value lowering_constant(Lowering *lw, const Expr *expr);
/* Valid until the next call. */
Facts *lowering_facts(Lowering *lw, Value value);
/* Those of the value beneath a reshape, which the next reshape would skip. */
Facts *lowering_lasting_facts(Lowering *lw, Value value);
/* A new random stream. It depends on the pass, the chain of calls, the layer and `purpose`. */
uint64_t lowering_stream(Lowering *lw, const char *purpose);
Value lowering_uniform(Lowering *lw, Shape shape, const char *purpose);
Value lowering_normal(Lowering *lw, Shape shape, const char *purpose);
/* Adds the sum over a sample of `terms` to the log-determinant of the network in hand. */
void lowering_add_logdet(Lowering *lw, Value terms);

/* "a.b", or "b" if `path` is empty. */
const char *path_within(Arena *arena, const char *path, const char *name);
