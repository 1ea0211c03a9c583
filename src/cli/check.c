#include "cli/columns.h"
#include "cli/describe.h"
#include "cli/load.h"
#include "cli/preview.h"
#include "train/lineage.h"
#include "train/session.h"
#include "train/weights.h"

/* What a run would take, on the device that it is planned for. */
typedef struct {
    const Experiment *experiment;
    Plan train, eval; /* eval has no graph if nothing would be scored */
    double state_bytes, scratch_bytes, data_bytes;
} Outlook;

static bool plan(Arena *arena, const Experiment *experiment, Outlook *outlook, Error *error)
{
    const Spec *spec = &experiment->spec;
    const Program *program = &experiment->program;
    Target target = spec->device.kind == DEVICE_CPU
                        ? target_cpu()
                        : target_typical_gpu(spec->precision, spec->engine);
    int batch_size = (int)program->cursor.batch_size;
    int64_t scored = 0;
    *outlook = (Outlook){.experiment = experiment};
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (experiment_scores(experiment, split))
            scored = max64(scored, experiment_samples(experiment, split));
        for (int i = 0; i < experiment->dataset.fields.count; i++)
            outlook->data_bytes += (double)split_field_bytes(&experiment->dataset.splits[split],
                                                             &experiment->dataset.fields.items[i]);
    }
    int eval_batch = inference_batch_size(program->eval, target, spec->train.batch_size, scored);
    if (!plan_compile(arena, program->train, target, batch_size, &outlook->train, error) ||
        (scored && !plan_compile(arena, program->eval, target, eval_batch, &outlook->eval, error)))
        return false;
    outlook->state_bytes = (double)program->state->floats * sizeof(float);
    outlook->scratch_bytes =
        (double)max64(outlook->train.scratch_bytes, outlook->eval.scratch_bytes);
    return true;
}

