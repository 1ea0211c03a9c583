#include "draft/tuning.h"

#include "base/humanize.h"
#include "base/memory.h"
#include "base/threads.h"
#include "draft/corpus.h"
#include "draft/data_section.h"

#include <inttypes.h>
#include <math.h>

/* The budget of a run: about five minutes of arithmetic. */
static const double flops_for_a_core = 1e13;
static const double flops_for_a_gpu = 2e16;

/* A weight, its gradient and Adam's two averages. */
enum { TRAINED_BYTES = 4 * sizeof(float) };
/* On a CPU, Adam alone would take a large share of each step of a model with more. */
enum { MOST_TRAINED_ON_CPU = 100000000 };

typedef struct {
    int64_t samples;    /* that will be trained on */
    int64_t length;     /* of a text, in tokens */
    const char *labels; /* the size of a new classifier; NULL to go on predicting tokens */
    const char *folder; /* where the config will be kept, or NULL */
    int64_t gpu_bytes;  /* 0 for the CPU */
} Tuning;

typedef struct {
    bool adapts; /* by LoRA, with the rest frozen */
    int64_t batch_size, accumulate;
    int64_t epochs, wanted_epochs;
    int64_t steps;   /* in all */
    bool ends_early; /* before one epoch is over */
} Sizing;

static int64_t wanted_batch(const Tuning *tuning)
{
    return !tuning->labels ? 8 : tuning->samples < 1000 ? 16 : 32;
}

static void fit_memory(const Published *published, const Tuning *tuning, ModelCost cost,
                       Sizing *sizing)
{
    double room = 0.7 * (double)(tuning->gpu_bytes ? tuning->gpu_bytes : memory_available());
    sizing->adapts = published->hub.architecture.lora &&
                     ((double)cost.parameters * TRAINED_BYTES > room / 2 ||
                      (!tuning->gpu_bytes && cost.parameters > MOST_TRAINED_ON_CPU));
    room -= (double)cost.parameters * (sizing->adapts ? 2.0 * sizeof(float) : TRAINED_BYTES);
    sizing->batch_size = wanted_batch(tuning);
    while (sizing->batch_size > 1 && (double)sizing->batch_size * cost.activation_bytes > room)
        sizing->batch_size /= 2;
    sizing->accumulate = wanted_batch(tuning) / sizing->batch_size;
}

/* A small set needs more epochs to come to enough steps. A new head should see every sample, so its
 * first epoch may take up to ten times the budget. */
static void fit_time(const Published *published, const Tuning *tuning, ModelCost cost,
                     Sizing *sizing)
{
    bool reads_photos = published->hub.architecture.reads == READS_PHOTOS;
    int64_t steps = ceil_div(tuning->samples, wanted_batch(tuning));
    double budget = tuning->gpu_bytes ? flops_for_a_gpu : flops_for_a_core * threads_available();
    double affordable =
        budget / ((sizing->adapts ? 2 : 3) * cost.forward_flops * (double)tuning->samples);
    sizing->wanted_epochs = !tuning->labels ? 2
                            : reads_photos  ? clamp64(ceil_div(1000, steps), 5, 15)
                                            : clamp64(ceil_div(300, steps), 3, 10);
    sizing->epochs = (int64_t)fmax(1, fmin(affordable, (double)sizing->wanted_epochs));
    sizing->ends_early = affordable < (tuning->labels ? 0.1 : 1);
    sizing->steps = sizing->epochs * steps;
    if (sizing->ends_early)
        sizing->steps = max64(llround((double)steps * affordable * (tuning->labels ? 10 : 1)), 10);
}

static void put_adapters(Text *text, const Published *published, const Assembly *assembly)
{
    text_printf(
        text,
        "# The model is large for this device, so only low-rank changes to it are learned.\n"
        "lora: {match: %s, rank: 8}\nfreeze: [\"*\"",
        yaml_text(text->arena, published->hub.architecture.lora, true));
    VEC_EACH (name, assembly->fresh)
        text_printf(text, ", \"!%s\"", *name);
    text_puts(text, "]\n");
}

static void put_optimizer(Text *text, const Published *published, const Assembly *assembly,
                          const Sizing *sizing)
{
    text_printf(text,
                "optimizer:\n  type: adamw\n  lr: %s\n  weight_decay: 0.01\n"
                "  schedule: {type: cosine, warmup: %" PRId64 " steps}\n",
                sizing->adapts ? "5e-4" : published->hub.architecture.lr,
                max64(sizing->steps / 10, 1));
    if (published->hub.architecture.lora)
        text_puts(text, "  clip_norm: 1\n");
    if (assembly->fresh.count)
        text_printf(text, "  groups: [{match: head, lr: %s}]\n",
                    published->hub.architecture.head_lr);
}

