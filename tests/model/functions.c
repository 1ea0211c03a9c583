#include "model/branches.h"
#include "model/function.h"

#include <math.h>
#include <string.h>

/* Expressions of `a`, which has four channels, and of the label y. */
static const Branch uses[] = {
    {"exp(a) + log(abs(a) + 0.5) + sqrt(a^2 + 1) + cos(a) * sin(a)", ON_ANY},
    {"a * floor(a + 0.5) - (a + 9)^1.5 / 9 + 2^a - a^3 / (3 + a^4)", ON_ANY},
    {"min(a, 0.1) + max(a, -a, 0.3) + clamp(a, -0.2, 0.4) + max(a) * min(a)", ON_ANY},
    {"sum(a) / 9 + mean(a) * a", ON_ANY},
    {"concat(a[2:], 1, a[:1], mean(a))", ON_ANY},
    {"[a[3], a[0] * a[-2], 1]", ON_VECTOR},
    {"matmul(a, [[1, 2], [0, -1], [0.5, 0], [1, 1]])", ON_ANY},
    {"matmul([[1, 2, 0, -1], [0.5, 0, 1, 1]], a) + matmul(a, a)", ON_VECTOR},
    {"matmul(softmax(matmul(a, transpose(a)) / 2), a)", ON_IMAGES},
    {"matmul(a[0, 0, :], transpose(a)) + matmul(a, a[1, 1, :])", ON_IMAGE},
    {"permute(reshape(a, 20, 2, -1), 1, 2, 0) * transpose(reshape(a, [20, 2, 2]), 0, -1)",
     ON_IMAGE},
    {"concat(a[3:, ::2, 1], a[0, ..., 1:3], sum(a, axis=-1)[:1, ::3], axis=0)", ON_IMAGE},
    {"a - mean(a, axis=[0, 2], keepdims=true) + max(a, axis=0) * min(a, axis=[0, 1])", ON_IMAGES},
    {"a * one_hot(argmax(a)) + a^2 * argmin(a, 0, keepdims=true)", ON_ANY},
    {"where(a > 0.1, a^2, -a) + a * (a <= 0) + (a >= 0.3) * (y != 1) + (a < 0) * (y == 2)", ON_ANY},
    {"a + stop_grad(vector[0]) + original(y)", ON_ANY},
    {"a * randn(a) + a * rand(4)", ON_ANY},
    {"a * one_hot(y)", ON_ANY},
    {"cross_entropy(a, y) + cross_entropy(softmax(2 * a), y, 0.1)", ON_PIXEL | ON_VECTOR},
    {"cross_entropy(a, softmax(a^2))", ON_ANY},
    {"layer_norm(a) * rms_norm(a, 0.1)", ON_VECTOR},
    {"a * accuracy(a, y) + a^2 * top_k(a, y, 2) + a", ON_PIXEL | ON_VECTOR},
    {"mse(a, a^2) + mae(a, 0.1) + huber(a, 0, 0.3) + bce(a, sigmoid(-a))", ON_ANY},
    {"(kl_normal(a[:2], a[2:]) + normal_nll(a)) / 50", ON_ANY},
    {"logdet(flow(a)) / 20 + inverse(flow, a)", ON_ANY},
};

static Branch branch_of(Arena *arena, Branch use)
{
    return (Branch){arena_format(arena, "{type: expr, value: '%s'}", use.layers), use.inputs};
}

TEST(every_function_has_a_row)
{
    for (int i = 0; function_at(i); i++) {
        bool found = function_at(i)->whole_split; /* tests/metrics has those */
        for (int k = 0; k < COUNT_OF(uses); k++)
            found |=
                strstr(uses[k].layers, arena_format(arena, "%s(", function_at(i)->name)) != NULL;
        if (!found)
            FAIL("the function '%s' has no row", function_at(i)->name);
    }
}

TEST(function_gradients_match_finite_differences)
{
    for (int i = 0; i < COUNT_OF(uses); i++)
        branch_check_gradients(branch_of(arena, uses[i]));
}

BACKEND_TEST(functions_match_the_oracle)
{
    Branch branches[COUNT_OF(uses)];
    for (int i = 0; i < COUNT_OF(uses); i++)
        branches[i] = branch_of(arena, uses[i]);
    branches_check_backend(branches, COUNT_OF(uses), device);
}

