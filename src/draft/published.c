#include "draft/published.h"

#include "config/build.h"
#include "config/write.h"
#include "draft/data_section.h"
#include "hub/labels.h"
#include "hub/settings.h"
#include "program/binding.h"
#include "train/weights_file.h"

#include <inttypes.h>
#include <string.h>

/* With 64 heads, this comes to the limit on attention weights. */
enum { LONGEST_TEXT = 4096 };

bool published_open(Arena *arena, const char *path, ArchitectureFiles architectures, EventSink sink,
                    Published *published, Error *error)
{
    HubModel *hub = &published->hub;
    *published = (Published){0};
    if (!hub_model_open(arena, path, architectures, hub, error))
        return false;
    if (hub->architecture.reads == READS_TEXT)
        return hub_text_input(hub, &published->text, error);
    if (!hub_photo_input(hub, &published->photos, error))
        return false;
    if (published->photos.is_assumed)
        sink_warn(sink,
                  "%s has no " HUB_PREPROCESSOR ", so photos are stretched and scaled to run from "
                  "-1 to 1; correct data.fields.x if it was trained otherwise",
                  hub->folder);
    return true;
}

void published_prepare(const Published *published, Recipe *recipe)
{
    Arena *arena = recipe->arena;
    if (published->hub.architecture.reads == READS_TEXT) {
        recipe_set(recipe, "tokenizer.file", yaml_text(arena, published->hub.folder, true), NULL);
        if (published->text.end_tokens)
            recipe_set(recipe, "tokenizer.end_tokens",
                       settings_text(arena, published->text.end_tokens), NULL);
        return;
    }
    const PhotoInput *photos = &published->photos;
    recipe_set(recipe, "fields.x.shape",
               dims_text(arena, (int64_t[]){photos->height, photos->width, photos->channels}, 3),
               "Photos are prepared as they were for the published model.");
    if (photos->framing.shorter_side)
        recipe_set(recipe, "fields.x.resize",
                   arena_format(arena, "%d", photos->framing.shorter_side), NULL);
    recipe_set(recipe, "fields.x.interpolation",
               photos->framing.interpolation == INTERPOLATION_BICUBIC ? "bicubic" : "bilinear",
               NULL);
    if ((float)photos->scale != 1.0F / UINT8_MAX)
        recipe_set(recipe, "fields.x.scale", arena_string(arena, number_text(photos->scale).text),
                   NULL);
    recipe_set(recipe, "fields.x.mean", settings_text(arena, photos->mean), NULL);
    recipe_set(recipe, "fields.x.std", settings_text(arena, photos->std), NULL);
}

static void put_pooling(Text *text, SentenceEmbedding embedding)
{
    static const char *const layers[] = {
        [POOL_MEAN] = "{type: global_avg_pool, name: pooled}",
        [POOL_FIRST] = "{type: step, name: pooled, index: 0}",
        [POOL_LAST] = "{type: step, name: pooled, index: -1}",
        [POOL_MAX] = "{type: global_max_pool, name: pooled}",
    };
    text_printf(text, "  - %s\n", layers[embedding.pooling]);
    if (embedding.unit_length)
        text_puts(text, "  - {type: expr, value: input / sqrt(sum(input * input) + 1e-24)}\n");
}

static void put_head(Text *text, const HubModel *hub, const Head *head)
{
    for (int i = 0; head->layers && i < head->layers->count; i++) {
        const char *layer = tree_write_line(text->arena, head->layers->items[i]);
        hub_model_put_layers(hub, arena_format(text->arena, "  - %s\n", layer), text);
    }
    if (head->outputs)
        text_printf(text, "outputs: %s\n", tree_write_line(text->arena, head->outputs));
}

