#include "cli/predictor.h"

#include "cli/load.h"
#include "cli/sweep_runs.h"
#include "data/layouts/roles.h"
#include "predict/predictions.h"
#include "train/run_dir.h"
#include "train/sources.h"

#include <string.h>

typedef VEC(DataInput) Inputs;

static bool list_inputs(Invocation *invocation, Inputs *inputs, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    Arena *arena = invocation->arena;
    for (int i = 1; i < arguments->operands.count; i++)
        VEC_PUSH(arena, *inputs, (DataInput){"x", arguments->operands.items[i]});
    VEC_EACH (use, arguments->flags) {
        if (strcmp(use->flag->name, "--input") != 0)
            continue;
        size_t length = strcspn(use->value, "=");
        if (!length || !use->value[length] || !use->value[length + 1])
            return error_set(error, STATUS_INPUT, "--input takes FIELD=FILE, not '%s'", use->value);
        VEC_PUSH(arena, *inputs,
                 (DataInput){arena_substring(arena, use->value, length), use->value + length + 1});
    }
    return true;
}

/* A field that training read from a table is looked for in x's tables, which have x's columns or
 * list its images. */
static void share_tables(Arena *arena, const Experiment *experiment, const Prediction *prediction,
                         Inputs *inputs)
{
    Fields fields = experiment->program.fields;
    int x = fields_find(fields, "x");
    Inputs given = *inputs;
    for (int i = 0; x >= 0 && i < fields.count; i++) {
        const Field *field = &fields.items[i];
        bool is_column = field->column_count
                             ? field->columns->name || field->tokens
                             : field_is_image(field) &&
                                   data_spec_field(&experiment->data, field->name)->selection.count;
        bool is_wanted = prediction->reads[i] && is_column;
        VEC_EACH (input, given)
            is_wanted &= strcmp(input->field, field->name) != 0;
        VEC_EACH (input, given)
            if (is_wanted && strcmp(input->field, "x") == 0 &&
                (fields.items[x].column_count || role_is_table(input->path)))
                VEC_PUSH(arena, *inputs, (DataInput){field->name, input->path});
    }
}

static bool check_inputs(Arena *arena, const Program *program, const Prediction *prediction,
                         Inputs inputs, EventSink sink, Error *error)
{
    bool *given = ARENA_ARRAY(arena, bool, program->fields.count);
    VEC_EACH (input, inputs) {
        int field = fields_find(program->fields, input->field);
        if (field >= 0) {
            given[field] = true;
            continue;
        }
        Text names = {.arena = arena};
        for (int i = 0; i < program->fields.count; i++)
            text_printf(&names, "%s%s", i ? ", " : "", program->fields.items[i].name);
        return error_set(error, STATUS_INPUT,
                         "the model has no field '%s' for %s; --input FIELD=FILE takes one of: %s",
                         input->field, input->path, text_string(&names));
    }
    for (int i = 0; i < program->fields.count; i++) {
        const char *name = program->fields.items[i].name;
        if (prediction->reads[i] && !given[i])
            return error_set(
                error, STATUS_INPUT, "'%s' needs the field %s; add %s", prediction->name, name,
                strcmp(name, "x")
                    ? arena_format(arena, "--input %s=FILE", name)
                    : "a file of inputs: an image, a folder of them, a table or an array");
        if (given[i] && !prediction->reads[i])
            sink_note(sink, "%s does not depend on %s", prediction->name, name);
    }
    return true;
}

static bool check_destination(Arena *arena, const char *path, const LoadedModel *model,
                              Inputs inputs, const Samples *samples, Error *error)
{
    Names files = model->sources;
    VEC_EACH (input, inputs)
        VEC_PUSH(arena, files, input->path);
    for (int64_t i = 0; samples->sources && i < samples->split.count; i++)
        VEC_PUSH(arena, files, samples->sources[i]);
    return sources_check_output(path, files, &model->checkpoint, error);
}

