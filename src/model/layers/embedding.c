#include "model/layer.h"

typedef struct {
    int size, count;
} EmbeddingOptions;

static const Option embedding_options[] = {
    OPTION(EmbeddingOptions, size, INT, "Length of each vector.", .required = true,
           .range = "[1, inf)"),
    OPTION(EmbeddingOptions, count, INT,
           "How many vectors. The default is the input field's classes.", .range = "[1, 16777216]"),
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
    Value table =
        lowering_parameter(lw, "weight", SHAPE(count, opt->size), (Init){INIT_NORMAL, .spread = 1});
    return ir_lookup(g, table, x);
}

const LayerKind embedding_layer = {
    SCHEMA("embedding", EmbeddingOptions, embedding_options,
           .help = "A learned vector for each class."),
    .lower = embedding_lower,
    .changes_axes = true,
    .takes_labels = true,
};
