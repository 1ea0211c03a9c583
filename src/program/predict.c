#include "base/suggest.h"
#include "base/text.h"
#include "data/context.h"
#include "model/padding.h"
#include "model/scope.h"
#include "model/scores.h"
#include "program/augment/test_augment.h"
#include "program/estimates.h"
#include "program/program.h"
#include "program/source.h"
#include "program/unit_trace.h"

#include <math.h>
#include <string.h>

static bool check_name(const Program *program, const char *name, Error *error)
{
    const Model *model = &program->source->model;
    bool is_layer = table_get(&model->main_layer_names, name, strcspn(name, ".")) != TABLE_ABSENT;
    Text known = {.arena = model->config->arena};
    for (int i = 0; i < program->outputs.count; i++) {
        if (is_layer || !strcmp(name, program->outputs.items[i]))
            return true;
        text_printf(&known, "%s%s", i ? ", " : "", program->outputs.items[i]);
    }
    return error_set(error, STATUS_INPUT, "there is no output '%s'; the config has %s%s%s", name,
                     text_string(&known), model->main ? ", and the layers of 'model'" : "",
                     suggest(known.arena, name, program->outputs.items, program->outputs.count));
}

static const Field *field_compared_with(const Program *program, Value value)
{
    Lowering *survey = program->source->survey;
    Value target = value ? lowering_facts(survey, value)->target : 0;
    const char *name = target ? lowering_facts(survey, target)->field : NULL;
    return name ? &program->fields.items[fields_find(program->fields, name)] : NULL;
}

/* `field` is what the value is compared with, or NULL. */
static int64_t logits_at_once(Facts facts, Shape shape, const Field *field)
{
    if (facts.probabilities || facts.is_quantity)
        return 0;
    if (facts.is_logit)
        return 1;
    int64_t scores = shape_channels(shape);
    bool scores_labels = field && field->classes.count > 1 && scores >= field->classes.count &&
                         shape_count(shape) == field_size(field) * scores;
    return scores > 1 && (facts.is_class_logit || facts.logits || scores_labels) ? scores : 0;
}

/* What the output estimates, going by what the losses and metrics compare it with. */
static void interpret(const Program *program, Prediction *prediction)
{
    Lowering *survey = program->source->survey;
    Value value = scope_find(survey, prediction->name);
    Facts facts = *lowering_facts(survey, value);
    prediction->is_index = facts.classes > 0;
    const Field *field = field_compared_with(program, value);
    if (!field)
        field = field_compared_with(program, facts.logits);
    if (!field && program->source->objective.finds_estimates)
        field = estimates_field(survey, program->fields, value);
    prediction->logits_at_once = logits_at_once(facts, prediction->shape, field);
    if (!field)
        return;
    prediction->target = field;
    /* Each score answers a question of its own, so a sigmoid makes it a probability. */
    bool are_binary = shape_channels(prediction->shape) == 1 ||
                      (facts.target && lowering_facts(survey, facts.target)->is_chance);
    prediction->probabilities =
        facts.probabilities || (are_binary && scores_binary_logits(survey, value) != value);
    Shape shape = prediction->shape;
    if (field->classes.count == 0)
        prediction->units_of =
            facts.is_logit && program->source->objective.finds_estimates ? NULL : field;
    else if (field_size(field) == 1 && ((shape.rank == 1 && shape.dim[0] >= field->classes.count) ||
                                        (field->classes.count == 2 && shape_count(shape) == 1)))
        prediction->classes_of = field;
}

static void find_sources(const Program *program, Prediction *prediction)
{
    const Graph *g = prediction->graph;
    const bool *needed = graph_needed(g, g->arena);
    bool *reads = ARENA_ARRAY(g->arena, bool, program->fields.count);
    for (Value value = 1; value < g->nodes.count; value++) {
        const Node *node = graph_node(g, value);
        if (needed[value] && node->op == OP_FIELD)
            reads[node->as.field.column] = true;
        prediction->random |= needed[value] && node->op == OP_RANDOM;
    }
    prediction->reads = reads;
}

/* Of an output that no loss compares with a field. */
static void find_units(const Program *program, Prediction *prediction)
{
    const ProgramSource *source = program->source;
    bool is_complete = false;
    if (source->objective.finds_estimates && source->objective.phases.count)
        prediction->units_of =
            unit_trace(source->survey, program->fields, source->survey_meters[0],
                       scope_find(source->survey, prediction->name), &is_complete);
    if (is_complete || !names_contain(program->outputs, prediction->name))
        return;
    for (int i = 0; !prediction->caveat && i < program->fields.count; i++) {
        const Field *field = &program->fields.items[i];
        if (field->statistic_count && !field->bytes && !prediction->reads[i])
            prediction->caveat = arena_format(
                prediction->graph->arena,
                "the losses do not show how %s%s stands to %s, so %s stays in standardised units",
                prediction->units_of ? "all of " : "", prediction->name, field->name,
                prediction->units_of ? "some of it" : "it");
    }
}

bool program_predict(const Program *program, const char *name, bool generate,
                     Prediction *prediction, Error *error)
{
    ProgramSource *source = program->source;
    if (program->outputs.count == 0)
        return error_set(error, STATUS_INPUT,
                         "the config has neither 'model' nor 'outputs', so there is nothing to "
                         "predict; add one, as in outputs.NAME=EXPRESSION");
    name = name ? name : program->outputs.items[0];
    if (!check_name(program, name, error))
        return false;

    Lowering *lw = lowering_new(&source->model, MODE_INFER);
    Graph *g = lw->graph;
    inputs_lower(lw, &source->inputs, generate ? FEED_EVALUATION : FEED_COLUMNS);
    lowering_begin_pass(lw, "predict");
    test_augment_lower(lw, source->spec->test_augment);
    Value value = scope_find(lw, name);
    if (!graph_check(g, error))
        return false;
    *prediction =
        (Prediction){.graph = g, .name = name, .shape = shape_batched(ir_shape(g, value))};
    interpret(program, prediction);
    /* Where the classes are a sample's steps, the answer is never one that is padding. */
    if (prediction->classes_of && !prediction->probabilities)
        value = padding_fill_along(lw, value, -1, NEVER_LIKELY);
    graph_output(g, name, value);
    find_sources(program, prediction);
    if (!prediction->target)
        find_units(program, prediction);
    return true;
}

static bool is_binary(const Prediction *prediction)
{
    return shape_count(prediction->shape) == 1 && prediction->classes_of->classes.count == 2;
}

bool prediction_picks_class(const Prediction *prediction)
{
    const Field *field = prediction->classes_of;
    return field &&
           (shape_count(prediction->shape) == field->classes.count || is_binary(prediction));
}

int prediction_class(const Prediction *prediction, const float *scores)
{
    if (is_binary(prediction))
        return *scores > (prediction->probabilities ? 0.5 : 0);
    int likeliest = 0;
    for (int i = 1; i < prediction->classes_of->classes.count; i++)
        if (scores[i] > scores[likeliest])
            likeliest = i;
    return likeliest;
}

double prediction_probability(const Prediction *prediction, const float *scores, int class)
{
    if (is_binary(prediction) && prediction->probabilities)
        return class ? *scores : 1.0 - *scores;
    if (is_binary(prediction))
        return 1 / (1 + exp((class ? -1.0 : 1.0) * *scores));
    if (prediction->probabilities)
        return scores[class];
    double sum = 0;
    for (int i = 0; i < prediction->classes_of->classes.count; i++)
        sum += exp((double)scores[i] - scores[class]);
    return 1 / sum;
}