static bool load_samples(Invocation *invocation, const Experiment *experiment, Inputs inputs,
                         Samples *samples, Error *error)
{
    *samples = (Samples){.split.count = 1};
    DataRequest request = {.trained = experiment->program.fields,
                           .threads = experiment->spec.threads,
                           .progress = display_data_progress(&invocation->display)};
    bool ok = !inputs.count || samples_load(invocation->arena, &experiment->data, &request,
                                            inputs.items, inputs.count, samples, error);
    VEC_EACH (note, samples->notes)
        sink_note(display_sink(&invocation->display), "%s", *note);
    return ok;
}

static bool prepare(Invocation *invocation, Answers *answers, Inference *inference, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    EventSink sink = display_sink(&invocation->display);
    Inputs inputs = {0};
    LoadedModel model;
    if (!arguments_count(arguments, "--count", INT32_MAX, &answers->draws, error) ||
        !list_inputs(invocation, &inputs, error) || !load_model(invocation, &model, error))
        return false;
    Experiment *experiment = model.experiment;
    device_start(&invocation->device, &experiment->spec);

    const Program *program = &experiment->program;
    Prediction *prediction = &answers->prediction;
    const char *path = arguments_value(arguments, "-o");
    Samples samples;
    if (!experiment_build(experiment, error) ||
        !program_predict(program, arguments_value(arguments, "--output"),
                         program->generated && !inputs.count, prediction, error))
        return false;
    share_tables(invocation->arena, experiment, prediction, &inputs);
    if (!check_inputs(invocation->arena, program, prediction, inputs, sink, error) ||
        !predictions_check_path(prediction, path, arguments_has(arguments, "--brief"), error) ||
        !load_samples(invocation, experiment, inputs, &samples, error) ||
        !load_model_weights(invocation, &model, error) ||
        !weights_check_loaded(&model.weights, prediction->graph, error) ||
        (path && !check_destination(invocation->arena, path, &model, inputs, &samples, error)))
        return false;
    if (prediction->caveat)
        sink_warn(sink, "%s", prediction->caveat);
    if (answers->draws > 1 && !prediction->random)
        sink_warn(sink, "%s draws no noise, so its %lld draws are all the same", prediction->name,
                  (long long)answers->draws);
    answers->inputs = samples.split.count;
    answers->are_of_best =
        model.checkpoint.path && path_ends_with(model.checkpoint.path, "/" RUN_BEST);
    answers->sources = samples.sources;
    answers->positions = samples.positions;
    answers->id_name = samples.id_name;
    answers->ids = samples.ids;
    answers->forecasts = samples.forecasts;
    answers_describe(answers, experiment->spec.chances);
    *inference = (Inference){.experiment = experiment,
                             .prediction = prediction,
                             .state = model.weights.values,
                             .inputs = samples.split,
                             .draws = answers->draws};
    return true;
}

/* The leading operands that are trained models. A folder of images is an input. */
static int count_models(const Invocation *invocation)
{
    Names operands = invocation->arguments.operands;
    int count = 1;
    for (; count < operands.count; count++) {
        const char *path = operands.items[count];
        if (!path_ends_with(path, ".safetensors") && !checkpoint_is_in(invocation->arena, path) &&
            !sweep_runs(invocation->arena, path).count)
            break;
    }
    return count;
}

/* Prepares the model that is the first operand, and loads it on the invocation's device. `sink`
 * hears of that device. */
static bool open_model(Invocation *invocation, EventSink sink, Answers *answers,
                       Inference *inference, Error *error)
{
    Backend *backend = NULL;
    if (!prepare(invocation, answers, inference, error) ||
        !device_finish(&invocation->device, sink, &backend, error) ||
        !inference_open(inference, backend, error))
        return false;
    answers->prediction.shape = inference->groups.shape;
    note_streaming(backend, sink);
    return true;
}

struct EnsembleMember {
    Arena arena;
    Invocation invocation;
    Answers answers;
    Inference inference;
};

static void close_member(EnsembleMember *member)
{
    device_close(&member->invocation.device);
    arena_free(&member->arena);
}

