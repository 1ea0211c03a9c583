#include "program/objective.h"

#include "model/optimizer_spec.h"
#include "model/scope.h"
#include "program/augment/test_augment.h"
#include "program/estimates.h"
#include "program/units.h"
#include "program/weighing.h"

#include <string.h>

typedef struct {
    const Spec *spec;
    Objective *objective;
    Table names; /* of meters */
    Error *error;
} Reader;

/* Meters become the fields of events, beside the events' own. */
static bool add_meter(Reader *reader, const char *name, Position position)
{
    static const char *const reserved[] = {"event", "step",    "epoch",    "seconds",
                                           "lr",    "split",   "samples",  "samples_per_second",
                                           "best",  "classes", "confusion"};
    Names *meters = &reader->objective->meters;
    bool taken = table_intern(&reader->names, name, strlen(name), meters->count) < meters->count;
    for (int i = 0; i < COUNT_OF(reserved); i++)
        taken |= !strcmp(name, reserved[i]);
    if (taken)
        return error_at(reader->error, position,
                        "the log already has a value called '%s'; give this one another name",
                        name);
    VEC_PUSH(reader->names.arena, *meters, name);
    return true;
}

static bool read_terms(Config *config, const Tree *tree, Definitions *terms, Error *error)
{
    if (tree->kind == TREE_MAP && tree->count > 0)
        return definitions_read(config, tree, terms, error);
    if (tree->kind != TREE_SCALAR)
        return error_at(error, tree->position,
                        "'loss' must be an expression, or a map of names to expressions, but is %s",
                        tree->kind == TREE_MAP ? "empty" : tree_describe(config->arena, tree));
    Definition term = {.position = tree->position};
    if (!expr_parse(config->arena, tree, &term.expr, error))
        return false;
    VEC_PUSH(config->arena, *terms, term);
    return true;
}

static bool add_phase(Reader *reader, Phase phase)
{
    Config *config = reader->spec->config;
    Error *error = reader->error;
    const Tree *optimizer = phase.optimizer_tree ? phase.optimizer_tree : reader->spec->optimizer;
    if (!read_terms(config, phase.loss_tree, &phase.terms, error) ||
        !optimizer_read(config, optimizer, &phase.optimizer, error))
        return false;

    phase.first_meter = reader->objective->meters.count;
    Position named_at = tree_position(phase.tree, "name");
    if (phase.name &&
        (!name_check(phase.name, named_at, error) || !add_meter(reader, phase.name, named_at)))
        return false;
    VEC_EACH (term, phase.terms)
        if (term->name &&
            !add_meter(reader, path_within(config->arena, phase.name ? phase.name : "", term->name),
                       term->position))
            return false;
    VEC_PUSH(config->arena, reader->objective->phases, phase);
    return true;
}

static bool read_phases(Reader *reader)
{
    const Spec *spec = reader->spec;
    const Tree *list = spec->phases;
    Error *error = reader->error;
    if (spec->loss)
        return error_at(error, spec->loss->key_position,
                        "'phases' replaces 'loss'; remove one of them");
    if (list->kind != TREE_LIST || list->count == 0)
        return error_at(error, list->position,
                        "'phases' must be a list of one or more {name, update, loss}");
    bool inherits = false;
    for (int i = 0; i < list->count; i++) {
        Phase phase;
        if (!options_read(spec->config, &phase_schema, list->items[i], &phase, error))
            return false;
        if (phase.update.count == 0)
            return error_at(error, tree_position(phase.tree, "update"),
                            "'update' must name at least one network");
        if (phase.repeat > 1 && spec->train.accumulate > 1)
            return error_at(error, tree_position(phase.tree, "repeat"),
                            "a phase cannot repeat while train.accumulate holds its updates back; "
                            "remove one of them");
        if (!add_phase(reader, phase))
            return false;
        inherits |= !phase.optimizer_tree;
    }
    if (spec->optimizer && !inherits)
        return error_at(error, spec->optimizer->key_position,
                        "every phase has its own optimizer, so this one would do nothing; change "
                        "theirs, as in phases.%s.optimizer.lr",
                        reader->objective->phases.items[0].name);
    return true;
}

/* An item of a list is named by its own text. */
static bool read_metrics(Config *config, const Tree *tree, Definitions *metrics, Error *error)
{
    if (!tree || tree->kind == TREE_MAP)
        return definitions_read(config, tree, metrics, error);
    for (int i = 0; i < (tree->kind == TREE_LIST ? tree->count : 1); i++) {
        const Tree *item = tree->kind == TREE_LIST ? tree->items[i] : tree;
        Definition metric = {.position = item->position};
        if (item->kind != TREE_SCALAR)
            return error_at(error, item->position,
                            "a list of metrics holds names, but this is %s; to name expressions, "
                            "make 'metrics' a map",
                            tree_describe(config->arena, item));
        if (!expr_parse(config->arena, item, &metric.expr, error))
            return false;
        metric.name = expr_format(config->arena, metric.expr);
        VEC_PUSH(config->arena, *metrics, metric);
    }
    return true;
}

bool objective_read(const Spec *spec, Objective *objective, Error *error)
{
    Config *config = spec->config;
    *objective = (Objective){.finds_estimates = !spec->of_format_1};
    Reader reader = {spec, objective, {.arena = config->arena}, error};
    if (!spec->loss && !spec->phases && spec->only_predicts)
        return true;
    if (!spec->loss && !spec->phases)
        return error_at(
            error, config->root->position,
            "the config has no 'loss'; add one, such as 'loss: cross_entropy' or 'loss: mse'");
    if (!add_meter(&reader, "loss", config->root->position))
        return false;
    if (spec->phases
            ? !read_phases(&reader)
            : !add_phase(&reader,
                         (Phase){.tree = spec->loss, .loss_tree = spec->loss, .repeat = 1}))
        return false;

    objective->first_metric = objective->meters.count;
    if (!read_metrics(config, spec->metrics, &objective->metrics, error))
        return false;
    VEC_EACH (metric, objective->metrics)
        if (!add_meter(&reader, metric->name, metric->position))
            return false;
    return true;
}

