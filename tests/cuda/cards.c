/* The shipped configs and the benchmark's nets, on each generation of card. This needs no GPU.
 *
 * Every plan is checked against the card's shared memory. Compiling them all would take many
 * minutes, so each launch is cut down to the steps that call a template in a way that none
 * before them did on that card. With NNTRAIN_TEST_EVERY_STEP=1, nothing is cut. */
#include "base/numbers.h"
#include "compile/implementation.h"
#include "compile/kernel.h"
#include "emit/emit.h"
#include "emit/launch.h"
#include "support/plan_checks.h"
#include "support/test.h"
#include "train/experiment.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

/* A T4, an A100, an RTX 3090, an H100 and an RTX 5090. */
static const Target cards[] = {
    {.architecture = 75, .processors = 40, .shared_bytes = 64 << 10},
    {.architecture = 80, .processors = 108, .shared_bytes = 163 << 10},
    {.architecture = 86, .processors = 82, .shared_bytes = 99 << 10},
    {.architecture = 90, .processors = 132, .shared_bytes = 227 << 10},
    {.architecture = 120, .processors = 170, .shared_bytes = 99 << 10},
};

static const Implementation *const implementations[] = {
#define IMPLEMENTATION(name) &name##_implementation,
#include "compile/products/list.def"
#undef IMPLEMENTATION
};

/* What is to be compiled for one card. */
typedef struct {
    Arena *arena;
    Table forms;
    int form_count, launch_count;
    /* Templates treat 0 and 1 as cases of their own. Telling those from other numbers takes several
     * times as long, so one card does it for all. */
    bool is_thorough;
    Text source; /* of the launches that are not yet in a module */
    VEC(JitModule) modules;
    bool uses[COUNT_OF(implementations)];
} Sample;

/* Whether no text before it was the same but for its numbers. */
static bool is_new_form(Sample *sample, const char *text)
{
    Text form = {.arena = sample->arena};
    while (*text) {
        size_t digits = strspn(text, "0123456789");
        bool counts = !digits || (sample->is_thorough && digits == 1 && *text <= '1');
        text_append(&form, counts ? text : "n", 1);
        text += digits ? digits : 1;
    }
    int number = table_intern(&sample->forms, form.bytes, form.length, sample->form_count);
    bool is_new = number == sample->form_count;
    sample->form_count += is_new;
    return is_new;
}

/* The template that a step calls, with its arguments and the types of a product's operands. */
static const char *step_form(StepWriter w, const Launch *launch)
{
    emit_step(&w);
    const char *call = text_string(&w.body) + w.body.length - 1;
    while (call > w.body.bytes && call[-1] != '\n')
        call--;
    Text form = {.arena = w.arena};
    text_printf(&form, "%s %.*s", launch->kind == LAUNCH_RESIDENT ? "resident" : "grid",
                (int)strcspn(call, "("), call);
    for (int i = 0; w.step->kind == STEP_PRODUCT && i < product_arity(&w.step->product); i++)
        text_puts(&form, storage_type(w.plan->buffers.items[w.step->product.in[i]].storage));
    return text_string(&form);
}

static const char *launch_form(Arena *arena, const Launch *launch)
{
    return arena_format(arena, "launch%s%s%s%s", launch->cooperates ? ", cooperating" : "",
                        launch->parts > 1 ? ", in parts" : "",
                        launch->persistent_blocks ? ", persistent" : "",
                        launch->twins ? ", twins" : "");
}

static void add_source(Sample *sample, JitModule *module, const char *code)
{
    VEC_PUSH(sample->arena, module->sources,
             arena_format(sample->arena, "#include \"kernels/all.cuh\"\n\n%s", code));
}

static void add_launch(Sample *sample, StepWriter writer, const Launch *whole)
{
    Launch launch = *whole;
    bool keeps_all = getenv("NNTRAIN_TEST_EVERY_STEP");
    bool keeps_one = is_new_form(sample, launch_form(writer.arena, whole));
    memset(&launch.steps, 0, sizeof launch.steps);
    VEC_EACH (step, whole->steps) {
        writer.step = &writer.plan->steps.items[*step];
        if (is_new_form(sample, step_form(writer, whole)) || keeps_all ||
            (keeps_one && !launch.steps.count))
            VEC_PUSH(writer.arena, launch.steps, *step);
    }
    if (!launch.steps.count)
        return;

    /* A launch's number is in its functions' names, so no two in a module may share one. */
    Plan plan = *writer.plan;
    int number = sample->launch_count++;
    plan.launches.items = ARENA_ARRAY(writer.arena, Launch, number + 1);
    plan.launches.items[number] = launch;
    writer.plan = &plan;
    Sources pieces = emit_launch(writer, number);
    if (pieces.count == 1) {
        text_puts(&sample->source, pieces.items[0]);
        return;
    }
    JitModule module = {.registers = launch.registers};
    VEC_EACH (piece, pieces)
        add_source(sample, &module, *piece);
    VEC_PUSH(sample->arena, sample->modules, module);
}

