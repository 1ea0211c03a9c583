/* The model and its recipe are those of configs/tiny_gpt.yaml, made smaller for a short text. */
#include "draft/corpus.h"

#include "base/humanize.h"
#include "base/numbers.h"
#include "draft/data_section.h"

#include <inttypes.h>

enum { PROBE_WINDOW = 2, WINDOW = 64, BATCH_SIZE = 12, MOST_HELD_OUT = 1000000 };
enum { SHORT_TEXT = 200000, MOST_PASSES = 10, FEWEST_STEPS = 200, MOST_STEPS = 2000 };

static void put_model(Text *text, int64_t tokens, int64_t steps)
{
    bool is_short = tokens < SHORT_TEXT;
    text_printf(
        text,
        "\nvars: {width: %d, depth: %d}\n"
        "model:  # A small GPT. On a GPU, raise its width and depth, the window and the steps.\n"
        "  - {type: embedding, name: tokens, size: width, std: 0.02}\n"
        "  - positions\n"
        "  - {type: transformer, repeat: depth, heads: 4, causal: true, bias: false, dropout: %g,\n"
        "     std: 0.02, output_std: 0.02 / (2 * depth)^0.5}\n"
        "  - {type: layer_norm, bias: false}\n"
        "  - {type: dense, units: classes, tied: tokens, bias: false}\n\n"
        "loss: cross_entropy\nmetrics: [perplexity]\n\n"
        "optimizer:\n  type: adamw\n  lr: %g\n  betas: [0.9, 0.99]\n  weight_decay: 0.1\n"
        "  clip_norm: 1\n  schedule: {type: cosine, warmup: %" PRId64 " steps, min_lr: 1e-4}\n"
        "train: {steps: %" PRId64 ", batch_size: %d}\n"
        "callbacks:\n  log: {every: %" PRId64 " steps}\n"
        "  evaluate: {every: %" PRId64 " steps, samples: 512}\n"
        "  sample: {every: %" PRId64 " steps, temperature: 0.8}\n"
        "  early_stop: {patience: 3}\nprecision: bf16\n",
        is_short ? 64 : 128, is_short ? 2 : 4, is_short ? 0.1 : 0, is_short ? 3e-3 : 2e-3,
        steps / 20, steps, BATCH_SIZE, steps / 10, steps / 10, steps / 2);
}

static bool load_windows(Reading *reading, const CorpusLimits *limits, int64_t window,
                         Recipe *recipe, Error *error)
{
    const char *size = arena_format(recipe->arena, "%" PRId64, window);
    recipe_set(recipe, "text.window", size, NULL);
    if (!limits->windows_overlap)
        recipe_set(recipe, "text.stride", size, NULL);
    return reading_load(reading, recipe->data, error);
}

static int64_t tokens_in(const Split *split)
{
    return split->count * split->windows.stride;
}

/* The shortest windows show how long the text is. */
bool corpus_choose_windows(Reading *reading, const CorpusLimits *limits, Recipe *recipe,
                           int64_t *tokens, Error *error)
{
    int settings = recipe->data.count;
    if (!load_windows(reading, limits, PROBE_WINDOW, recipe, error))
        return false;
    recipe->data.count = settings;
    *tokens = tokens_in(&reading->dataset.splits[SPLIT_TRAIN]);
    int64_t scored = tokens_in(&reading->dataset.splits[SPLIT_VAL]);
    if (!scored) {
        scored = clamp64(*tokens / 10, 1, limits->most_held_out);
        recipe_set(recipe, "holdout",
                   arena_format(recipe->arena, "%.1g", (double)scored / (double)*tokens),
                   "The end of the text is scored, and not trained on.");
    }
    int64_t window = clamp64(scored / 2, PROBE_WINDOW, limits->longest_window);
    return load_windows(reading, limits, window, recipe, error);
}

bool corpus_draft(Reading *reading, EventSink sink, Text *text, Error *error)
{
    Arena *arena = reading->arena;
    Recipe recipe = {.arena = arena};
    CorpusLimits limits = {WINDOW, MOST_HELD_OUT, .windows_overlap = true};
    int64_t tokens = 0;
    if (!corpus_choose_windows(reading, &limits, &recipe, &tokens, error))
        return false;
    int64_t window = reading->dataset.fields.items[0].dim[0];
    sink_note(sink, "%s is read as running text; for a table, give --target",
              reading->request->path);
    text_printf(text, "# From about %s tokens of %s kinds, it learns which comes next.\n\n",
                format_rough(arena, (double)tokens),
                format_count(arena, dataset_classes(&reading->dataset)));
    data_section_put(text, tree_get(reading->config.root, "data"), recipe.data,
                     reading->request->folder, "");
    int64_t steps = MOST_PASSES * tokens / (window * BATCH_SIZE);
    put_model(text, tokens, round_up(clamp64(steps, FEWEST_STEPS, MOST_STEPS), 100));
    return true;
}
