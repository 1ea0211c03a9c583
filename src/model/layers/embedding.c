#include "model/layer.h"
#include "model/padding.h"
#include "model/steps.h"
#include "model/targets.h"

#include <stdlib.h>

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
           "The id that fills out the end of a short sequence. Those steps then count for "
           "nothing. Text that nntrain has read needs none.",
           .range = "[-16777216, 16777216]"),
};

/* Ids that do not start at 0 have been numbered anew. -1 if the data never has this one. */
static int class_of(Lowering *lw, Value x, int id)
{
    Facts facts = *lowering_facts(lw, x);
    for (int i = 0; facts.labels && i < facts.classes; i++)
        if (strtod(facts.labels[i], NULL) == id)
            return i;
    return facts.labels ? -1 : id;
}

static void note_padding(Lowering *lw, int id, Value x, Value y)
{
    Graph *g = lw->graph;
    int filler = class_of(lw, x, id);
    if (ir_shape(g, x).rank != 1)
        graph_fail(g, "'padding' is for a sequence of ids, but the input has the shape %s",
                   lowering_shape_text(lw, x));
    if ((filler < 0 && lowering_facts(lw, x)->classes) || g->failed)
        return;
    Value real = ir_sub(g, ir_const(g, 1), ir_equal(g, x, ir_const(g, filler)));
    steps_note(lw, y, x, padding_length_of(lw, real), true);
    padding_expect(lw, x, filler);
    target_note_filler(lw, x, filler);
}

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
    if (tree_get(opt->tree, "padding") && !steps_generating(lw))
        note_padding(lw, opt->padding, x, y);
    return y;
}

const LayerKind embedding_layer = {
    SCHEMA("embedding", EmbeddingOptions, embedding_options,
           .help = "A learned vector for each class."),
    .lower = embedding_lower,
    .changes_axes = true,
    .takes_labels = true,
};