void published_put_model(Text *text, const Published *published, const Assembly *assembly,
                         const char *folder)
{
    Arena *arena = text->arena;
    const HubModel *hub = &published->hub;
    const Tree labels = {TREE_SCALAR, .text = assembly->labels, .key = "labels"};
    const Tree *vars = labels.text ? tree_with_entry(arena, hub->vars, &labels) : hub->vars;
    text_puts(text, "\n");
    wrapped_put(text, "vars: ", "       ", tree_write_line(arena, vars));
    text_puts(text, "\nmodel:\n");
    hub_model_put_layers(hub, architecture_section(arena, &hub->architecture, "model"), text);
    if (assembly->embedding.pooling)
        put_pooling(text, assembly->embedding);
    else
        put_head(text, hub, assembly->head);
    const char *names = architecture_section(arena, &hub->architecture, "weights");
    int indent = (int)strspn(names, " ");
    text_printf(text, "\nweights:\n%*sfile: %s\n", indent, "",
                yaml_text(arena, path_seen_from(arena, folder, hub->folder), false));
    for (int i = 0; i < assembly->fresh.count; i++)
        text_printf(text, "%s\"!%s\"", i ? ", " : arena_format(arena, "%*smatch: [", indent, ""),
                    assembly->fresh.items[i]);
    text_printf(text, "%s%s", assembly->fresh.count ? "]  # The head starts afresh.\n" : "", names);
    if (assembly->fresh.count && assembly->head->transformers_class)
        text_printf(text, "%*stransformers_class: %s\n", indent, "",
                    yaml_text(arena, assembly->head->transformers_class, false));
}

/* The `data` section of a config that has no files. */
static bool put_inputs(Text *text, const Published *published, int64_t length, const char *folder,
                       Error *error)
{
    Arena *arena = text->arena;
    Recipe recipe = {.arena = arena};
    published_prepare(published, &recipe);
    if (published->hub.architecture.reads == READS_TEXT)
        recipe_set(&recipe, "fields.x.shape", dims_text(arena, &length, 1),
                   "The most tokens in a text.");
    Names overrides = {0};
    VEC_EACH (setting, recipe.data)
        VEC_PUSH(arena, overrides, arena_format(arena, "data.%s=%s", setting->key, setting->value));
    Config config;
    if (!config_parse(&config, arena, "draft", "{}", (Overrides){overrides.items, overrides.count},
                      error))
        return false;
    data_section_put(text, tree_get(config.root, "data"), recipe.data, folder, "");
    return true;
}

static bool is_of_layer(const Slot *slot, const char *layer)
{
    return strncmp(slot->name, layer, strlen(layer)) == 0 && slot->name[strlen(layer)] == '.';
}

/* The last layer of a classifier is for other classes. One before it is kept if the file has it. */
static void find_fresh(const WeightsFile *file, const StateTable *state, Assembly *assembly)
{
    const Tree *layers = assembly->head->layers;
    const char **names = tree_item_names(file->arena, layers);
    for (int i = 0; i < layers->count; i++) {
        VEC(const Slot *) slots = {0};
        VEC_EACH (slot, state->slots)
            if (is_of_layer(slot, names[i]))
                VEC_PUSH(file->arena, slots, slot);
        Bindings bindings = bindings_make(file->arena, &file->spec->naming, slots.items,
                                          slots.count, &file->source.file);
        if (slots.count && (i == layers->count - 1 || !bindings.items[0].fits))
            VEC_PUSH(file->arena, assembly->fresh, names[i]);
    }
}

static bool check_tensors(Arena *arena, const Experiment *experiment, Assembly *assembly,
                          bool tunes, Error *error)
{
    WeightsSpec spec = *experiment->spec.weights;
    WeightsFile file;
    if (!weights_file_open(&file, arena, &spec, sink_silent(), error))
        return false;
    if (tunes && assembly->head->gives == HEAD_CLASSES)
        find_fresh(&file, experiment->program.state, assembly);
    Names left_out = {0};
    VEC_EACH (name, assembly->fresh)
        VEC_PUSH(arena, left_out, arena_format(arena, "!%s", *name));
    spec.match = (PatternList){left_out.items, left_out.count};
    return weights_file_load(&file, &experiment->program, sink_silent(), NULL, NULL, error);
}

/* The backward pass keeps about three values of the size of each product's result. */
static bool measure(const Program *program, ModelCost *cost, Error *error)
{
    Prediction prediction;
    if (!program_predict(program, "output", false, &prediction, error))
        return false;
    *cost = (ModelCost){program->parameters, graph_flops(prediction.graph), 0};
    VEC_EACH (node, prediction.graph->nodes)
        if (op_is_contraction(node->op))
            cost->activation_bytes += 3.0 * sizeof(float) * (double)shape_count(node->shape);
    return true;
}

