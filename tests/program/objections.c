/* Configs that mean something, but nothing that anybody would train. */
#include "support/programs.h"

static const Field fields[] = {REAL_FIELD("x", 4), REAL_FIELD("y", 1),
                               REAL_FIELD("image", 4, 4, 1)};

#define ONE "{type: dense, units: 1}"

TEST(pointless_models_are_objected_to)
{
    static const struct {
        const char *yaml, *objection;
    } cases[] = {
        {"{model: [" ONE ", softmax], loss: bce}", "use sigmoid"},
        {"{model: [" ONE "], loss: 'mse(log_softmax(output), y)'}", "always gives 0"},
        {"{model: [" ONE ", layer_norm], loss: mse}", "size is lost"},
        {"{model: [{type: group_norm, groups: 4}, " ONE "], loss: mse}", "use fewer groups"},
        {"{model: [batch_norm, " ONE "], loss: mse, train: {batch_size: 1}}", "train.batch_size"},
        {"{model: [" ONE "], loss: sqrt(mse)}", "write rmse"},
        {"{model: [" ONE "], loss: mse, metrics: {e: '(mse(output, y) + 1e-9)^0.5'}}",
         "write rmse"},
        {"{model: [" ONE "], loss: mae, metrics: {e: 'sqrt(mean((output - y)^2))'}}", "write rmse"},
        {"{model: [" ONE ", " ONE "], loss: 'mse(dense1, y)'}", "no loss trains dense2.bias"},
        {"{model: [{type: transformer, heads: 1, activation: relu, from: image}], loss: "
         "sum(output^2)}",
         "hidden_activation"},

        {"{model: [" ONE ", " ONE "], loss: 'mse(dense1, y)', outputs: {a: dense1}}", NULL},
        {"{model: [" ONE ", " ONE "], loss: 'mse(dense1, y)', freeze: [dense2]}", NULL},
        {"{model: [batch_norm, " ONE "], loss: mse, train: {batch_size: 2}}", NULL},
        {"{model: [batch_norm, " ONE "], loss: mse, train: {batch_size: 1}, freeze: [batch_norm1]}",
         NULL},
        {"{model: [{type: batch_norm, from: image}], loss: sum(output), train: {batch_size: 1}}",
         NULL},
        {"{model: [{type: dense, units: 4}], loss: 'sqrt(mse(output, x))'}", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].yaml);
        const Error *objection = test_program(arena, cases[i].yaml, FIELDS_OF(fields), 8).objection;
        CHECK_INT(objection != NULL, cases[i].objection != NULL);
        if (objection)
            CHECK_CONTAINS(objection->message, cases[i].objection);
    }
}

TEST(a_loss_must_suit_what_its_target_holds)
{
    static const Field targets[] = {
        REAL_FIELD("x", 4),
        LABEL_FIELD("y", 2),
        LABEL_FIELD("grade", 5),
    };
    static const struct {
        const char *loss, *objection;
    } cases[] = {
        {"mse", "use bce, or end with a sigmoid"},
        {"huber", "use bce, or end with a sigmoid"},
        {"mse(sigmoid(output), y)", NULL},
        {"mse(output, grade)", NULL},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].loss);
        const char *yaml = arena_format(arena, "{model: [" ONE "], loss: '%s'}", cases[i].loss);
        const Error *objection = test_program(arena, yaml, FIELDS_OF(targets), 8).objection;
        CHECK_INT(objection != NULL, cases[i].objection != NULL);
        if (objection)
            CHECK_CONTAINS(objection->message, cases[i].objection);
    }
}

TEST(each_rank_needs_two_rows_for_its_statistics)
{
    const char *yaml = "{model: [batch_norm, " ONE "], loss: mse, train: {batch_size: 3}}";
    CHECK(!test_program(arena, yaml, FIELDS_OF(fields), 8).objection);
    CHECK(test_program_for_ranks(arena, yaml, FIELDS_OF(fields), 8).objection);
}

TEST(a_lone_row_takes_the_running_statistics_and_leaves_them)
{
    Program program = test_program(
        arena,
        "{model: [{type: batch_norm, eps: 1e-9}], loss: 'output[0]', train: {batch_size: 4}}",
        FIELDS_OF(fields), 5);
    Trial trial = program_trial(arena, &program, program.train);
    trial.first = trial.count = 1;
    *trial_tensor(&trial, "batch_norm1.running_mean") = 3;
    *trial_tensor(&trial, "batch_norm1.running_var") = 4;
    double x = ((const float *)trial.set.columns[0].rows)[4 * 4];
    Oracle oracle = trial_advance(arena, &trial);
    CHECK_CLOSE(*oracle.values[program.train->meters.items[0].value], (x - 3) / 2, 1e-6);
    CHECK(*trial_tensor(&trial, "batch_norm1.running_mean") == 3);
    CHECK(*trial_tensor(&trial, "batch_norm1.running_var") == 4);
}
