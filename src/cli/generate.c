#include "base/utf8.h"
#include "cli/load.h"
#include "train/generator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CHARACTER = 4 };

static bool read_request(const Arguments *arguments, GenerationRequest *request, Error *error)
{
    *request = (GenerationRequest){"generate", .tokens = GENERATION_USUAL_TOKENS, .temperature = 1};
    if ((arguments_has(arguments, "--tokens") &&
         !arguments_count(arguments, "--tokens", GENERATION_MAX_TOKENS, &request->tokens, error)) ||
        (arguments_has(arguments, "--top-k") &&
         !arguments_count(arguments, "--top-k", INT32_MAX, &request->top_k, error)))
        return false;
    const char *text = arguments_value(arguments, "--temperature");
    if (!text)
        return true;
    char *end = NULL;
    request->temperature = strtod(text, &end);
    return (end != text && !*end && request->temperature >= 0 && request->temperature <= 1000) ||
           error_set(error, STATUS_INPUT, "--temperature takes a number from 0 to 1000, not '%s'",
                     text);
}

static bool open_backend(Invocation *invocation, const LoadedModel *model, Generator *generator,
                         Error *error)
{
    Arena *arena = invocation->arena;
    const Generation *generation = generator->generation;
    Routine *routines = ARENA_ARRAY(arena, Routine, GENERATOR_ROUTINES);
    Job *job = ARENA_NEW(arena, Job);
    *job =
        (Job){model->experiment->program.state, routines, generator_routines(generation, routines),
              ARENA_NEW(arena, SampleSet), .set_count = 1};
    if (!weights_check_loaded(&model->weights, routines[0].graph, error) ||
        !device_finish(&invocation->device, display_sink(&invocation->display), &generator->backend,
                       error))
        return false;
    Backend *backend = generator->backend;
    return backend->ops->load(backend, job, error) &&
           backend->ops->write_state(backend, model->weights.values, error);
}

/* Shows the text from `shown` on, but for a character whose last bytes may be still to come.
 * Only a model of bytes may write what is not UTF-8. */
static size_t show(const Field *field, const Text *text, size_t shown, bool is_complete)
{
    size_t end = text->length;
    for (size_t back = 1; !is_complete && back < LONGEST_CHARACTER && back <= end - shown; back++) {
        const char *at = text_string(text) + end - back;
        if ((uint8_t)*at >= 0xC0 && utf8_valid_length(at, back) == 0) {
            end -= back;
            break;
        }
    }
    Bytes part = {(const uint8_t *)text_string(text) + shown, end - shown};
    if (field->tokenizer) {
        const char *repaired = utf8_repair_bytes(text->arena, text_string(text) + shown, part.size);
        part = (Bytes){(const uint8_t *)repaired, strlen(repaired)};
    }
    terminal_put_text(part);
    return end;
}

static void print_json(Arena *arena, const char *prompt, const Text *text, int64_t tokens)
{
    Text line = {.arena = arena};
    JsonWriter json = {.text = &line};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", "generate");
    json_put_string(&json, "prompt", utf8_repair(arena, prompt));
    json_put_string(&json, "text", utf8_repair_bytes(arena, text_string(text), text->length));
    json_put_integer(&json, "tokens", tokens);
    json_end_object(&json);
    terminal_print_json(text_string(&line));
}

/* Once stdout has failed, main reports that. */
static bool write_text(Invocation *invocation, const char *prompt, Generator *generator,
                       Error *error)
{
    Text text = {.arena = invocation->arena};
    text_puts(&text, prompt);
    const Field *field = generator->generation->field;
    size_t shown = 0;
    bool ok = true;
    while (ok && !generator->ended && !ferror(stdout)) {
        if (!invocation->json)
            shown = show(field, &text, shown, false);
        ok = generator_next(generator, &text, error);
    }
    if (invocation->json) {
        if (ok)
            print_json(invocation->arena, prompt, &text, generator->picked);
        return ok;
    }
    text_puts(&text, "\n");
    show(field, &text, shown, true);
    return ok;
}

static bool run(Invocation *invocation, Error *error)
{
    const char *prompt = arguments_value(&invocation->arguments, "--prompt");
    prompt = prompt ? prompt : "";
    GenerationRequest request;
    LoadedModel model;
    if (!read_request(&invocation->arguments, &request, error) ||
        !load_model(invocation, &model, error))
        return false;
    Experiment *experiment = model.experiment;
    device_start(&invocation->device, &experiment->spec);
    Generation generation;
    Generator generator = {&generation, .seed = (uint64_t)experiment->spec.seed};
    return experiment_build(experiment, error) &&
           generator_build(invocation->arena, &experiment->program, prompt, request, &generation,
                           error) &&
           load_model_weights(invocation, &model, error) &&
           open_backend(invocation, &model, &generator, error) &&
           write_text(invocation, prompt, &generator, error);
}

static const Flag flags[] = {
    {.name = "--prompt",
     .value = "TEXT",
     .may_be_empty = true,
     .help = "The text to continue (none)."},
    {.name = "--tokens", .value = "N", .help = "How many tokens to add (200)."},
    {.name = "--temperature",
     .value = "T",
     .help = "Divides the scores; 0 takes the likeliest (1)."},
    {.name = "--top-k", .value = "K", .help = "Draw only from the K likeliest tokens (all)."},
    QUIET_FLAG,
    {0},
};

const Command generate_command = {
    .name = "generate",
    .usage = "CHECKPOINT|CONFIG [KEY=VALUE ...] [--prompt TEXT] [--tokens N] [--temperature T] "
             "[--top-k K] [--quiet]",
    .summary = "Continue a text with a language model.",
    .details = "Prints the prompt, and then its continuation as it comes. seed=N gives another.\n"
               "A config needs `weights`, such as a published model's.\n",
    .syntax = {.flags = flags,
               .operand = "a checkpoint or a config",
               .most_operands = 1,
               .takes_overrides = true,
               .stray = "--prompt gives the text to continue"},
    .run = run,
};