static bool check_has_mean(const Prediction *prediction, Error *error)
{
    if (prediction->is_index)
        return error_set(error, STATUS_INPUT,
                         "%s holds the numbers of classes, and their mean would be some other "
                         "class; average the scores with --output, or name one run",
                         prediction->name);
    return !prediction->random ||
           error_set(error, STATUS_INPUT,
                     "%s is drawn at random, and the mean of several models' draws would vary less "
                     "than any of them; name one run",
                     prediction->name);
}

/* `sink` hears of the model's device. */
static bool add_member(Invocation *invocation, Names models, EventSink sink, Predictor *predictor,
                       Error *error)
{
    Ensemble *ensemble = &predictor->ensemble;
    bool is_first = !predictor->members.count;
    EnsembleMember *member = ARENA_NEW(invocation->arena, EnsembleMember);
    member->invocation = (Invocation){.arena = &member->arena,
                                      .arguments = invocation->arguments,
                                      .display = invocation->display};
    member->invocation.arguments.operands.items[0] = models.items[predictor->members.count];
    member->invocation.display.quiet |= !is_first;
    VEC_PUSH(invocation->arena, predictor->members, member);
    Answers *answers = is_first ? &predictor->answers : &member->answers;
    if (!open_model(&member->invocation, sink, answers, &member->inference, error) ||
        !check_has_mean(&answers->prediction, error) ||
        (is_first &&
         !ensemble_open(ensemble, invocation->arena, answers,
                        ensemble_suits_side_by_side(answers, &member->inference, models.count),
                        error)) ||
        !ensemble_add(ensemble, answers, &member->inference, NULL, error))
        return false;
    /* The first model's memory describes the answers. */
    if (!ensemble->is_side_by_side && is_first)
        device_close(&member->invocation.device);
    else if (!ensemble->is_side_by_side)
        close_member(member);
    return true;
}

static bool average(Invocation *invocation, Names models, Predictor *predictor, Error *error)
{
    Display device_display = invocation->display;
    for (int i = 0; i < models.count; i++) {
        const char *path = models.items[i];
        if (!add_member(invocation, models, display_sink(&device_display), predictor, error))
            return strncmp(error->message, path, strlen(path)) != 0 &&
                   error_prefix(error, "%s", path);
        /* A fallback to the CPU is told once, not for each model. */
        device_display.mute |=
            predictor->members.items[i]->invocation.device.wanted.kind == DEVICE_AUTO;
    }
    return true;
}

/* A sweep stands for the runs of its best setting. If that is one run, loading finds it. */
static void add_models(Arena *arena, const char *path, Names *models)
{
    Names runs = sweep_runs(arena, path);
    VEC_PUSH(arena, *models, runs.count > 1 ? runs.items[0] : path);
    for (int i = 1; i < runs.count; i++)
        VEC_PUSH(arena, *models, runs.items[i]);
}

bool predictor_open(Invocation *invocation, Predictor *predictor, Error *error)
{
    Names *operands = &invocation->arguments.operands;
    int count = count_models(invocation);
    Names models = {0};
    add_models(invocation->arena, operands->items[0], &models);
    for (int i = 1; i < count; i++)
        add_models(invocation->arena, operands->items[i], &models);
    *operands = (Names){operands->items + count - 1, .count = operands->count - count + 1};
    operands->items[0] = models.items[0];
    if (models.count == 1)
        return open_model(invocation, display_sink(&invocation->display), &predictor->answers,
                          &predictor->inference, error);
    if (!average(invocation, models, predictor, error))
        return false;
    int best = predictor->answers.are_of_best;
    VEC_EACH (member, predictor->members)
        best += (*member)->answers.are_of_best;
    sink_note(
        display_sink(&invocation->display), "the answers are the mean of %d models%s", models.count,
        best ? arena_format(invocation->arena, ", %d of them with their best weights", best) : "");
    return true;
}

bool predictor_next(Predictor *predictor, OutputRows *rows, Error *error)
{
    return predictor->members.count ? ensemble_next(&predictor->ensemble, rows, error)
                                    : inference_next(&predictor->inference, rows, error);
}

void predictor_close(Predictor *predictor)
{
    VEC_EACH (member, predictor->members)
        close_member(*member);
}