static void add_plan(Sample *sample, const Experiment *experiment, Target card)
{
    Arena arena = {0};
    /* An older card computes in fp32, whatever the config asks, and has one engine. */
    card.precision = card.architecture >= 80 ? experiment->spec.precision : PRECISION_FP32;
    card.engine = card.architecture >= 80 ? experiment->spec.engine : ENGINE_AUTO;
    Plan plan =
        checked_plan(&arena, experiment->program.train, card, experiment->spec.train.batch_size);
    VEC_EACH (step, plan.steps)
        for (int i = 0; step->kind == STEP_PRODUCT && i < COUNT_OF(implementations); i++)
            sample->uses[i] |= step->product.implementation == implementations[i];
    MemoryMap map = memory_map(&arena, &plan, 1, 4);
    VEC_EACH (launch, plan.launches)
        if (launch->kind != LAUNCH_LIBRARY)
            add_launch(sample, (StepWriter){&arena, &plan, .map = &map}, launch);
    arena_free(&arena);

    JitModule module = {0};
    if (sample->source.length) {
        add_source(sample, &module, text_string(&sample->source));
        VEC_PUSH(sample->arena, sample->modules, module);
        sample->source = (Text){.arena = sample->arena};
    }
}

/* False for a shipped config that cannot do without data that is not shipped. */
static bool load(Arena *arena, const char *path, Experiment *experiment)
{
    Error error;
    CHECK_OK(config_load(&experiment->config, arena, path, (Overrides){0}, &error) &&
                 experiment_read(experiment, &error),
             error);
    bool has_files = experiment->data.path || experiment->data.named.count;
    DataRequest request = {.may_invent = has_files, .may_describe = true, .threads = 1};
    bool loaded = experiment_load_data(experiment, request, &error);
    if (!loaded && strstr(error.message, "does not exist"))
        return false;
    CHECK_OK(loaded && experiment_build(experiment, &error), error);
    return true;
}

static void check_every_template_is_used(const Sample *samples)
{
    for (int i = 0; i < COUNT_OF(implementations); i++) {
        bool used = false;
        for (int card = 0; card < COUNT_OF(cards); card++)
            used |= samples[card].uses[i];
        if (implementations[i]->call && !used)
            FAIL("no config uses %s; add one to tests/cuda/configs", implementations[i]->name);
    }
}

TEST(configs_fit_and_compile_for_every_card)
{
    Sample samples[COUNT_OF(cards)];
    for (int i = 0; i < COUNT_OF(cards); i++)
        samples[i] = (Sample){arena,
                              {.arena = arena},
                              .is_thorough = cards[i].architecture == 90,
                              .source.arena = arena};
    glob_t paths;
    CHECK(glob("{scripts/bench/*,configs,tests/cuda/configs}/*.yaml", GLOB_BRACE, NULL, &paths) ==
          0);
    for (size_t k = 0; k < paths.gl_pathc; k++) {
        Arena own = {0};
        Experiment experiment = {0};
        test_context("%s", paths.gl_pathv[k]);
        bool loaded = load(&own, paths.gl_pathv[k], &experiment);
        for (int i = 0; loaded && i < COUNT_OF(cards); i++) {
            test_context("%s on sm_%d", paths.gl_pathv[k], cards[i].architecture);
            add_plan(&samples[i], &experiment, cards[i]);
        }
        arena_free(&own);
    }
    globfree(&paths);
    test_context("all configs");
    check_every_template_is_used(samples);

    Nvrtc nvrtc = {0};
    Error error;
    if (!nvrtc_open(arena, &nvrtc, &error))
        test_skip("the plans fit, but none was compiled: %s", error.message);
    for (int i = 0; i < COUNT_OF(cards); i++) {
        test_context("sm_%d", cards[i].architecture);
        CHECK_OK(jit_build(arena, &nvrtc, cards[i].architecture, samples[i].modules.items,
                           samples[i].modules.count, &error),
                 error);
    }
}
