#include "train/generator.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/utf8.h"

#include <string.h>

static const double SECONDS_AT_ONCE = 0.05;

static bool encode_prompt(Arena *arena, const Field *field, const char *prompt, TokenIds *ids,
                          Error *error)
{
    Bytes text = {(const uint8_t *)prompt, strlen(prompt)};
    if (field->tokens == TOKENS_CHARACTERS && utf8_valid_length(prompt, text.size) == text.size)
        text = tokens_tidy(arena, field->tokens, arena_string(arena, prompt));
    /* Llama expects a token of its own before a text. */
    if (field->tokenizer)
        tokenizer_encode_input(field->tokenizer, "", 0, GENERATION_MAX_TOKENS, arena, ids);
    if (!tokens_encode(arena, field, "the prompt", text, ids, error))
        return false;
    if (ids->count)
        return ids->count <= GENERATION_MAX_TOKENS ||
               error_set(error, STATUS_INPUT, "the prompt has %d tokens, and the limit is %d",
                         ids->count, GENERATION_MAX_TOKENS);
    Bytes newline = {(const uint8_t *)"\n", 1};
    if (tokens_end(field) >= 0 || !tokens_encode(arena, field, "", newline, ids, &(Error){0}) ||
        !ids->count) {
        ids->count = 0;
        VEC_PUSH(arena, *ids, (int32_t)max64(tokens_end(field), 0));
    }
    return true;
}

bool generator_build(Arena *arena, const Program *program, const char *prompt,
                     GenerationRequest request, Generation *generation, Error *error)
{
    const Field *field = generation_field(program, error);
    return field && encode_prompt(arena, field, prompt ? prompt : "", &request.prompt, error) &&
           generation_build(program, request, generation, error);
}

int generator_routines(const Generation *generation, Routine *routines)
{
    int count = 0;
    if (generation->stepper)
        routines[count++] = (Routine){generation->stepper, .batch_size = 1};
    if (generation->slider)
        routines[count++] = (Routine){generation->slider, .batch_size = 1};
    if (generation->prefill)
        routines[count++] = (Routine){generation->prefill, .batch_size = 1};
    return count;
}

static bool fail_not_finite(Error *error)
{
    return error_set(error, STATUS_DIVERGED,
                     "the model's scores for the next token are not finite");
}

static int routine_of(const Generator *generator, const Graph *graph)
{
    Routine routines[GENERATOR_ROUTINES] = {0};
    int index = generator_routines(generator->generation, routines) - 1;
    while (index > 0 && routines[index].graph != graph)
        index--;
    return generator->first_routine + index;
}

/* Runs one of the generation's graphs for the batches up to `end`. */
static bool run_until(Generator *generator, const Graph *graph, int64_t end, float *const *outputs,
                      Error *error)
{
    const Generation *generation = generator->generation;
    uint32_t all = (uint32_t)(generation->prompt + generation->tokens);
    Run run = {
        .routine = routine_of(generator, graph),
        .cursor = {generator->seed, all, 1, all, .accumulate = 1, .lr_scale = 1},
        .first = (uint64_t)generator->batches,
        .count = end - generator->batches,
        .outputs = outputs,
        .diverged = -1,
    };
    generator->batches = end;
    return (!run.count || generator->backend->ops->run(generator->backend, &run, error)) &&
           (run.diverged < 0 || fail_not_finite(error));
}

static bool give_tokens(Generator *generator, const float *recent, Text *text, Error *error)
{
    const Generation *generation = generator->generation;
    for (int64_t place = generation->prompt + generator->picked; place <= generator->batches;
         place++) {
        int32_t token = (int32_t)recent[place % generation->recent];
        if (token >= generation->field->classes.count)
            return fail_not_finite(error);
        generator->ended = tokens_is_end(generation->field, token);
        if (generator->ended)
            break;
        tokens_decode(generation->field, token, text);
        generator->ended = ++generator->picked == generation->tokens;
    }
    return true;
}

/* Only the last batch gives its output, since a GPU stops to hand one over. */
bool generator_next(Generator *generator, Text *text, Error *error)
{
    const Generation *generation = generator->generation;
    int64_t first_pick = generation->prompt - 1;
    if (generation->prefill && generator->batches == 0 &&
        !run_until(generator, generation->prefill, 1, NULL, error))
        return false;
    if (generation->prefill || !generation->stepper)
        generator->batches = max64(generator->batches, first_pick);
    generator->pace = max64(generator->pace, 1);
    bool steps = generator->batches < generation->stepped;
    const Graph *graph = steps ? generation->stepper : generation->slider;
    int64_t last = steps ? generation->stepped : first_pick + generation->tokens;
    int64_t end = min64(first_pick + generator->picked + generator->pace, last);

    Arena arena = {0};
    float *recent = ARENA_ARRAY(&arena, float, generation->recent);
    double began = clock_seconds();
    bool ok = run_until(generator, graph, end - 1, NULL, error) &&
              run_until(generator, graph, end, &recent, error) &&
              give_tokens(generator, recent, text, error);
    bool is_quick = clock_seconds() - began < SECONDS_AT_ONCE / 2;
    generator->pace = min64(is_quick ? 2 * generator->pace : generator->pace, generation->recent);
    if (generator->batches == generation->stepped)
        generator->pace = 1; /* The other graph is slower. */
    arena_free(&arena);
    return ok;
}
