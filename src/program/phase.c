#include "program/phase.h"

#include "model/optimizer_spec.h"

static const Option phase_options[] = {
    OPTION_SOURCE(Phase, tree),
    OPTION(Phase, name, STRING, "The name that its loss is logged under.", .required = true),
    OPTION(Phase, update, PATTERNS,
           "The networks that it trains, or patterns of tensors. Here the tensors of `model` start "
           "with 'model.'.",
           .required = true),
    OPTION_NAMED("loss", Phase, loss_tree, TREE, "An expression, or a map of named terms to sum.",
                 .required = true),
    OPTION_NAMED("optimizer", Phase, optimizer_tree, TREE,
                 "Its optimizer. The default is one like the top level's.",
                 .variants = &optimizer_variants),
    OPTION(Phase, repeat, INT, "Updates in each step, all on the same batch.", .fallback = "1",
           .range = "[1, 100]"),
};

const Schema phase_schema = SCHEMA("phase", Phase, phase_options,
                                   .help = "One of several updates in a step, with fresh noise and "
                                           "the weights as the one before left them.");
