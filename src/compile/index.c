#include "compile/index.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Each axis of a view gives one term. A sum that would outgrow this keeps an inner sum whole. */
enum { MAX_TERMS = 24 };

/* A sum being put together. Its terms are in the order of their atoms. */
typedef struct {
    int64_t constant;
    IndexTerm terms[2 * MAX_TERMS + 1];
    int count;
} Sum;

IndexPool index_pool(Arena *arena)
{
    return (IndexPool){.known = {.arena = arena}};
}

const IndexNode *index_node(const IndexPool *pool, Index x)
{
    return &pool->nodes.items[x];
}

static Index intern(IndexPool *pool, IndexNode node)
{
    int64_t key[5 + 2 * (2 * MAX_TERMS + 1)] = {node.kind, node.operand, node.constant, node.low,
                                                node.high};
    size_t term_bytes = (size_t)node.term_count * sizeof *node.terms;
    if (term_bytes)
        memcpy(key + 5, node.terms, term_bytes);
    Index x = table_intern(&pool->known, key, 5 * sizeof *key + term_bytes, pool->nodes.count);
    if (x == pool->nodes.count) {
        node.terms = arena_copy(pool->known.arena, node.terms, term_bytes);
        VEC_PUSH(pool->known.arena, pool->nodes, node);
    }
    return x;
}

Index index_const(IndexPool *pool, int64_t value)
{
    return intern(pool, (IndexNode){INDEX_SUM, .constant = value, .low = value, .high = value});
}

/* Anything with only one possible value is that constant. */
static Index atom(IndexPool *pool, IndexNode node)
{
    return node.low == node.high ? index_const(pool, node.low) : intern(pool, node);
}

Index index_element(IndexPool *pool, int64_t count)
{
    return atom(pool, (IndexNode){INDEX_ELEMENT, .high = count - 1});
}

static void sum_add_term(Sum *sum, int64_t factor, int64_t of)
{
    int at = 0;
    while (at < sum->count && sum->terms[at].atom < of)
        at++;
    IndexTerm *term = &sum->terms[at];
    size_t after = (size_t)(sum->count - at);
    if (after == 0 || term->atom != of) {
        memmove(term + 1, term, after++ * sizeof *term);
        *term = (IndexTerm){0, of};
        sum->count++;
    }
    term->factor += factor;
    if (term->factor == 0) {
        memmove(term, term + 1, (after - 1) * sizeof *term);
        sum->count--;
    }
}

static void sum_add(const IndexPool *pool, Sum *sum, int64_t factor, Index x)
{
    const IndexNode *node = index_node(pool, x);
    if (node->kind != INDEX_SUM || node->term_count > MAX_TERMS) {
        sum_add_term(sum, factor, x);
        return;
    }
    sum->constant += factor * node->constant;
    for (int i = 0; i < node->term_count; i++)
        sum_add_term(sum, factor * node->terms[i].factor, node->terms[i].atom);
}

static Index sum_finish(IndexPool *pool, const Sum *sum)
{
    if (sum->count == 1 && sum->terms[0].factor == 1 && sum->constant == 0)
        return (Index)sum->terms[0].atom;
    IndexNode node = {
        INDEX_SUM,           .constant = sum->constant, .low = sum->constant, .high = sum->constant,
        .terms = sum->terms, .term_count = sum->count};
    for (int i = 0; i < sum->count; i++) {
        const IndexNode *part = index_node(pool, (Index)sum->terms[i].atom);
        int64_t factor = sum->terms[i].factor;
        node.low += factor * (factor > 0 ? part->low : part->high);
        node.high += factor * (factor > 0 ? part->high : part->low);
    }
    return intern(pool, node);
}

/* Finds f * c * (x / c) + f * (x % c) in the sum, and puts f * x in its place. Without this, a view
 * that takes an index apart and puts it back would hide that it is contiguous. */
static bool sum_rejoin(IndexPool *pool, Sum *sum)
{
    for (int i = 0; i < sum->count && sum->count <= MAX_TERMS; i++) {
        IndexTerm rest = sum->terms[i];
        IndexNode mod = *index_node(pool, (Index)rest.atom);
        if (mod.kind != INDEX_MOD)
            continue;
        Index whole = index_div(pool, mod.operand, mod.constant);
        for (int j = 0; j < sum->count; j++) {
            if (sum->terms[j].atom != whole || sum->terms[j].factor != rest.factor * mod.constant)
                continue;
            sum_add_term(sum, -sum->terms[j].factor, whole);
            sum_add_term(sum, -rest.factor, rest.atom);
            sum_add(pool, sum, rest.factor, mod.operand);
            return true;
        }
    }
    return false;
}

Index index_add(IndexPool *pool, Index a, int64_t factor, Index b)
{
    Sum sum = {0};
    sum_add(pool, &sum, 1, a);
    sum_add(pool, &sum, factor, b);
    while (sum_rejoin(pool, &sum)) {
    }
    return sum_finish(pool, &sum);
}

Index index_affine(IndexPool *pool, Index x, int64_t factor, int64_t offset)
{
    return index_add(pool, index_const(pool, offset), factor, x);
}

