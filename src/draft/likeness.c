#include "draft/likeness.h"

#include "draft/published.h"
#include "hub/origin.h"

/* For each node, a hash of how it is computed. A weight counts by its shape alone, since layers
 * may have been renamed. */
static const uint64_t *hash_nodes(Arena *arena, const Graph *g)
{
    uint64_t *hashes = ARENA_ARRAY(arena, uint64_t, g->nodes.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        uint64_t hash = hash_bytes(node->op, node->shape.dim,
                                   (size_t)node->shape.rank * sizeof *node->shape.dim);
        if (node->op == OP_LITERAL)
            hash =
                hash_bytes(hash, node->as.values, (size_t)shape_count(node->shape) * sizeof(float));
        else if (node->op != OP_STATE)
            hash = hash_bytes(hash, &node->as, sizeof node->as);
        for (int i = 0; i < MAX_INPUTS; i++)
            hash = hash_bytes(hash, &hashes[node->in[i]], sizeof *hashes);
        hashes[value] = hash;
    }
    return hashes;
}

/* The published layers, with that head, over the experiment's own fields. */
static bool build_published(const Experiment *experiment, const Published *published,
                            const Assembly *assembly, Prediction *scores, Error *error)
{
    Arena *arena = published->hub.arena;
    Text text = {.arena = arena};
    published_put_model(&text, published, assembly, NULL);
    Experiment *draft = ARENA_NEW(arena, Experiment);
    if (!config_parse(&draft->config, arena, "the draft", text.bytes, (Overrides){0}, error) ||
        !experiment_read(draft, error))
        return false;
    draft->dataset = experiment->dataset;
    draft->spec.only_predicts = true;
    return experiment_build(draft, error) &&
           program_predict(&draft->program, "output", false, scores, error);
}

/* Whether `own` computes the output of `published`: as its own, or if `may_go_on` on the way. */
static bool computes(Arena *arena, const Graph *own, const Graph *published, bool may_go_on)
{
    uint64_t wanted = hash_nodes(arena, published)[published->outputs.items[0].value];
    const uint64_t *hashes = hash_nodes(arena, own);
    const bool *needed = graph_needed(own, arena);
    for (Value value = 1; value < own->nodes.count; value++)
        if (needed[value] && hashes[value] == wanted)
            return may_go_on || value == own->outputs.items[0].value;
    return false;
}

bool likeness_check(const Experiment *experiment, const Prediction *scores, const char *record,
                    ArchitectureFiles architectures, Error *error)
{
    Arena *arena = experiment->config.arena;
    HubOrigin origin;
    if (!hub_origin_read(arena, record, &origin, error))
        return false;
    Published published = {.hub = {arena, ".", origin.config}};
    if (!hub_model_describe(&published.hub, architectures, &(Error){0}))
        return true;
    const Head *head = published.hub.head;
    bool has_head = state_find(experiment->program.state, "head.weight") >= 0;
    if (!head || origin.naming.transformers_class || (has_head && head->gives == HEAD_FEATURES))
        head = &published.hub.architecture.classifier;
    Assembly assembly = {
        head, .labels = arena_format(arena, "%lld", (long long)shape_channels(scores->shape))};
    /* Features are pooled, classes may get a softmax, and views are averaged, by the caller. */
    bool may_go_on = head->gives == HEAD_FEATURES || scores->classes_of || scores->probabilities ||
                     experiment->spec.test_augment.count;
    Prediction expected;
    return (build_published(experiment, &published, &assembly, &expected, error) &&
            computes(arena, scores->graph, expected.graph, may_go_on)) ||
           error_set(error, STATUS_INPUT,
                     "the layers differ from the published model's, so its folder cannot describe "
                     "this one; export it with -o FILE.onnx or -o FILE.safetensors");
}
