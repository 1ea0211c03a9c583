/* A probe is a product whose right result is cheap to know, by which a library's kernel is checked.
 *
 * Every element of both operands is 1 or -1, so no term of any sum is zero, and fp32 adds the terms
 * exactly in any order. The signs are the bits of a hash, 32 at a time along the axis that is
 * summed over. The right sum of 32 terms is then one exclusive-or and one count of bits, and needs
 * no memory. That is fast enough to compare every element of the result.
 *
 * This is also plain C, so that tests can run it without a GPU. */
#pragma once

#include "base/random.h"
#include "kernels/problem.h"

enum { PROBE_WORD_BITS = 32 };
/* The column whose bias is NaN, if there is a relu that might turn that into zero. */
enum { PROBE_NAN_COLUMN = 2 };

/* An operand, seen as [outer, inner] lines of `terms` elements. Each element of the result is a sum
 * of dot products of one operand's lines with the other's. Strides count elements. */
typedef struct {
    int64_t outer, inner, terms;
    int64_t outer_stride, inner_stride, term_stride;
    bool is_bf16;
} ProbeOperand;

typedef struct {
    Problem problem;
    ProbeOperand operands[2];
    int64_t extents[4], strides[4]; /* of the result */
    bool is_bf16;                   /* the result */
} Probe;

PORTABLE int64_t probe_words_in_line(const Probe *probe)
{
    return (probe->operands[0].terms + PROBE_WORD_BITS - 1) / PROBE_WORD_BITS;
}

PORTABLE int64_t probe_words(const Probe *probe, int operand)
{
    const ProbeOperand *lines = &probe->operands[operand];
    return lines->outer * lines->inner * probe_words_in_line(probe);
}

PORTABLE int64_t probe_elements(const Probe *probe)
{
    return probe->extents[0] * probe->extents[1] * probe->extents[2] * probe->extents[3];
}

/* The signs of an operand's word number `word`, counted line by line. A set bit means -1. */
PORTABLE uint32_t probe_signs(int operand, uint32_t word)
{
    return random_scramble((2 * word + (uint32_t)operand + 1) * 0x9E3779B9U);
}

/* Writes one word's elements. Consecutive items, of probe_words(), are in consecutive lines. */
PORTABLE void probe_fill_word(const Probe *probe, int operand, void *array, int64_t item)
{
    const ProbeOperand *lines = &probe->operands[operand];
    int64_t line = item % (lines->outer * lines->inner);
    int64_t word = item / (lines->outer * lines->inner);
    int64_t start =
        line / lines->inner * lines->outer_stride + line % lines->inner * lines->inner_stride;
    uint32_t signs = probe_signs(operand, (uint32_t)(line * probe_words_in_line(probe) + word));
    int64_t term = word * PROBE_WORD_BITS;
    for (int bit = 0; bit < PROBE_WORD_BITS && term < lines->terms; bit++, term++)
        element_store(array, lines->is_bf16, start + term * lines->term_stride,
                      signs >> bit & 1 ? -1.0F : 1.0F);
}

PORTABLE int64_t probe_biases(const Probe *probe)
{
    const Problem *problem = &probe->problem;
    return problem->kind == PROBLEM_MATMUL && problem->matmul.adds_bias ? problem->matmul.columns
                                                                        : 0;
}

/* A small whole number. */
PORTABLE float probe_bias(const Probe *probe, int64_t column)
{
    FloatBits nan;
    nan.bits = 0x7fc00000;
    return probe->problem.matmul.rectifies && column == PROBE_NAN_COLUMN
               ? nan.value
               : (float)(random_scramble((uint32_t)column) % 15) - 7;
}

PORTABLE int probe_count_bits(uint32_t bits)
{
#ifdef __CUDACC_RTC__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
}

/* The dot product of a line of the first operand and a line of the second. */
PORTABLE int probe_dot(const Probe *probe, int64_t first_line, int64_t second_line)
{
    int terms = (int)probe->operands[0].terms;
    uint32_t first = (uint32_t)(first_line * probe_words_in_line(probe));
    uint32_t second = (uint32_t)(second_line * probe_words_in_line(probe));
    int negative = 0;
    int left = terms;
    for (; left > PROBE_WORD_BITS; left -= PROBE_WORD_BITS)
        negative += probe_count_bits(probe_signs(0, first++) ^ probe_signs(1, second++));
    uint32_t last = probe_signs(0, first) ^ probe_signs(1, second);
    negative += probe_count_bits(last << (PROBE_WORD_BITS - left));
    return terms - 2 * negative;
}

/* The position in x that a tap reads for a position in y; -1 in the padding. */
PORTABLE int probe_source(const ConvAxis *axis, int output, int tap)
{
    int input = output * axis->stride - axis->padding + tap * axis->dilation;
    return input >= 0 && input < axis->input ? input : -1;
}

/* The position in y for which a tap reads that position in x; -1 if there is none. */
PORTABLE int probe_reader(const ConvAxis *axis, int input, int tap)
{
    int start = input + axis->padding - tap * axis->dilation;
    bool exists = start >= 0 && start % axis->stride == 0 && start / axis->stride < axis->output;
    return exists ? start / axis->stride : -1;
}