/* Writes x as divisor * whole + rest, with as little as can be in a rest that is never negative. */
static void split(IndexPool *pool, Index x, int64_t divisor, Index *whole, Index *rest)
{
    Sum all = {0};
    Sum multiples = {0};
    Sum others = {0};
    sum_add(pool, &all, 1, x);
    for (int i = 0; i < all.count; i++) {
        IndexTerm term = all.terms[i];
        if (term.factor % divisor == 0)
            sum_add_term(&multiples, term.factor / divisor, term.atom);
        else
            sum_add_term(&others, term.factor, term.atom);
    }
    Index variable = sum_finish(pool, &others);
    int64_t low = index_node(pool, variable)->low + all.constant;
    multiples.constant = low >= 0 ? low / divisor : -ceil_div(-low, divisor);
    others.constant = all.constant - multiples.constant * divisor;
    *whole = sum_finish(pool, &multiples);
    *rest = sum_finish(pool, &others);
}

/* Where x is f * a + b, with b below f and f a factor of the divisor, b cannot change the quotient.
 * Makes x and the divisor smaller by such an f, if there is one. */
static bool cancel_factor(IndexPool *pool, Index *x, int64_t *divisor)
{
    const IndexNode node = *index_node(pool, *x);
    for (int i = 0; node.kind == INDEX_SUM && i < node.term_count; i++) {
        int64_t factor = gcd64(llabs(node.terms[i].factor), *divisor);
        Index a = 0;
        Index b = 0;
        if (factor == 1)
            continue;
        split(pool, *x, factor, &a, &b);
        if (index_node(pool, b)->high < factor) {
            *x = a;
            *divisor /= factor;
            return true;
        }
    }
    return false;
}

Index index_div(IndexPool *pool, Index x, int64_t divisor)
{
    Index whole = 0;
    Index rest = 0;
    split(pool, x, divisor, &whole, &rest);
    IndexNode node = *index_node(pool, rest);
    Index more = 0;
    if (node.kind == INDEX_DIV && node.high >= divisor)
        more = index_div(pool, node.operand, node.constant * divisor);
    else if (node.high >= divisor && cancel_factor(pool, &rest, &divisor))
        more = index_div(pool, rest, divisor);
    else
        more = atom(pool, (IndexNode){INDEX_DIV, rest, divisor, .low = node.low / divisor,
                                      .high = node.high / divisor});
    Sum sum = {0};
    sum_add(pool, &sum, 1, whole);
    sum_add(pool, &sum, 1, more);
    return sum_finish(pool, &sum);
}

Index index_mod(IndexPool *pool, Index x, int64_t divisor)
{
    Index whole = 0;
    Index rest = 0;
    split(pool, x, divisor, &whole, &rest);
    IndexNode node = *index_node(pool, rest);
    if (node.high < divisor)
        return rest;
    if (node.kind == INDEX_MOD && node.constant % divisor == 0)
        return index_mod(pool, node.operand, divisor);
    return atom(pool, (IndexNode){INDEX_MOD, rest, divisor, .high = divisor - 1});
}

Index index_clamp(IndexPool *pool, Index x, int64_t low, int64_t high)
{
    const IndexNode *node = index_node(pool, x);
    if (node->low >= low && node->high <= high)
        return x;
    return atom(pool, (IndexNode){INDEX_CLAMP, x, .low = clamp64(node->low, low, high),
                                  .high = clamp64(node->high, low, high)});
}

int64_t index_evaluate(const IndexPool *pool, Index x, int64_t element)
{
    const IndexNode *node = index_node(pool, x);
    if (node->kind == INDEX_ELEMENT)
        return element;
    if (node->kind == INDEX_SUM) {
        int64_t sum = node->constant;
        for (int i = 0; i < node->term_count; i++)
            sum +=
                node->terms[i].factor * index_evaluate(pool, (Index)node->terms[i].atom, element);
        return sum;
    }
    int64_t operand = index_evaluate(pool, node->operand, element);
    if (node->kind == INDEX_CLAMP)
        return clamp64(operand, node->low, node->high);
    return node->kind == INDEX_DIV ? operand / node->constant : operand % node->constant;
}

/* The same run, cut into groups of a length that divides its own. */
static IndexRun shorten(IndexRun run, int64_t length)
{
    if (run.step && length < run.length)
        run.align = gcd64(run.align, length);
    return (IndexRun){length, length > 1 ? run.step : 0, run.align};
}

static IndexRun sum_run(const IndexPool *pool, const IndexNode *node, int64_t count)
{
    IndexRun parts[2 * MAX_TERMS + 1];
    int64_t length = count;
    int64_t step = 0;
    for (int i = 0; i < node->term_count; i++) {
        parts[i] = index_run(pool, (Index)node->terms[i].atom, count);
        length = gcd64(length, parts[i].length);
        step += node->terms[i].factor * parts[i].step;
    }
    IndexRun run = {step == 0 || step == 1 ? length : 1, step, gcd64(node->constant, 0)};
    for (int i = 0; i < node->term_count; i++)
        run.align = gcd64(run.align, node->terms[i].factor * shorten(parts[i], run.length).align);
    return shorten(run, run.length);
}

IndexRun index_run(const IndexPool *pool, Index x, int64_t count)
{
    const IndexNode *node = index_node(pool, x);
    if (node->kind == INDEX_ELEMENT)
        return (IndexRun){count, 1, 0};
    if (node->kind == INDEX_SUM)
        return sum_run(pool, node, count);

    IndexRun run = index_run(pool, node->operand, count);
    if (node->kind == INDEX_CLAMP)
        return (IndexRun){run.step ? 1 : run.length, 0, 1};
    if (run.step) /* Groups must not straddle a multiple of the divisor. */
        run = shorten(run, gcd64(run.length, gcd64(run.align, node->constant)));
    if (node->kind == INDEX_DIV)
        return (IndexRun){run.length, 0, 1};
    return (IndexRun){run.length, run.step, gcd64(run.align, node->constant)};
}