static void put_length(Text *text, const Tuning *tuning, const Sizing *sizing)
{
    if (sizing->ends_early || sizing->epochs < sizing->wanted_epochs)
        text_printf(text,
                    "# Cut short for this %s. With more time, train for %" PRId64 " epochs.\n",
                    tuning->gpu_bytes ? "GPU" : "CPU", sizing->wanted_epochs);
    text_printf(text, "train: {%s: %" PRId64 ", batch_size: %" PRId64,
                sizing->ends_early ? "steps" : "epochs",
                sizing->ends_early ? sizing->steps : sizing->epochs, sizing->batch_size);
    if (sizing->accumulate > 1)
        text_printf(text, ", accumulate: %" PRId64, sizing->accumulate);
    text_puts(text, "}\ncallbacks: {evaluate: {every: 1 epoch}}\n");
    text_puts(text, tuning->gpu_bytes ? "precision: bf16\n" : "");
}

static bool tune(const Published *published, const Tuning *tuning, Recipe *recipe, Error *error)
{
    const HubModel *hub = &published->hub;
    Assembly assembly = {tuning->labels ? &hub->architecture.classifier : hub->head,
                         .labels = tuning->labels};
    ModelCost cost;
    if (!published_try(published, &assembly, tuning->length, true, &cost, error))
        return false;
    Sizing sizing = {0};
    fit_memory(published, tuning, cost, &sizing);
    fit_time(published, tuning, cost, &sizing);
    if (published->hub.architecture.reads == READS_PHOTOS)
        recipe_set(recipe, "augment", "[{type: resized_crop, area: [0.35, 1]}, flip]",
                   "Drop `flip` if left and right matter.");
    Text model = {.arena = recipe->arena};
    Text training = {.arena = recipe->arena};
    published_put_model(&model, published, &assembly, tuning->folder);
    if (sizing.adapts)
        put_adapters(&training, published, &assembly);
    put_optimizer(&training, published, &assembly, &sizing);
    put_length(&training, tuning, &sizing);
    recipe->whole_model = text_string(&model);
    recipe->whole_training = text_string(&training);
    return true;
}

bool tuning_for_task(const Published *published, const DraftRequest *request, const Task *task,
                     int64_t samples, Recipe *recipe, Error *error)
{
    Arena *arena = recipe->arena;
    bool reads_text = published->hub.architecture.reads == READS_TEXT;
    bool fits = reads_text ? task->x->tokenizer != NULL : task->x->rank == 3;
    if (task->per_pixel || !fits)
        return error_set(error, STATUS_INPUT,
                         "%s needs %s, each with a label or numbers to learn, and %s has %s",
                         published->hub.folder, reads_text ? "texts" : "photos", request->path,
                         task->per_pixel ? "masks" : "none");
    Tuning tuning = {samples, min64(task->x->dim[0], published->text.length),
                     recipe_outputs(recipe, task), request->folder, request->gpu_bytes};
    if (reads_text) {
        recipe_set(recipe, "fields.x.column", column_reference(arena, "", task->x->columns), NULL);
        recipe_set(recipe, "fields.x.shape", dims_text(arena, &tuning.length, 1),
                   "The most tokens in a text.");
    }
    return tune(published, &tuning, recipe, error);
}

bool tuning_for_corpus(const Published *published, Reading *reading, Recipe *recipe, Text *text,
                       Error *error)
{
    enum { CPU_WINDOW = 128, GPU_WINDOW = 512, MOST_HELD_OUT = 50000 };
    const HubModel *hub = &published->hub;
    const DraftRequest *request = reading->request;
    if (!hub->head || hub->head->gives != HEAD_NEXT_TOKEN)
        return error_set(error, STATUS_INPUT,
                         "%s is running text, and %s does not predict the next token; for a table "
                         "of labelled texts, give --target",
                         request->path, hub->folder);
    /* Windows do not overlap, so that an epoch is one reading of the text. */
    CorpusLimits limits = {
        min64(request->gpu_bytes ? GPU_WINDOW : CPU_WINDOW, published->text.length),
        .most_held_out = MOST_HELD_OUT};
    int64_t tokens = 0;
    if (!corpus_choose_windows(reading, &limits, recipe, &tokens, error))
        return false;
    const Split *splits = reading->dataset.splits;
    Tuning tuning = {splits[SPLIT_TRAIN].count, reading->dataset.fields.items[0].dim[0], NULL,
                     request->folder, request->gpu_bytes};
    if (!tune(published, &tuning, recipe, error))
        return false;
    text_printf(text, "# From about %s tokens, it learns which comes next.\n\n",
                format_rough(text->arena, (double)tokens));
    data_section_put(text, tree_get(reading->config.root, "data"), recipe->data, request->folder,
                     "");
    text_printf(text, "%s\nloss: cross_entropy\nmetrics: [perplexity]\n\n%s", recipe->whole_model,
                recipe->whole_training);
    return true;
}
