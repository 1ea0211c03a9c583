#include "model/layer.h"
#include "model/padding.h"
#include "model/steps.h"
#include "model/targets.h"

typedef struct {
    const Tree *tree;
    int size, count, padding;
    double std;
} EmbeddingOptions;

static const Option embedding_options[] = {
    OPTION_SOURCE(EmbeddingOptions, tree),
    OPTION(EmbeddingOptions, size, INT, "Length of each vector.", .required = true,
           .range = "[1, inf)"),
    OPTION(EmbeddingOptions, count, INT,
           "How many vectors. The default is the input field's classes.", .range = "[1, 16777216]"),
    OPTION(EmbeddingOptions, std, NUMBER, "The deviation of the normal noise that they start as.",
           .fallback = "1", .range = "[0, 1e30]"),
    OPTION(EmbeddingOptions, padding, INT,
           "The class that fills out the end of a short sequence. Those steps then count for "
           "nothing. Text that nntrain has read needs none.",
           .range = "[0, 16777216]"),
};

static Value embedding_lower(Lowering *lw, const void *options, Value x)
{
    const EmbeddingOptions *opt = options;
    Graph *g = lw->graph;
    int classes = lowering_facts(lw, x)->classes;
    int count = opt->count ? opt->count : classes;
    if (count == 0)
        return graph_fail(
            g,
            "embedding's input is not a field with classes; name one in 'from', or give 'count'");
    if (count < classes)
        return graph_fail(g, "embedding has a 'count' of %d, but its input has %d classes", count,
                          classes);
    Init init = {INIT_NORMAL, .spread = opt->std};
    Value y = ir_lookup(g, lowering_parameter(lw, "weight", SHAPE(count, opt->size), init), x);
    if (!tree_get(opt->tree, "padding") || steps_generating(lw))
        return y;
    if (opt->padding >= count)
        return graph_fail(g, "'padding' is the class %d, but there are only %d, counted from 0",
                          opt->padding, count);
    if (ir_shape(g, x).rank != 1)
        return graph_fail(g,
                          "'padding' is for a sequence of classes, but the input has the shape %s",
                          lowering_shape_text(lw, x));
    Value real = ir_sub(g, ir_const(g, 1), ir_equal(g, x, ir_const(g, opt->padding)));
    steps_note(lw, y, x, padding_length_of(lw, real), true);
    padding_expect(lw, x, opt->padding);
    target_note_filler(lw, x, opt->padding);
    return y;
}

const LayerKind embedding_layer = {
    SCHEMA("embedding", EmbeddingOptions, embedding_options,
           .help = "A learned vector for each class."),
    .lower = embedding_lower,
    .changes_axes = true,
    .takes_labels = true,
};
