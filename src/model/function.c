#include "model/function.h"

#include "base/suggest.h"
#include "model/steps.h"
#include "model/targets.h"
#include "model/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const Function *const functions[] = {
#define FUNCTION(name) &name##_function,
#include "model/functions/list.def"
#undef FUNCTION
};

const Function *function_at(int index)
{
    return index < COUNT_OF(functions) ? functions[index] : NULL;
}

const Function *function_find(const char *name)
{
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (words_alike(name, functions[i]->name))
            return functions[i];
    return NULL;
}

/* Labels cannot be blended as images are, so mixup blends the losses and one-hot vectors that are
 * made from them. A score such as accuracy goes by the label that has the larger share. */
static Value lower_mixed(Lowering *lw, const Call *call)
{
    const Function *function = call->function;
    Value own = function->lower(lw, call);
    int index = function->compares ? 1 : function->labels - 1;
    if (index < 0 || function->maximize || function->lazy)
        return own;
    Facts labels = *lowering_facts(lw, call->args[index]);
    if (!labels.partner || lw->graph->failed)
        return own;
    Value *args = arena_copy(lw->graph->arena, call->args, (size_t)call->count * sizeof *args);
    args[index] = labels.partner;
    Call of_partner = *call;
    of_partner.args = args;
    return tensor_blend(lw->graph, own, function->lower(lw, &of_partner), labels.mix);
}

static void note_comparison(Lowering *lw, Value prediction, Value target)
{
    if (!lowering_facts(lw, prediction)->target)
        lowering_facts(lw, prediction)->target = target;
    lowering_facts(lw, target)->is_target = true;
    target_void_filler(lw, target);
    if (lowering_facts(lw, target)->is_next_token)
        steps_check_causal(lw, prediction);
}

Value function_apply(Lowering *lw, const Call *call)
{
    if (lw->graph->failed)
        return 0;
    const Function *function = call->function;
    if (function->compares)
        note_comparison(lw, call->args[0], call->args[1]);
    if (function->compares && function->labels && !lw->in_metric)
        steps_check_teacher_forcing(lw, call->args[0], target_unshifted(lw, call->args[1]));
    Value result = lower_mixed(lw, call);
    if ((function->compares || function->minimize) && !function->whole_split) {
        Facts *facts = lowering_lasting_facts(lw, result);
        facts->better = function->maximize ? BETTER_HIGHER : BETTER_LOWER;
        facts->never_negative = true;
        facts->compares = function->compares;
    }
    for (int i = 0; (function->elementwise || function->op) && !call->axis && i < call->count; i++)
        target_pass_counted(lw, call->args[i], result);
    return result;
}

void call_add_keyword(Lowering *lw, Call *call, const Expr *keyword)
{
    const Function *function = call->function;
    const Expr *value = keyword->args[0];
    const char *word = value->kind == EXPR_NAME ? value->name : "";
    Error error;
    if (strcmp(keyword->name, "axis") == 0 && (function->takes_axis || function->reduces)) {
        call->axis = value;
    } else if (strcmp(keyword->name, "keepdims") == 0 && function->reduces) {
        call->keepdims = words_alike(word, "true");
        if (!call->keepdims && !words_alike(word, "false")) {
            error_fill_at(&error, value->position, "keepdims must be true or false");
            lowering_fail(lw, &error);
        }
    } else {
        error_fill_at(&error, keyword->position, "%s has no argument named '%s'; write %s(%s)",
                      function->name, keyword->name, function->name, function->usage);
        lowering_fail(lw, &error);
    }
}

void function_check_root(Lowering *lw, Value x)
{
    const Node *node = graph_node(lw->graph, x);
    if (node->op == OP_ADD && ir_is_const(lw->graph, node->in[1], NULL)) /* an epsilon */
        x = node->in[0];
    if (lowering_facts(lw, x)->one_square)
        lowering_object(lw, "an expression describes one sample, and the root of one squared error "
                            "is only the absolute error; write rmse among the metrics, and train "
                            "on mse or mae");
}

