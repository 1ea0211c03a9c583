/* Layers that add a step to a sequence, pick one, or say which are real. */
#include "model/expression.h"
#include "model/layer.h"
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
    if (!steps_need_sequence(lw, x, "class_token"))
        return 0;
    int64_t width = ir_shape(g, x).dim[1];
    Init init = {INIT_NORMAL, .spread = ((const ClassTokenOptions *)options)->std};
    Value token = lowering_parameter(lw, "weight", SHAPE(width), init);
    Value y = ir_concat(g, ir_reshape(g, token, SHAPE(1, width)), x, 0);
    Value length = steps_length(lw, x);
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
    if (!steps_need_sequence(lw, x, "step"))
        return 0;
    Shape shape = ir_shape(g, x);
    if (index < -shape.dim[0] || index >= shape.dim[0])
        return graph_fail(g, "there is no step %d among %" PRId64, index, shape.dim[0]);
    if (index < 0)
        return steps_from_end(lw, x, -1 - index);
    return ir_reshape(g, ir_slice(g, x, 0, index, index + 1), SHAPE(shape.dim[1]));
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
    length = ir_floor(g, ir_shift(g, ir_reshape(g, length, (Shape){0}), 0.5));
    length = ir_min(g, ir_max(g, length, ir_const(g, 1)), ir_const(g, (double)steps));
    return ir_broadcast(g, length, (Shape){.batched = true});
}

static Value length_before(Lowering *lw, double value, Value x)
{
    Graph *g = lw->graph;
    if (lowering_facts(lw, x)->unit)
        return graph_fail(g,
                          "%s is scaled or standardised, so its padding is no longer %g; give "
                          "padding a 'length', or leave the field as it is",
                          lowering_facts(lw, x)->field, value);
    Value differs = ir_sub(g, ir_const(g, 1), ir_equal(g, x, ir_const(g, value)));
    return steps_until_last(
        g, ir_reshape(g, ir_largest(g, differs, 1, 1), SHAPE(ir_shape(g, x).dim[0])));
}

static Value padding_lower(Lowering *lw, const void *options, Value x)
{
    const PaddingOptions *opt = options;
    Graph *g = lw->graph;
    if (!steps_need_sequence(lw, x, "padding") || steps_one_by_one(lw))
        return x;
    int64_t steps = ir_shape(g, x).dim[0];
    Value length = opt->length ? stated_length(lw, opt, steps) : length_before(lw, opt->value, x);
    Value real = ir_less(g, ir_reshape(g, ir_iota(g, steps), SHAPE(steps, 1)), length);
    Value y = ir_select(g, real, x, ir_const(g, 0));
    steps_note(lw, y, x, length, true);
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
