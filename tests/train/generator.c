/* Generation against the model's ordinary forward pass. */
#include "train/generator.h"
#include "support/programs.h"

#include <math.h>
#include <string.h>

enum { LETTERS = 5, WINDOW = 8 };

static Program language_model(Arena *arena, const char *layers)
{
    static const char *const letters[] = {"a", "b", "c", "d", "e"};
    static const Field fields[] = {
        {"x",
         1,
         {WINDOW},
         true,
         .classes = {LETTERS, false, letters},
         .tokens = TOKENS_CHARACTERS,
         .scale = 1},
        {"y",
         1,
         {WINDOW},
         true,
         .classes = {LETTERS, false, letters},
         .is_next_token = true,
         .scale = 1},
    };
    test_context("%s", layers);
    const char *loss = strstr(layers, "flatten") ? "cross_entropy(output, y[-1])" : "cross_entropy";
    const char *yaml = arena_format(arena, "model: [%s]\nloss: %s\n", layers, loss);
    return test_program(arena, yaml, FIELDS_OF(fields), 2);
}

static Generation build(Arena *arena, const Program *program, const char *prompt,
                        GenerationRequest request)
{
    Generation generation;
    Error error;
    request.name = "test";
    CHECK_OK(generator_build(arena, program, prompt, request, &generation, &error), error);
    return generation;
}

/* It writes the text twice on one back end, since nothing may be left of the first time. */
static const char *write_text(Arena *arena, const Program *program, const Generation *generation,
                              TestDevice device)
{
    Backend *backend = test_backend(device);
    Routine routines[GENERATOR_ROUTINES];
    Job job = {program->state, routines, generator_routines(generation, routines), &(SampleSet){0},
               .set_count = 1};
    Error error;
    CHECK_OK(backend->ops->load(backend, &job, &error), error);
    CHECK_OK(backend->ops->write_state(backend, program_trial(arena, program, program->eval).state,
                                       &error),
             error);
    Text texts[] = {{.arena = arena}, {.arena = arena}};
    for (int i = 0; i < COUNT_OF(texts); i++)
        for (Generator generator = {generation, backend, .seed = 3}; !generator.ended;)
            CHECK_OK(generator_next(&generator, &texts[i], &error), error);
    backend->ops->close(backend);
    CHECK_INT(texts[0].length, generation->tokens);
    CHECK_STRING(text_string(&texts[1]), text_string(&texts[0]));
    return text_string(&texts[0]);
}

/* The likeliest letter after the first `count` of the text, by the oracle on the last window. */
static char likeliest_after(Arena *arena, const Program *program, const char *text, int count)
{
    int seen = (int)min64(count, WINDOW);
    uint8_t x[2][WINDOW] = {0};
    for (int i = 0; i < seen; i++)
        x[0][i] = (uint8_t)(text[count - seen + i] - 'a');
    Trial trial = program_trial(arena, program, program->eval);
    trial.set.columns = &(Column){x, .row_bytes = WINDOW};
    trial.set.column_count = 1;
    const double *scores = trial_output(arena, trial, program, "output");
    scores += (seen - 1) * test_prediction(program, "output").shape.dim[1]; /* 0 for a vector */
    int best = 0;
    for (int i = 1; i < LETTERS; i++)
        best = scores[i] > scores[best] ? i : best;
    return (char)('a' + best);
}

#define EMBED "{type: embedding, size: 8, name: e}, "
#define GPT                                                                                        \
    EMBED "{type: positions, std: 1}, {type: transformer, heads: 2, causal: true, std: 0.5}, "     \
          "{type: transformer, heads: 4, key_heads: 2, causal: true, rotary: 10, std: 0.5}, "      \
          "{type: dense, units: 7}"
#define RECURRENT                                                                                  \
    "{type: expr, value: 'one_hot(x)'}, {type: conv1d, filters: 8, kernel: 3, padding: causal}, "  \
    "{type: lstm, units: 8}, {type: positions, kind: sinusoidal}, "                                \
    "{type: dense, units: 5, std: 2, activation: softmax}"
#define STACKED                                                                                    \
    EMBED "{type: max_pool1d, size: 3, stride: 1, padding: causal}, "                              \
          "{type: conv1d, filters: 8, kernel: 2, dilation: 3, padding: causal}, "                  \
          "{type: gru, units: 6, layers: 2}, {type: positions, kind: sinusoidal}, "                \
          "{type: avg_pool1d, stride: 1, padding: causal}, {type: dense, units: 5, std: 4}"