/* A mask of black and white is 0 and 1 to its user too, unless they write y / 255 or y > 127. */
static bool is_meant_as_flags(const Graph *g, Facts labels, Value other)
{
    double number = 1;
    ir_is_const(g, other, &number);
    double size = fmax(number, 1 / number);
    return labels.labels && labels.classes == 2 && strcmp(labels.labels[0], "0") == 0 &&
           strcmp(labels.labels[1], "255") == 0 && !(size >= 127 && size <= 256);
}

void function_check_numbering(Lowering *lw, Value x, Value other)
{
    Facts facts = *lowering_facts(lw, x);
    if ((other != x && lowering_facts(lw, other)->classes) ||
        is_meant_as_flags(lw->graph, facts, other))
        return;
    for (int i = 0; facts.labels && i < facts.classes; i++)
        if (strtod(facts.labels[i], NULL) != i) {
            lowering_object(lw,
                            "these labels are also used as classes, which are numbered from 0, so "
                            "this would take the label %s for %d; write sum(one_hot(%s) * [...]), "
                            "with the number that you mean for each class",
                            facts.labels[i], i, facts.field ? facts.field : "LABELS");
            return;
        }
}

void function_check_quantities(Lowering *lw, const Call *call)
{
    if (lowering_facts(lw, call->args[1])->classes > 2)
        function_check_numbering(lw, call->args[1], call->args[0]);
    Facts facts = *lowering_facts(lw, call->args[0]);
    if (lw->in_metric && facts.is_logit && !facts.is_quantity && facts.target == call->args[1])
        lowering_object(lw,
                        "bce makes this score a logit, which is not on its target's scale; write "
                        "%s(sigmoid(output), y)",
                        call->function->name);
}

static double read_number(Lowering *lw, const Call *call, int index, double low, double high,
                          bool whole)
{
    const Expr *expr = call->exprs[index];
    double number = low;
    Error error;
    if (!config_number(lw->model->config, expr, &number, &error)) {
        lowering_fail(lw, &error);
    } else if (number < low || number > high || (whole && number != floor(number))) {
        error_fill_at(
            &error, expr->position, "%s(%s) needs a %snumber from %.10g to %.10g here, not %g",
            call->function->name, call->function->usage, whole ? "whole " : "", low, high, number);
        lowering_fail(lw, &error);
    }
    return lw->graph->failed ? low : number;
}

double call_number(Lowering *lw, const Call *call, int index, double absent, double low,
                   double high)
{
    return index < call->count ? read_number(lw, call, index, low, high, false) : absent;
}

int64_t call_count(Lowering *lw, const Call *call, int index, int64_t absent, int64_t high)
{
    return index < call->count ? (int64_t)read_number(lw, call, index, 1, (double)high, true)
                               : absent;
}

int64_t call_index(Lowering *lw, const Call *call, int index, int64_t count)
{
    return (int64_t)read_number(lw, call, index, 0, (double)(count - 1), true);
}

static IntList read_integers(Lowering *lw, const Expr *const *exprs, int count)
{
    int64_t *numbers = ARENA_ARRAY(lw->graph->arena, int64_t, count);
    Error error;
    for (int i = 0; i < count; i++)
        if (!config_integer(lw->model->config, exprs[i], &numbers[i], &error))
            lowering_fail(lw, &error);
    return (IntList){numbers, count};
}

IntList call_integers_of(Lowering *lw, const Expr *expr)
{
    return expr->kind == EXPR_LIST ? read_integers(lw, expr->args, expr->count)
                                   : read_integers(lw, &expr, 1);
}

IntList call_integers(Lowering *lw, const Call *call, int index)
{
    return call->count == index + 1 ? call_integers_of(lw, call->exprs[index])
                                    : read_integers(lw, call->exprs + index, call->count - index);
}

int call_axis(Lowering *lw, const Expr *expr, Value x)
{
    return tensor_axis(lw->graph, x, read_integers(lw, &expr, 1).items[0]);
}
