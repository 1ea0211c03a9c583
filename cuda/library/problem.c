#include "library/problem.h"

#include "base/text.h"

#include <inttypes.h>

static const char *type_name(bool is_bf16)
{
    return is_bf16 ? "bf16" : "fp32";
}

static void write_matmul(Text *text, const MatmulProblem *p)
{
    text_printf(text, "matmul %" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64, p->batches, p->rows,
                p->columns, p->terms);
    const Matrix matrices[] = {p->left, p->right, p->result};
    for (const Matrix *m = matrices; m < matrices + 3; m++)
        text_printf(text, ", %s %s %" PRId64 " apart, batches %" PRId64, type_name(m->is_bf16),
                    m->transposed ? "columns" : "rows", m->pitch, m->batch_stride);
    text_printf(text, "%s%s", p->adds_bias ? ", bias" : "", p->rectifies ? ", relu" : "");
}

static void write_conv(Text *text, ProblemKind kind, const ConvProblem *p)
{
    static const char *const names[] = {[PROBLEM_CONV] = "conv",
                                        [PROBLEM_CONV_GRAD_INPUT] = "input gradient",
                                        [PROBLEM_CONV_GRAD_WEIGHT] = "filter gradient"};
    text_printf(text, "%s of %d, channels %d to %d in %d groups", names[kind], p->samples,
                p->inputs, p->outputs, p->groups);
    const ConvAxis axes[] = {p->height, p->width};
    for (const ConvAxis *a = axes; a < axes + 2; a++)
        text_printf(text, ", %d to %d taps %d stride %d padding %d dilation %d", a->input,
                    a->output, a->taps, a->stride, a->padding, a->dilation);
    for (int i = 0; i < 3; i++)
        text_printf(text, ", %s", type_name(p->is_bf16[i]));
}

const char *problem_text(Arena *arena, const Problem *problem)
{
    Text text = {.arena = arena};
    if (problem->kind == PROBLEM_MATMUL)
        write_matmul(&text, &problem->matmul);
    else
        write_conv(&text, problem->kind, &problem->conv);
    return text_string(&text);
}

double problem_terms(const Problem *problem)
{
    if (problem->kind == PROBLEM_MATMUL)
        return (double)problem->matmul.terms;
    const ConvProblem *p = &problem->conv;
    if (problem->kind == PROBLEM_CONV_GRAD_WEIGHT)
        return (double)p->samples * p->height.output * p->width.output;
    return (double)p->height.taps * p->width.taps *
           (problem->kind == PROBLEM_CONV ? p->inputs : p->outputs) / p->groups;
}

double problem_flops(const Problem *problem)
{
    const MatmulProblem *m = &problem->matmul;
    const ConvProblem *c = &problem->conv;
    if (problem->kind == PROBLEM_MATMUL)
        return 2.0 * (double)m->batches * (double)m->rows * (double)m->columns * (double)m->terms;
    return 2.0 * c->samples * c->height.output * c->width.output * c->outputs * c->height.taps *
           c->width.taps * c->inputs / c->groups;
}

/* Gives the result those extents, and no gaps. */
static void pack_result(Probe *probe, int64_t a, int64_t b, int64_t c, int64_t d)
{
    const int64_t extents[] = {a, b, c, d};
    for (int64_t axis = 3, stride = 1; axis >= 0; stride *= extents[axis--]) {
        probe->extents[axis] = extents[axis];
        probe->strides[axis] = stride;
    }
}

/* `along_rows` says that the terms of one sum lie in one row of the matrix. */
static ProbeOperand matrix_lines(const MatmulProblem *p, const Matrix *m, bool along_rows)
{
    bool adjacent = along_rows != m->transposed;
    return (ProbeOperand){.outer = m->batch_stride ? p->batches : 1,
                          .inner = along_rows ? p->rows : p->columns,
                          .terms = p->terms,
                          .outer_stride = m->batch_stride,
                          .inner_stride = adjacent ? m->pitch : 1,
                          .term_stride = adjacent ? 1 : m->pitch,
                          .is_bf16 = m->is_bf16};
}

/* The lines along the middle axis of an array [outer, terms, inner]. */
static ProbeOperand array_lines(int64_t outer, int64_t terms, int64_t inner)
{
    return (ProbeOperand){outer, inner, terms, terms * inner, 1, inner, false};
}

static void lay_out_conv(Probe *probe, const ConvProblem *p)
{
    const int64_t x_pixels = (int64_t)p->height.input * p->width.input;
    const int64_t y_pixels = (int64_t)p->height.output * p->width.output;
    const int64_t taps = (int64_t)p->height.taps * p->width.taps;
    const int group_inputs = p->inputs / p->groups;
    const int group_outputs = p->outputs / p->groups;
    ProbeOperand *operands = probe->operands;
    if (probe->problem.kind == PROBLEM_CONV) {
        operands[0] = array_lines(p->samples * x_pixels * p->groups, group_inputs, 1);
        operands[1] = array_lines(p->outputs * taps, group_inputs, 1);
        pack_result(probe, p->samples, p->height.output, p->width.output, p->outputs);
    } else if (probe->problem.kind == PROBLEM_CONV_GRAD_INPUT) {
        operands[0] = array_lines(p->samples * y_pixels * p->groups, group_outputs, 1);
        operands[1] = array_lines(p->groups, group_outputs, taps * group_inputs);
        pack_result(probe, p->samples, p->height.input, p->width.input, p->inputs);
    } else {
        operands[0] = array_lines(1, p->samples, x_pixels * p->inputs);
        operands[1] = array_lines(1, p->samples, y_pixels * p->outputs);
        pack_result(probe, p->outputs, p->height.taps, p->width.taps, group_inputs);
    }
    operands[0].is_bf16 = p->is_bf16[0];
    operands[1].is_bf16 = p->is_bf16[1];
    probe->is_bf16 = p->is_bf16[2];
}

Probe problem_probe(const Problem *problem)
{
    if (problem->kind != PROBLEM_MATMUL) {
        Probe probe = {.problem = *problem};
        lay_out_conv(&probe, &problem->conv);
        return probe;
    }
    const MatmulProblem *p = &problem->matmul;
    return (Probe){*problem,
                   {matrix_lines(p, &p->left, true), matrix_lines(p, &p->right, false)},
                   {1, p->batches, p->rows, p->columns},
                   {0, p->result.batch_stride, p->result.pitch, 1},
                   p->result.is_bf16};
}

int64_t probe_bytes(const Probe *probe, int tensor)
{
    if (tensor == 3)
        return probe_biases(probe) * (probe->is_bf16 ? 2 : 4);
    if (tensor == 2) {
        int64_t at[4];
        return (probe_locate(probe, probe_elements(probe) - 1, at) + 1) * (probe->is_bf16 ? 2 : 4);
    }
    const ProbeOperand *o = &probe->operands[tensor];
    int64_t last = (o->outer - 1) * o->outer_stride + (o->inner - 1) * o->inner_stride +
                   (o->terms - 1) * o->term_stride;
    return (last + 1) * (o->is_bf16 ? 2 : 4);
}