static void check_greedy(Arena *arena, const char *layers, const char *prompt, int64_t stepped,
                         TestDevice device)
{
    Program program = language_model(arena, layers);
    Generation generation = build(arena, &program, prompt, (GenerationRequest){.tokens = 12});
    CHECK_INT(generation.stepped, stepped);
    const char *text =
        arena_format(arena, "%s%s", prompt, write_text(arena, &program, &generation, device));
    for (int count = (int)strlen(prompt); text[count]; count++)
        CHECK_INT(text[count], likeliest_after(arena, &program, text, count));
}

BACKEND_TEST(greedy_text_follows_the_full_forward_pass)
{
    check_greedy(arena, GPT, "bad", WINDOW, device);
    check_greedy(arena, RECURRENT, "e", WINDOW, device);
    if (device.gpu)
        return;
    check_greedy(arena, STACKED, "cd", WINDOW, device);
    check_greedy(arena,
                 EMBED
                 "{type: reshape, shape: [-1, 2, 4]}, softmax, {type: reshape, shape: [-1, 8]}, "
                 "{type: dense, units: 5, std: 4}",
                 "a", 12, device);
}

TEST(the_whole_window_serves_where_nothing_can_be_carried)
{
    check_greedy(arena, GPT, "abcdeedcbab", 0, (TestDevice){0});
    check_greedy(
        arena,
        EMBED
        "{type: parameter, std: 2, name: p}, {type: add, from: [e, p]}, {type: dense, units: 5}",
        "cab", 0, (TestDevice){0});
    check_greedy(arena, EMBED "flatten, {type: dense, units: 5}", "abcdeedc", 0, (TestDevice){0});
}

/* Greedy text soon repeats itself. With noise, every step has new tokens to carry. */
TEST(carried_state_draws_what_the_whole_window_does)
{
    static const char *const models[] = {GPT, RECURRENT, STACKED};
    for (int i = 0; i < COUNT_OF(models); i++) {
        Program program = language_model(arena, models[i]);
        GenerationRequest request = {.tokens = 20, .temperature = 3};
        Generation generation = build(arena, &program, "d", request);
        const char *carried = write_text(arena, &program, &generation, (TestDevice){0});
        generation.stepper = NULL;
        generation.stepped = 0;
        CHECK_STRING(write_text(arena, &program, &generation, (TestDevice){0}), carried);
    }
}

BACKEND_TEST(a_prefill_leaves_what_the_steps_would)
{
    Program program = language_model(arena, GPT);
    GenerationRequest request = {.tokens = 2, .temperature = 0.3};
    Generation generation = build(arena, &program, "dbeacab", request);
    CHECK(generation.prefill);
    const char *prefilled = write_text(arena, &program, &generation, device);
    generation.prefill = NULL;
    CHECK_STRING(write_text(arena, &program, &generation, device), prefilled);

    program = language_model(arena, GPT ", {type: gru, units: 5}");
    CHECK(!build(arena, &program, "dbeacab", request).prefill);
}

TEST(a_recurrent_model_is_not_bound_by_its_window)
{
    Program program = language_model(arena, EMBED "{type: gru, units: 8}, {type: dense, units: 5}");
    Generation generation =
        build(arena, &program, "abcdeabcde", (GenerationRequest){.tokens = 600});
    CHECK(!generation.slider && generation.prompt == 10);
    write_text(arena, &program, &generation, (TestDevice){0});
}

BACKEND_TEST(tokens_are_drawn_by_their_chances)
{
    enum { DRAWS = 2000 };
    Program program =
        language_model(arena, EMBED "{type: dense, units: 5, init: zeros}, "
                                    "{type: expr, value: 'input + [1, 0.999, 3, -40, 2]'}");
    GenerationRequest request = {.tokens = DRAWS, .temperature = 2, .top_k = 3};
    Generation generation = build(arena, &program, "a", request);
    double counts[LETTERS] = {0};
    for (const char *at = write_text(arena, &program, &generation, device); *at; at++)
        counts[*at - 'a']++;
    double total = exp(0.5) + exp(1.5) + exp(1);
    CHECK_CLOSE(counts[0] / DRAWS, exp(0.5) / total, 0.03);
    CHECK_CLOSE(counts[2] / DRAWS, exp(1.5) / total, 0.03);
    CHECK(counts[1] == 0 && counts[3] == 0);
}