static void put_fields(JsonWriter *json, const Experiment *experiment)
{
    json_begin_object(json, "fields");
    for (int i = 0; i < experiment->program.fields.count; i++) {
        const Field *field = &experiment->program.fields.items[i];
        json_begin_object(json, field->name);
        describe_shape(json, field->dim, field->rank);
        if (field->classes.count)
            json_put_integer(json, "classes", field->classes.count);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_layers(JsonWriter *json, const Program *program)
{
    json_begin_array(json, "layers");
    VEC_EACH (layer, program->layers) {
        json_begin_object(json, NULL);
        json_put_string(json, "name", layer->name);
        json_put_string(json, "type", layer->type);
        describe_shape(json, layer->shape.dim, layer->shape.rank);
        json_put_integer(json, "parameters", layer->parameters);
        json_put_bool(json, "frozen", layer->frozen);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_training(JsonWriter *json, const Outlook *outlook)
{
    const Experiment *experiment = outlook->experiment;
    const Program *program = &experiment->program;
    json_put_integer(json, "trainable", program->trainable);
    json_put_number(json, "forward_flops", graph_flops(program->eval));
    json_put_number(json, "training_flops", graph_flops(program->train));
    json_put_number(json, "memory_bytes",
                    outlook->state_bytes + outlook->scratch_bytes + outlook->data_bytes);
    json_put_integer(json, "steps_per_epoch", program->steps_per_epoch);
    if (program->total_steps != INT64_MAX)
        json_put_integer(json, "total_steps", program->total_steps);
    json_put_string(json, "engine", engine_name(outlook->train.engine));
    json_begin_object(json, "samples");
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (experiment_samples(experiment, split))
            json_put_integer(json, split_name(split), experiment_samples(experiment, split));
    json_end_object(json);
}

/* `outlook` is NULL for a model that cannot be trained. */
static void print_json(Arena *arena, const Experiment *experiment, const Outlook *outlook,
                       bool with_plan)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", "check");
    json_put_integer(&json, "parameters", experiment->program.parameters);
    if (outlook)
        put_training(&json, outlook);
    put_fields(&json, experiment);
    columns_put(&json, experiment->program.fields);
    put_layers(&json, &experiment->program);
    if (outlook && with_plan)
        json_put_string(&json, "plan", plan_text(&outlook->train, arena));
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static void print_layers(Arena *arena, const Program *program)
{
    Listing listing = {.arena = arena, .layout = "lllrl"};
    listing_add_words(&listing, (const char *[]){"name", "type", "shape", "parameters", "", NULL});
    for (int i = 0; i < program->fields.count; i++) {
        const Field *field = &program->fields.items[i];
        listing_add(&listing, "%s", field->name);
        listing_add(&listing, "field");
        listing_add(&listing, "%s", dims_text(arena, field->dim, field->rank));
        listing_add(&listing, "%s", "");
        listing_add(&listing, "%s",
                    field->classes.count ? arena_format(arena, "%d classes", field->classes.count)
                                         : "");
    }
    VEC_EACH (layer, program->layers) {
        listing_add(&listing, "%*s%s", 2 * layer->depth, "", layer->name);
        listing_add(&listing, "%s", layer->type);
        listing_add(&listing, "%s", shape_text(arena, layer->shape));
        listing_add(&listing, "%s",
                    layer->parameters ? format_count(arena, layer->parameters) : "");
        listing_add(&listing, "%s", layer->frozen ? "frozen" : "");
    }
    listing_print(&listing, stdout);
}

static void print_totals(Arena *arena, const Outlook *outlook)
{
    const Experiment *experiment = outlook->experiment;
    const Program *program = &experiment->program;
    Text text = {.arena = arena};
    text_printf(&text, "\nparameters  %s", format_count(arena, program->parameters));
    if (program->trainable != program->parameters)
        text_printf(&text, ", of which %s are trained", format_count(arena, program->trainable));
    text_printf(&text, "\nFLOPs       %s a sample forward, %s in training\nsamples     ",
                format_rough(arena, graph_flops(program->eval)),
                format_rough(arena, graph_flops(program->train)));
    for (SplitId split = 0; split < SPLIT_COUNT; split++)
        if (experiment_samples(experiment, split))
            text_printf(&text, "%s%s %s", split ? ", " : "",
                        format_count(arena, experiment_samples(experiment, split)),
                        split_name(split));
    text_printf(&text, "\nsteps       %s an epoch", format_count(arena, program->steps_per_epoch));
    if (program->total_steps != INT64_MAX)
        text_printf(&text, ", %s in all", format_count(arena, program->total_steps));
    text_printf(&text, "\nmemory      %s of state, %s of activations, %s of data\n",
                text_byte_size(arena, outlook->state_bytes),
                text_byte_size(arena, outlook->scratch_bytes),
                text_byte_size(arena, outlook->data_bytes));
    terminal_print_lines(stdout, STYLE_PLAIN, text_string(&text));
}

/* A published model without a loss is for `predict` or `generate`, and has no step to plan. */
static bool check_untrainable(Invocation *invocation, Experiment *experiment, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    if (arguments_has(arguments, "--plan") || arguments_has(arguments, "--preview"))
        return error_set(error, STATUS_INPUT,
                         "--plan and --preview are about training, and the config has no 'loss'");
    Weights weights = {0};
    experiment->spec.only_predicts = true;
    if (!load_data_and_build(invocation, experiment, (DataRequest){.may_describe = true}, error) ||
        !weights_start(experiment, display_sink(&invocation->display), &weights, error))
        return false;
    if (invocation->json) {
        print_json(invocation->arena, experiment, NULL, false);
        return true;
    }
    print_layers(invocation->arena, &experiment->program);
    terminal_print(stdout, STYLE_PLAIN,
                   "\n%s parameters. It has no loss, so it cannot be trained.\n",
                   format_count(invocation->arena, experiment->program.parameters));
    return true;
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    Experiment *experiment = NULL;
    Weights weights = {0};
    Outlook outlook;
    if (!load_config(invocation, &experiment, error))
        return false;
    const Spec *spec = &experiment->spec;
    if (spec->weights && !spec->loss && !spec->phases)
        return check_untrainable(invocation, experiment, error);
    if (!load_data_and_build(invocation, experiment, (DataRequest){.may_invent = true}, error) ||
        !experiment_check_trainable(experiment, error) ||
        (experiment->spec.weights &&
         !weights_start(experiment, display_sink(&invocation->display), &weights, error)) ||
        !lineage_check(experiment, &weights.parent, display_sink(&invocation->display), error) ||
        !plan(arena, experiment, &outlook, error))
        return false;
    const char *preview = arguments_value(&invocation->arguments, "--preview");
    if (preview && !preview_write(arena, &experiment->dataset, preview, error))
        return false;
    bool with_plan = arguments_has(&invocation->arguments, "--plan");
    if (invocation->json) {
        print_json(arena, experiment, &outlook, with_plan);
        return true;
    }
    columns_print(arena, experiment->program.fields);
    print_layers(arena, &experiment->program);
    print_totals(arena, &outlook);
    if (with_plan)
        terminal_print_lines(stdout, STYLE_PLAIN,
                             arena_format(arena, "\n%s", plan_text(&outlook.train, arena)));
    return true;
}

static const Flag flags[] = {
    {.name = "--plan", .help = "Also show the compiled training step."},
    {.name = "--preview",
     .value = "FILE.png",
     .help = "Draw training images as the network gets them."},
    QUIET_FLAG,
    {0},
};

const Command check_command = {
    .name = "check",
    .usage = "CONFIG [KEY=VALUE ...] [--plan] [--preview FILE.png] [--quiet]",
    .summary = "Check a config and its data; show columns, shapes and memory.",
    .details = "It needs no GPU: it plans for an H100, or with device=cpu for the CPU.\n",
    .syntax = {.flags = flags, .operand = "a config", .most_operands = 1, .takes_overrides = true},
    .run = run,
};