Value *meters_new(const Objective *objective, Arena *arena)
{
    return ARENA_ARRAY(arena, Value, objective->meters.count);
}

static void add_to(Graph *g, Value *sum, Value amount, double share)
{
    amount = ir_scale(g, amount, share);
    *sum = *sum ? ir_add(g, *sum, amount) : amount;
}

static Value one_number(Lowering *lw, const char *section, const Definition *definition)
{
    Graph *g = lw->graph;
    Value value = scope_evaluate(lw, section, definition);
    lowering_point(lw, definition->expr->position, section);
    if (shape_count(ir_shape(g, value)) != 1)
        return graph_fail(g,
                          "a %s must be one number a sample, but this has the shape %s; put it in "
                          "sum() or mean()",
                          strcmp(section, "loss") ? "metric" : "loss",
                          lowering_shape_text(lw, value));
    return ir_broadcast(g, ir_reshape(g, value, (Shape){0}), (Shape){.batched = true});
}

Value objective_loss(Lowering *lw, const Phase *phase, double share, Value *meters)
{
    Graph *g = lw->graph;
    Value *term_meters = meters + phase->first_meter + (phase->name != NULL);
    Value loss = 0;
    for (int i = 0; i < phase->terms.count; i++) {
        const Definition *term = &phase->terms.items[i];
        Value value = one_number(lw, "loss", term);
        lowering_lasting_facts(lw, value)->better = BETTER_LOWER;
        value = weighing_apply(lw, value);
        add_to(g, &loss, value, 1);
        if (term->name)
            add_to(g, &term_meters[i], value, share);
    }
    if (phase->name)
        add_to(g, &meters[phase->first_meter], loss, share);
    add_to(g, &meters[0], loss, share);
    return loss;
}

void objective_metrics(Lowering *lw, const Objective *objective, Value *meters)
{
    if (objective->finds_estimates)
        estimates_find(lw);
    lw->in_metric = true;
    for (int i = 0; i < objective->metrics.count; i++) {
        int place = objective->first_metric + i;
        int before = lw->comparisons.count;
        Value value = one_number(lw, "metrics", &objective->metrics.items[i]);
        if (lw->comparisons.count == before) {
            meters[place] = value;
        } else {
            lw->comparisons.items[before].name = objective->meters.items[place];
            lw->comparisons.items[before].place = place;
        }
    }
    lw->in_metric = false;
    units_restore(lw, meters + objective->first_metric, objective->metrics.count);
}

void meters_commit(Lowering *lw, const Objective *objective, const Value *meters)
{
    Graph *g = lw->graph;
    VEC(NamedValue) weights = {0};
    for (int i = 0; i < objective->meters.count; i++) {
        if (!meters[i])
            continue;
        const char *name = objective->meters.items[i];
        lowering_point(lw, graph_node(g, meters[i])->position, name);
        Value value = i < objective->first_metric ? meters[i] : weighing_apply(lw, meters[i]);
        Value sum = ir_batch_sum(g, value, 0);
        Value weight = weighing_of_batch(lw, value);
        graph_meter(g, name, weight ? ir_mul(g, sum, weight) : sum);
        if (weight)
            VEC_PUSH(g->arena, weights,
                     (NamedValue){name, ir_mul(g, weight, ir_control(g, CONTROL_LIVE))});
    }
    VEC_EACH (weight, weights)
        graph_meter(g, weight->name, weight->value);
}

int meters_average(const Graph *graph, const double *sums, int64_t samples, double *means)
{
    Arena scratch = {0};
    Table places = {.arena = &scratch};
    int count = 0;
    for (int i = 0; i < graph->meters.count; i++) {
        const char *name = graph->meters.items[i].name;
        int place = table_intern(&places, name, strlen(name), i);
        if (place == i)
            means[count++] = sums[i] / (double)samples;
        else
            means[place] = sums[i] > 0 ? sums[place] / sums[i] : 0;
    }
    arena_free(&scratch);
    return count;
}

/* Metrics share outputs, since a mask's are large. */
static int output_of(Graph *g, const char *name, Value value)
{
    for (int i = 0; i < g->outputs.count; i++)
        if (g->outputs.items[i].value == value)
            return i;
    graph_output(g, name, value);
    return g->outputs.count - 1;
}

Comparisons comparisons_commit(Lowering *lw)
{
    VEC_EACH (item, lw->comparisons) {
        item->predicted_output = output_of(lw->graph, item->name, item->predicted);
        item->actual_output = output_of(lw->graph, item->name, item->actual);
    }
    return lw->comparisons;
}

Value *objective_measure(Lowering *lw, const Objective *objective, const char *purpose,
                         VariantList views)
{
    Arena *arena = lw->graph->arena;
    Value *meters = meters_new(objective, arena);
    for (int i = 0; i < objective->phases.count; i++) {
        const Phase *phase = &objective->phases.items[i];
        lowering_begin_pass(lw, path_within(arena, purpose, phase->name ? phase->name : ""));
        test_augment_lower(lw, views);
        objective_loss(lw, phase, 1, meters);
        if (i == 0)
            objective_metrics(lw, objective, meters);
    }
    return meters;
}