/* y at [sample, row, column, channel]. A line is the input channels of one group. */
PORTABLE int probe_conv(const Probe *probe, const int64_t *at)
{
    const ConvProblem *c = &probe->problem.conv;
    int group = (int)at[3] / (c->outputs / c->groups);
    int sum = 0;
    for (int r = 0; r < c->height.taps; r++) {
        int row = probe_source(&c->height, (int)at[1], r);
        for (int s = 0; row >= 0 && s < c->width.taps; s++) {
            int column = probe_source(&c->width, (int)at[2], s);
            int64_t pixel = (at[0] * c->height.input + row) * c->width.input + column;
            if (column >= 0)
                sum += probe_dot(probe, pixel * c->groups + group,
                                 (at[3] * c->height.taps + r) * c->width.taps + s);
        }
    }
    return sum;
}

/* dx at [sample, row, column, channel]. A line is the output channels of one group. */
PORTABLE int probe_conv_grad_input(const Probe *probe, const int64_t *at)
{
    const ConvProblem *c = &probe->problem.conv;
    int channels = c->inputs / c->groups;
    int group = (int)at[3] / channels;
    int sum = 0;
    for (int r = 0; r < c->height.taps; r++) {
        int row = probe_reader(&c->height, (int)at[1], r);
        for (int s = 0; row >= 0 && s < c->width.taps; s++) {
            int column = probe_reader(&c->width, (int)at[2], s);
            int64_t pixel = (at[0] * c->height.output + row) * c->width.output + column;
            int64_t tap = ((int64_t)group * c->height.taps + r) * c->width.taps + s;
            if (column >= 0)
                sum += probe_dot(probe, pixel * c->groups + group,
                                 tap * channels + (int)at[3] % channels);
        }
    }
    return sum;
}

/* dw at [output, tap, tap, input], from every `parts`-th row of dy. A line is the samples. */
PORTABLE int probe_conv_grad_weight(const Probe *probe, const int64_t *at, int part, int parts)
{
    const ConvProblem *c = &probe->problem.conv;
    int group = (int)at[0] / (c->outputs / c->groups);
    int64_t channel = group * (c->inputs / c->groups) + at[3];
    int sum = 0;
    for (int p = part; p < c->height.output; p += parts) {
        int64_t row = probe_source(&c->height, p, (int)at[1]);
        for (int q = 0; row >= 0 && q < c->width.output; q++) {
            int column = probe_source(&c->width, q, (int)at[2]);
            if (column >= 0)
                sum += probe_dot(probe, (row * c->width.input + column) * c->inputs + channel,
                                 ((int64_t)p * c->width.output + q) * c->outputs + at[0]);
        }
    }
    return sum;
}

/* The product at [0, batch, row, column]. A line is a row of `left`, or a column of `right`. */
PORTABLE int probe_matmul(const Probe *probe, const int64_t *at)
{
    const ProbeOperand *left = &probe->operands[0];
    const ProbeOperand *right = &probe->operands[1];
    return probe_dot(probe, (left->outer > 1 ? at[1] * left->inner : 0) + at[2],
                     (right->outer > 1 ? at[1] * right->inner : 0) + at[3]);
}

/* Fills `at` with the coordinates of one of the result's elements, and returns its offset. */
PORTABLE int64_t probe_locate(const Probe *probe, int64_t element, int64_t *at)
{
    int64_t offset = 0;
    for (int axis = 3; axis >= 0; axis--) {
        at[axis] = element % probe->extents[axis];
        element /= probe->extents[axis];
        offset += at[axis] * probe->strides[axis];
    }
    return offset;
}

/* One part of the right value of an element. Only a filter gradient may have several parts. */
PORTABLE int probe_expected(const Probe *probe, const int64_t *at, int part, int parts)
{
    switch (probe->problem.kind) {
    case PROBLEM_MATMUL:
        return probe_matmul(probe, at);
    case PROBLEM_CONV:
        return probe_conv(probe, at);
    case PROBLEM_CONV_GRAD_INPUT:
        return probe_conv_grad_input(probe, at);
    default:
        return probe_conv_grad_weight(probe, at, part, parts);
    }
}

/* The right value of the element at `at`, whose parts add up to `sum`. */
PORTABLE float probe_finish(const Probe *probe, const int64_t *at, int sum)
{
    if (!probe_biases(probe))
        return (float)sum;
    float biased = (float)sum + probe_bias(probe, at[3]);
    return probe->problem.matmul.rectifies && biased < 0 ? 0 : biased;
}

PORTABLE float probe_distance(float a, float b)
{
    return a < b ? b - a : a - b;
}

/* By how much an element is further from the right value than the nearest number of its type. bf16
 * holds whole numbers up to 256, and must round a larger sum only once. A NaN for a number, or a
 * number for a NaN, is infinitely far. */
PORTABLE float probe_error(const Probe *probe, float found, float exact)
{
    float nearest = probe->is_bf16 ? element_round(exact) : exact;
    FloatBits infinity;
    infinity.bits = 0x7f800000;
    if (found == found && exact == exact)
        return probe_distance(found, exact) - probe_distance(nearest, exact);
    return found == found || exact == exact ? infinity.value : 0;
}
