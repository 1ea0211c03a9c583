#include "base/text.h"
#include "support/programs.h"

static const Field fields[] = {REAL_FIELD("x", 6, 6, 2), LABEL_FIELD("y", 3)};

#define HEAD "model: [flatten, {type: dense, units: classes, name: head}]\n"
#define LOSS "\nloss: cross_entropy"
#define STEPS "model: [{type: reshape, shape: [8, -1]}, "
#define FLOW "networks: {flow: [act_norm, {type: dense, units: 2}]}\n"

static const struct {
    const char *yaml, *where, *message;
} cases[] = {
    /* Layers */
    {"model: [{type: conv, filters: 2, kernal: 3}]" LOSS, "1:34", "did you mean 'kernel'?"},
    {"model: [{type: conv, filters: 2, kernel: 7}]" LOSS, "1:9",
     "7x7 does not fit an input of the shape [6, 6, 2]"},
    {"model: [flatten, max_pool]" LOSS, "1:18", "max_pool needs [height, width, channels]"},
    {"model: [{type: conv, filters: 3, kernel: 1, groups: 2}]" LOSS, "1:9", "2 groups must divide"},
    {"model: [{type: max_pool, padding: 2}]" LOSS, "1:9", "more than half"},
    {"model: [{type: conv_transpose, filters: 1, kernel: 1, padding: 9}]" LOSS, "1:9", "padding"},
    {STEPS "{type: conv, filters: 2, kernel: 3}]" LOSS, "1:42", "for a sequence use conv1d"},
    {STEPS "{type: conv1d, filters: 2, kernel: 9}]" LOSS, "1:42", "window of 9 steps does not fit"},
    {STEPS "{type: gru, units: 2, dropout: 0.5}]" LOSS, "1:42", "between stacked layers"},
    {"model: [{type: lstm, units: 2}]" LOSS, "1:9", "lstm needs [steps, channels]"},
    {"model: [{type: reshape, shape: [5, -1]}]" LOSS, "1:9", "cannot reshape [6, 6, 2]"},
    {"model: [{type: reshape, shape: [-1, -1]}]" LOSS, "1:9", "must be positive"},
    {"model: [{type: dense, units: 2, from: y}]" LOSS, "1:9", "use one_hot, embedding"},
    {"model: [{type: embedding, size: 2}]" LOSS, "1:9", "not a field with classes"},
    {"model: [{type: residual, layers: [max_pool]}]" LOSS, "1:9", "give it a 'shortcut'"},
    {"model: [{type: conditional_hint, split: 2}]" LOSS, "1:9", "no channels for the condition"},
    {"model: [{type: dense, units: 1}, coupling]" LOSS, "1:34", "at least two channels"},
    {"model: [flatten, {type: dense, units: 2e9}]" LOSS, "1:18", "the limit is 2^30"},
    {"model: []" LOSS, "1:8", "has no layers"},
    {"loss: mse", "1:1", "no 'model'"},

    /* Names */
    {"model: [{type: relu, from: xx}]" LOSS, "1:28", "unknown name 'xx'"},
    {"model: [{type: relu, from: b}, {type: relu, name: b}]" LOSS, "1:28", "cycle"},
    {"model: [{type: relu, name: a}, {type: relu, name: a}]" LOSS, "1:51", "'a' is taken"},
    {"model: [{type: relu, name: a.b}]" LOSS, "1:28", "cannot be a name"},
    {"model: [concat]" LOSS, "1:9", "two or more inputs"},
    {"model: [{type: relu, from: [x, x]}]" LOSS, "1:28", "takes one input"},
    {"model: [{type: expr, value: output}]" LOSS, "1:29", "cycle model -> output"},
    {HEAD "outputs: {a: b, b: 2 * a}\nloss: a", "2:24", "cycle a -> b -> a"},
    {"networks: {f: [{type: expr, value: g(x)}], g: [{type: expr, value: f(x)}]}\nloss: f(x)",
     "1:68", "cycle f -> g -> f"},
    {HEAD "outputs: {x: head}" LOSS, "2:11", "already names a field"},
    {"networks: {model: [relu]}" LOSS, "1:12", "already has a meaning"},
    {HEAD "networks: {head: [relu]}" LOSS, "1:54", "rename this layer"},

    /* An option that would do nothing */
    {HEAD "optimizer: {schedule: {min_lr: 1e-5}}" LOSS, "2:32", "a constant rate never falls"},

    /* Expressions */
    {HEAD "loss: sum(haed)", "2:11", "did you mean 'head'?"},
    {HEAD "loss: cross_entropi", "2:7", "did you mean 'cross_entropy'?"},
    {HEAD "loss: 1 + summ(head)", "2:11", "did you mean 'sum'?"},
    {HEAD "loss: head", "2:7", "one number a sample, but this has the shape [3]"},
    {HEAD "loss: mse", "2:7", "for class labels use cross_entropy"},
    {HEAD "loss: mse(head)", "2:7", "write mse(prediction, target)"},
    {HEAD "loss: sum(head + x)", "2:16", "[3]"},
    {HEAD "loss: head[3]", "2:11", "goes past the 3 channels"},
    {HEAD "loss: sum(x[0, 1])", "2:12", "a subscript for each axis of the shape [6, 6, 2]"},
    {HEAD "loss: sum(x[6, ...])", "2:12", "past the 6 elements of axis 0"},
    {HEAD "loss: sum(x[::-1])", "2:12", "must be 1 or more"},
    {HEAD "loss: sum(head, axis=1)", "2:7", "[3] has no axis 1"},
    {HEAD "loss: sum(head, dim=0)", "2:17", "no argument named 'dim'"},
    {HEAD "loss: max(head, 0, axis=0)", "2:7", "takes one value"},
    {HEAD "loss: sum(permute(x, 0, 0, 1))", "2:11", "each of the 3 axes"},
    {HEAD "loss: sum(transpose(head))", "2:11", "has no axis -2"},
    {HEAD "loss: sum(matmul(x, x))", "2:11", "cannot multiply [6, 6, 2] by [6, 6, 2]"},
    {HEAD "loss: sum(leaky_relu(head, slop=1))", "2:28", "it has 'slope'"},
    {HEAD "loss: sum(head) + log(0)", "2:19", "not a finite number"},
    {HEAD "loss: cross_entropy(head, y, 2)", "2:30", "from 0 to 1"},
    {HEAD "loss: sum(leaky_relu(head, 1e40))", "2:28", "'slope' must be at least -1e+30"},
    {HEAD "loss: sum(head[:2] * one_hot(y, 2))", "2:22", "2 classes, but its labels have 3"},
    {"model: [{type: dense, units: 3}]" LOSS, "2:7", "end the model with flatten"},
    {"model: [flatten, {type: dense, units: 2}]" LOSS, "2:7", "the labels have 3 classes"},
    {FLOW "loss: sum(flow(x, x))", "2:11", "has 1 input, but is given 2"},
    {FLOW "loss: sum(flow(x)) + sum(flow(x[:1]))", "1:19", "share its weights"},
    {FLOW "loss: sum(inverse(flow, x))", "2:11",
     "'flow' has no inverse: flow.dense1, on line 1, is a dense"},
    {FLOW "loss: sum(inverse(flo, x))", "2:19", "did you mean 'flow'?"},
    {FLOW "loss: logdet(flow(x))", "2:7", "flow.dense1 is a dense layer"},
    {FLOW "loss: logdet(x)", "2:7", "an invertible network"},
    {FLOW "loss: mse", "2:7", "the config has no 'model'"},

    /* Training */
    {HEAD, "1:1", "no 'loss'"},
    {HEAD "loss: {step: cross_entropy}", "2:8", "already has a value called 'step'"},
    {HEAD "loss: accuracy", "2:7", "no gradient"},
    {HEAD "freeze: ['*']" LOSS, "3:7", "is not frozen"},
    {HEAD "freeze: [haed]" LOSS, "2:9", "'haed' matches no tensor"},
    {HEAD "monitor: accuracy" LOSS, "2:10", "cannot monitor 'accuracy'"},
    {HEAD "optimizer: {groups: [{match: tail}]}" LOSS, "2:30", "'tail' matches no tensor"},
    {HEAD "optimizer: {groups: [{match: head}]}" LOSS, "2:22", "this group sets nothing"},
    {HEAD "optimizer: {type: sgd, nesterov: true}" LOSS, "2:34", "needs a momentum"},
    {HEAD "optimizer: {schedule: cosine}\ntrain: {time_limit: 1s}" LOSS, "2:23",
     "must know when the run ends"},
    {HEAD "train: {batch_size: 11, drop_last: true}" LOSS, "2:36", "leaves no batch"},
    {HEAD "phases: [{name: a, update: [modle], loss: cross_entropy}]", "2:28",
     "'modle' matches no tensor"},
    {HEAD "phases: [{name: a, update: [model], loss: cross_entropy}]" LOSS, "3:1",
     "'phases' replaces 'loss'"},
    {HEAD "data: {augment: [{type: noise, std: 1, field: y}]}" LOSS, "2:47", "holds class labels"},
    {HEAD "data: {augment: [{type: mixup, field: y}]}" LOSS, "2:18", "remove 'field'"},
    {HEAD "data: {augment: [mixup, mixup]}" LOSS, "2:25", "listed twice"},
    {HEAD "device: gpu" LOSS, "2:9", "use auto, cpu, cuda or cuda:N"},
    {HEAD "name: ../up" LOSS, "2:7", "becomes a folder's"},
};