bool published_try(const Published *published, Assembly *assembly, int64_t length, bool tunes,
                   ModelCost *cost, Error *error)
{
    Arena *arena = published->hub.arena;
    Text text = {.arena = arena};
    Assembly trial = *assembly;
    trial.labels = tunes ? "2" : assembly->labels;
    Experiment *experiment = ARENA_NEW(arena, Experiment);
    if (!put_inputs(&text, published, length, NULL, error))
        return false;
    published_put_model(&text, published, &trial, NULL);
    if (!config_parse(&experiment->config, arena, "the draft", text.bytes, (Overrides){0}, error) ||
        !experiment_read(experiment, error) ||
        !experiment_load_data(experiment, (DataRequest){.may_describe = true}, error))
        return false;
    experiment->spec.only_predicts = true;
    return experiment_build(experiment, error) && measure(&experiment->program, cost, error) &&
           check_tensors(arena, experiment, assembly, tunes, error);
}

static const char *quoted_labels(Arena *arena, HubLabels labels, const char *separator)
{
    Text list = {.arena = arena};
    VEC_EACH (name, labels.names)
        text_printf(&list, "%s%s", list.length ? separator : "", yaml_text(arena, *name, true));
    return text_string(&list);
}

/* `predict` names the scores for what the loss compares them with, so a classifier gets a loss and
 * a field y. This follows the `data` section. */
static void put_target(Text *text, const HubModel *hub, HubLabels labels)
{
    const char *problem = json_string(json_get(hub->config, "problem_type"), "");
    const char *names = quoted_labels(text->arena, labels, ",\n      ");
    if (hub->head->gives == HEAD_SCORES && labels.names.count)
        text_printf(text, "\n# The scores are for these labels:\n#   %s\n",
                    quoted_labels(text->arena, labels, "\n#   "));
    if (hub->head->gives != HEAD_CLASSES || labels.count < 2 || !strcmp(problem, "regression"))
        return;
    if (strcmp(problem, "multi_label_classification") == 0) {
        text_printf(text, "    y: {shape: [%" PRId64 "]", labels.count);
        if (labels.names.count)
            text_printf(text, ", columns: [\n      %s]", names);
        text_puts(text, "}\n\nloss: bce\n");
        return;
    }
    if (labels.names.count)
        text_printf(text, "    y: {classes: [\n      %s]}\n", names);
    else
        text_printf(text, "    y: {classes: %" PRId64 "}\n", labels.count);
    text_puts(text, "\nloss: cross_entropy\nmetrics: [accuracy]\n");
}

static const char *describe_use(const HubModel *hub, const Assembly *assembly)
{
    if (assembly->head->gives == HEAD_NEXT_TOKEN)
        return "`nntrain generate` continues a text with it";
    if (assembly->head->gives != HEAD_FEATURES)
        return "`nntrain predict` gives its scores";
    return hub->architecture.reads == READS_TEXT && !assembly->embedding.pooling
               ? "`nntrain predict` gives a vector for each token"
               : "`nntrain predict` gives its embeddings";
}

bool published_draft(const Published *published, const char *folder, Text *text, Error *error)
{
    Arena *arena = text->arena;
    const HubModel *hub = &published->hub;
    if (!hub->head)
        return error_set(error, STATUS_INPUT,
                         "%s has a head that nntrain lacks (architectures: %s); with data to train "
                         "on, draft gives it a new one",
                         hub->folder, settings_text(arena, json_get(hub->config, "architectures")));
    HubLabels labels = hub_labels(hub);
    Assembly assembly = {.head = hub->head};
    if (hub->head->gives == HEAD_CLASSES || hub->head->gives == HEAD_SCORES)
        assembly.labels = arena_format(arena, "%" PRId64, labels.count);
    int64_t length = min64(published->text.length, LONGEST_TEXT);
    if ((hub->head->gives == HEAD_FEATURES &&
         !hub_sentence_embedding(hub, &assembly.embedding, error)) ||
        !published_try(published, &assembly, length, false, &(ModelCost){0}, error))
        return false;
    text_printf(text, "# The model as it was published: %s.\n\nprecision: fp32\n",
                describe_use(hub, &assembly));
    published_put_model(text, published, &assembly, folder);
    text_puts(text, "\n");
    if (!put_inputs(text, published, length, folder, error))
        return false;
    put_target(text, hub, labels);
    return true;
}
