/* Which arrays of two axes are images. */
#include "support/programs.h"

#include <string.h>

static bool is_image(Arena *arena, const char *yaml, const char *field)
{
    Config config;
    Spec spec;
    Error error;
    CHECK_OK(config_parse(&config, arena, "test.yaml", yaml, (Overrides){0}, &error), error);
    CHECK_OK(spec_read(&config, &spec, &error), error);
    bool found = false;
    VEC_EACH (name, spec.images)
        found |= strcmp(*name, field) == 0;
    return found;
}

TEST(a_field_is_an_image_if_the_model_convolves_it)
{
    static const struct {
        const char *yaml;
        bool image;
    } cases[] = {
        {"model: [conv]", true},
        {"model: [batch_norm, dropout, max_pool]", true},
        {"model: [{type: residual, layers: [relu]}, {type: sequence, layers: [conv]}]", true},
        {"model: [{type: relu, name: a}, flatten, {type: upsample, from: a}]", true},
        {"model: [{type: concat, from: [z, x]}, conv]", true},
        {"model: [{type: expr, value: 2 * log(input)}, conv]", true},
        {"{networks: {f: [conv]}, outputs: {noisy: x + randn(x)}, loss: f(noisy)}", true},
        {"{networks: {f: [conv]}, model: [relu], loss: f(output)}", true},
        {"{data: {augment: [flip]}, model: [flatten]}", true},
        {"{data: {augment: [noise, {type: flip, field: z}]}, model: [flatten]}", false},
        {"model: [flatten, dense]", false},
        {"model: [dense, layer_norm, global_avg_pool]", false},
        {"model: [reshape, conv]", false},
        {"model: [{type: sequence, layers: [flatten, reshape]}, conv]", false},
        {"model: [relu, {type: conv, from: z}]", false},
        {"{networks: {f: [flatten], g: [reshape, conv]}, loss: 'mse(g(f(x)), x)'}", false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].yaml);
        CHECK_INT(is_image(arena, cases[i].yaml, "x"), cases[i].image);
    }
}
