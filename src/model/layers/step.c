/* Layers that add a step to a sequence, pick one, or say which are real. */
#include "model/expression.h"
#include "model/layer.h"
#include "model/padding.h"
#include "model/steps.h"

#include <inttypes.h>

typedef struct {
    double std;
} ClassTokenOptions;

static const Option class_token_options[] = {
    OPTION(ClassTokenOptions, std, NUMBER, "The deviation of the normal noise that it starts as.",
           .fallback = "0.02", .range = "[0, 1e30]"),
};

static Value class_token_lower(Lowering *lw, const void *options, Value x)
{
    Graph *g = lw->graph;
    x = steps_sequence(lw, x, "class_token");
    if (!x)
        return 0;
    int64_t width = ir_shape(g, x).dim[1];
    Init init = {INIT_NORMAL, .spread = ((const ClassTokenOptions *)options)->std};
    Value token = lowering_parameter(lw, "weight", SHAPE(width), init);
    Value y = ir_concat(g, ir_reshape(g, token, SHAPE(1, width)), x, 0);
    Value length = padding_length(lw, x, 0);
    steps_note(lw, y, x, length ? ir_shift(g, length, 1) : 0, false);
    return y;
}

typedef struct {
    int index;
} StepOptions;

static const Option step_options[] = {
    OPTION(StepOptions, index, INT,
           "Which step, from 0. A negative one counts back from the last that is not padding.",
           .required = true, .range = "[-1073741824, 1073741824]"),
};

static Value step_lower(Lowering *lw, const void *options, Value x)
{
    int index = ((const StepOptions *)options)->index;
    Graph *g = lw->graph;
    x = steps_sequence(lw, x, "step");
    if (!x)
        return 0;
    Shape shape = ir_shape(g, x);
    if (index < -shape.dim[0] || index >= shape.dim[0])
        return graph_fail(g, "there is no step %d among %" PRId64, index, shape.dim[0]);
    return padding_pick(lw, x, 0, index);
}

typedef struct {
    const Tree *tree;
    const Expr *length;
    double value;
} PaddingOptions;

static const Option padding_options[] = {
    OPTION_SOURCE(PaddingOptions, tree),
    OPTION(PaddingOptions, length, EXPR, "How many steps are real, such as a field that says so."),
    OPTION(
        PaddingOptions, value, NUMBER,
        "Without `length`, the steps at the end that have this in every channel are padding. The "
        "default is 0.",
        .range = "[-1e30, 1e30]"),
};

static Value stated_length(Lowering *lw, const PaddingOptions *opt, int64_t steps)
{
    Graph *g = lw->graph;
    Value length = expression_lower(lw, opt->length);
    if (tree_get(opt->tree, "value"))
        return graph_fail(g, "give padding a 'length' or a 'value', not both");
    if (shape_count(ir_shape(g, length)) != 1)
        return graph_fail(g, "'length' must be one number a sample, but has the shape %s",
                          lowering_shape_text(lw, length));
    Facts facts = *lowering_facts(lw, length);
    if (facts.unit)
        length = ir_add(g, ir_mul(g, length, facts.unit), facts.origin);
    return padding_length_within(lw, length, steps);
}

/* Augmentation may have put noise on the padding, so this looks at the field as it was before. */
static Value length_before(Lowering *lw, double value, Value x, int64_t steps)
{
    Graph *g = lw->graph;
    Facts facts = *lowering_facts(lw, x);
    if (facts.unit)
        return graph_fail(g,
                          "%s is scaled or standardised, so its padding is no longer %g; give "
                          "padding a 'length', or leave the field as it is",
                          facts.field, value);
    padding_expect(lw, x, value);
    x = ir_reshape(g, facts.original ? facts.original : x,
                   SHAPE(steps, shape_count(ir_shape(g, x)) / steps));
    Value differs = ir_sub(g, ir_const(g, 1), ir_equal(g, x, ir_const(g, value)));
    return padding_length_of(lw, ir_reshape(g, ir_largest(g, differs, 1, 1), SHAPE(steps)));
}

/* An autoencoder's input is its target too, and has the same padding there. */
static void note_padded_field(Lowering *lw, Value x, Value length)
{
    Graph *g = lw->graph;
    Facts facts = *lowering_facts(lw, x);
    if (!facts.field || facts.counted)
        return;
    Value counted = ir_less(g, ir_iota(g, ir_shape(g, x).dim[0]), length);
    lowering_facts(lw, x)->counted = counted;
    lowering_facts(lw, facts.original ? facts.original : x)->counted = counted;
}

static Value padding_lower(Lowering *lw, const void *options, Value x)
{
    const PaddingOptions *opt = options;
    Value sequence = steps_sequence(lw, x, "padding");
    if (!sequence || steps_generating(lw))
        return sequence;
    int64_t steps = ir_shape(lw->graph, x).dim[0];
    Value length =
        opt->length ? stated_length(lw, opt, steps) : length_before(lw, opt->value, x, steps);
    Value y = padding_cut(lw, sequence, 0, length);
    steps_note(lw, y, x, padding_length(lw, y, 0), true);
    note_padded_field(lw, x, length);
    return y;
}

const LayerKind class_token_layer = {
    SCHEMA("class_token", ClassTokenOptions, class_token_options,
           .help = "Puts a learned vector before the first step of [steps, channels]."),
    .lower = class_token_lower,
    .changes_axes = true,
};

const LayerKind step_layer = {
    SCHEMA("step", StepOptions, step_options,
           .help = "One step of [steps, channels], as a vector."),
    .lower = step_lower,
    .changes_axes = true,
};

const LayerKind padding_layer = {
    SCHEMA("padding", PaddingOptions, padding_options,
           .help = "Says which steps at the end of [steps, channels] only fill it out. They become "
                   "zeros, and count for nothing in later layers, losses and metrics."),
    .lower = padding_lower,
    .changes_axes = true,
};
