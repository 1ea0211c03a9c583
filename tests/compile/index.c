/* Random index expressions against plain arithmetic. */
#include "compile/index.h"

#include "base/numbers.h"
#include "base/random.h"
#include "support/test.h"

enum { ELEMENTS = 360, EXPRESSIONS = 40 };

typedef struct {
    Index index;
    int64_t values[ELEMENTS];
} Expression;

static int64_t pick(uint32_t *state, int64_t count)
{
    return random_scramble(++*state) % count;
}

/* Divisions want an operand that is never negative, so a difference is clamped at once. */
static Expression derive(IndexPool *pool, uint32_t *state, const Expression *a, const Expression *b)
{
    int64_t kind = pick(state, 5);
    int64_t c = 1 + pick(state, 12);
    Expression e = {0};
    if (kind < 2)
        e.index = (kind == 0 ? index_div : index_mod)(pool, a->index, c);
    else if (kind == 2)
        e.index = index_add(pool, a->index, c, b->index);
    else if (kind == 3)
        e.index = index_affine(pool, a->index, 1, c);
    else
        e.index = index_clamp(pool, index_add(pool, a->index, -1, b->index), 0, 5 * c);
    for (int i = 0; i < ELEMENTS; i++) {
        int64_t x = a->values[i];
        int64_t y = b->values[i];
        const int64_t results[] = {x / c, x % c, x + c * y, x + c, clamp64(x - y, 0, 5 * c)};
        e.values[i] = results[kind];
    }
    return e;
}

static void check_expression(const IndexPool *pool, const Expression *e)
{
    const IndexNode *node = index_node(pool, e->index);
    IndexRun run = index_run(pool, e->index, ELEMENTS);
    CHECK_INT(ELEMENTS % run.length, 0);
    for (int i = 0; i < ELEMENTS; i++) {
        CHECK_INT(index_evaluate(pool, e->index, i), e->values[i]);
        CHECK(node->low <= e->values[i] && e->values[i] <= node->high);
        if (i % run.length)
            CHECK_INT(e->values[i] - e->values[i - 1], run.step);
        else
            CHECK_INT(run.align ? e->values[i] % run.align : e->values[i], 0);
    }
}

TEST(simplifying_keeps_values_bounds_and_runs_true)
{
    Expression *all = ARENA_ARRAY(arena, Expression, EXPRESSIONS);
    for (uint32_t seed = 0; seed < 100; seed++) {
        test_context("seed %u", seed);
        uint32_t state = seed << 16;
        IndexPool pool = index_pool(arena);
        all[0].index = index_element(&pool, ELEMENTS);
        for (int i = 0; i < ELEMENTS; i++)
            all[0].values[i] = i;
        for (int n = 1; n < EXPRESSIONS; n++) {
            const Expression *a = &all[pick(&state, n)];
            const Expression *b = &all[pick(&state, n)];
            all[n] = derive(&pool, &state, a, b);
            check_expression(&pool, &all[n]);
        }
    }
}

TEST(an_index_taken_apart_and_put_back_is_itself)
{
    IndexPool pool = index_pool(arena);
    Index i = index_element(&pool, ELEMENTS);
    Index inner = index_mod(&pool, i, 12);
    CHECK_INT(index_add(&pool, inner, 12, index_div(&pool, i, 12)), i);
    CHECK_INT(index_run(&pool, inner, ELEMENTS).length, 12);
}