static const struct {
    const char *why, *expression;
    int count;
    double wanted[4];
} values[] = {
    {"a power binds more tightly than a sign", "-x[1]^2 + 2 * width", 1, {-1}},
    {"a negative base has whole powers", "x[2]^3", 1, {-8}},
    {"slices count from either end", "x[1:-1]", 2, {3, -2}},
    {"a list of numbers is a vector", "[x[0], 7, x[3]]", 3, {1, 7, 3}},
    {"a matrix times a vector", "matmul([[1, 2], [3, 4]], x[:2])", 2, {7, 15}},
    {"a vector times a matrix", "matmul(x[:2], [[1, 2], [3, 4]])", 2, {10, 14}},
    {"a matrix of a sample's own", "matmul([x[:2], x[2:]], x[:2])", 2, {10, 7}},
    {"one argument is reduced", "[min(x), max(x), sum(x), mean(x)]", 4, {-2, 3, 5, 1.25}},
    {"comparisons", "[x[1] < 3, x[1] <= 3, x[1] > x[0], x[0] >= 2]", 4, {0, 1, 1, 0}},
    {"a NaN is unequal and no more",
     "[sqrt(x[2]) <= 1, sqrt(x[2]) >= 1, sqrt(x[2]) == 1, sqrt(x[2]) != 1]",
     4,
     {0, 0, 0, 1}},
    {"where", "where(x == 3, -x, 7)", 4, {7, -3, 7, -3}},
    {"the first of tied places wins", "[argmax(x), argmin(x)]", 2, {1, 2}},
    {"along an axis", "concat(argmax(square, axis=0), sum(square, 0))", 4, {0, 0, -1, 6}},
    {"along the other", "concat(max(square, axis=1), mean(square, axis=-1))", 4, {3, 3, 2, 0.5}},
    {"a kept axis broadcasts", "square - min(square, axis=1, keepdims=true)", 4, {0, 2, 0, 5}},
    {"a row and a column", "concat(square[1, :], square[..., 0])", 4, {-2, 3, 1, -2}},
    {"a step", "concat(x[::2], x[1::9], x[:3:2][1])", 4, {1, -2, 3, -2}},
    {"transpose", "transpose(square)", 4, {1, -2, 3, 3}},
    {"permute", "permute(reshape(square, 2, 1, 2), 2, 0, 1)", 4, {1, -2, 3, 3}},
    {"two matrices of a sample's own", "matmul(square, square)", 4, {-5, 12, -8, 3}},
    {"a stack of them", "matmul(reshape(square, 2, 1, 2), reshape(square, 2, 2, 1))", 2, {10, 13}},
    {"a constant takes several subscripts", "[[[1, 2], [3, 4]][1, 0], width > 3]", 2, {3, 1}},
    {"clamp", "clamp(x, -1, 2)", 4, {1, 2, -1, 2}},
    {"an activation's option is an argument", "leaky_relu(x[2:], 0.5)", 2, {-1, 3}},
    {"or a choice, by name too",
     "[gelu(x[0]), gelu(x[0], tanh), gelu(x[2], approximate=tanh)]",
     3,
     {0.8413447, 0.8411920, -0.0454023}},
    {"selu and mish", "concat(selu(x[2:]), mish(x[2]))", 3, {-1.5201665, 3.152103, -0.2525015}},
    {"rms_norm", "normed(x)[:2]^2", 2, {4 / 23.0, 36 / 23.0}},
    {"one_hot knows a field's classes", "one_hot(y)", 4, {0, 0, 0, 1}},
    {"the first of tied scores wins", "[accuracy(x, y), accuracy(x, y - 2)]", 2, {0, 1}},
    {"top_k breaks ties in the same way", "[top_k(x, y, 1), top_k(x, y, 2)]", 2, {0, 1}},
    {"a NaN score is never right",
     "[accuracy(sqrt(x), y - 2), top_k(sqrt(x), y - 1, 3)]",
     2,
     {0, 0}},
    {"one score is the logit of class 1",
     "[accuracy(x[:1], 1), accuracy(sigmoid(x[2:3]), 0)]",
     2,
     {1, 1}},
    {"large logits stay finite",
     "[cross_entropy(1000 * x, y), bce(1000 * x[2], 1)]",
     2,
     {M_LN2, 2000}},
    {"a softmax that underflows is seen through",
     "cross_entropy(softmax(1000 * x), y - 1)",
     1,
     {5000 + M_LN2}},
    {"so is a sigmoid that has been sliced", "bce(sigmoid(1000 * x)[2], 1)", 1, {2000}},
    {"so is a part of one",
     "cross_entropy(softmax([x * 0, x])[0, :], 0) - cross_entropy(x * 0, 0)",
     1,
     {0}},
    {"bce takes a softmax as probabilities", "bce(softmax(x[:2] * 0)[1], 1)", 1, {M_LN2}},
    {"one-hot targets",
     "[accuracy(x - [0, 1, 0, 0], one_hot(y)), top_k(x, one_hot(y), 1), "
     "cross_entropy(1000 * x, one_hot(y))]",
     3,
     {1, 0, M_LN2}},
    {"each of several labels is right or wrong", "accuracy(sigmoid(x), [1, 0, 0, 1])", 1, {0.75}},
    {"a named value is one draw", "noise - noise", 2, {0, 0}},
    {"each written draw is its own", "min(abs(randn(2) - randn(2)) * 1e9, 1)", 2, {1, 1}},
};

TEST(expressions_have_their_values)
{
    static const Field fields[] = {REAL_FIELD("x", 4), LABEL_FIELD("y", 4)};
    static const float x[] = {1, 3, -2, 3};
    static const uint8_t y[] = {3};
    static const Column columns[] = {{x, .row_bytes = sizeof x}, {y, .row_bytes = sizeof y}};
    for (int i = 0; i < COUNT_OF(values); i++) {
        test_context("%s", values[i].why);
        const char *yaml = arena_format(
            arena,
            "{vars: {width: 4}, networks: {normed: [rms_norm]}, "
            "model: [{type: dense, units: 4}], loss: "
            "cross_entropy, outputs: {noise: randn(2), square: 'reshape(x, 2, 2)', value: '%s'}}",
            values[i].expression);
        Program program = test_program(arena, yaml, FIELDS_OF(fields), 1);
        Trial trial = program_trial(arena, &program, program.eval);
        trial.set.columns = columns;
        CHECK_INT(shape_count(test_prediction(&program, "value").shape), values[i].count);
        const double *found = trial_output(arena, trial, &program, "value");
        for (int k = 0; k < values[i].count; k++)
            CHECK_CLOSE(found[k], values[i].wanted[k], 1e-6);
    }
}