static const char *refusal(Arena *arena, const char *yaml)
{
    Program program;
    Error error;
    CHECK(!try_program(arena, yaml, FIELDS_OF(fields), 10, &program, &error));
    CHECK_INT(error.status, STATUS_INPUT);
    return arena_string(arena, error.message);
}

TEST(mistakes_are_refused_with_their_position_and_cause)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].yaml);
        const char *message = refusal(arena, cases[i].yaml);
        CHECK_CONTAINS(message, cases[i].message);
        CHECK_CONTAINS(message, arena_format(arena, "test.yaml:%s: ", cases[i].where));
    }
}

/* n0 is a relu, and each later network calls the one before it `calls` times. */
static const char *chain_of_networks(Arena *arena, int count, int calls)
{
    Text yaml = {.arena = arena};
    text_printf(&yaml, "loss: sum(n%d(x))\nnetworks:\n  n0: [relu]\n", count);
    for (int i = 1; i <= count; i++)
        text_printf(&yaml, "  n%d: [{type: expr, value: n%d(input), repeat: %d}]\n", i, i - 1,
                    calls);
    return text_string(&yaml);
}

TEST(limits_are_named)
{
    CHECK_CONTAINS(refusal(arena, chain_of_networks(arena, 2000, 1)), "more than 128 deep");
    CHECK_CONTAINS(refusal(arena, chain_of_networks(arena, 2, 100000)), "more than 100000 layers");
}
