/* The model and its recipe are those of configs/tiny_gpt.yaml, made smaller for a short text. */
#include "draft/corpus.h"

#include "base/humanize.h"
#include "base/numbers.h"
#include "data/layouts/folders.h"
#include "draft/data_section.h"
#include "formats/format.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { JUDGED_BYTES = 1 << 16, SEVERAL_COMMAS = 4, PROBE_WINDOW = 2, WINDOW = 64, BATCH_SIZE = 12 };
enum { SHORT_TEXT = 200000, MOST_PASSES = 10, FEWEST_STEPS = 200, MOST_STEPS = 2000 };

static bool has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path) - (path_ends_with(path, ".gz") ? strlen(".gz") : 0);
    return length >= strlen(ending) &&
           strncasecmp(path + length - strlen(ending), ending, strlen(ending)) == 0;
}

typedef struct {
    int64_t digits, letters;
    int commas;
    bool is_delimited; /* by a tab, or by a mark with no space after it */
} Line;

static Line judge_line(const char *text, size_t length)
{
    Line line = {0};
    for (size_t i = strspn(text, " \t"); i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        line.digits += isdigit(byte) != 0;
        line.letters += isalpha(byte) || byte > INT8_MAX;
        line.commas += byte == ',';
        line.is_delimited |=
            byte == '\t' || (strchr(",;|", byte) && !isspace((uint8_t)text[i + 1]));
    }
    return line;
}

/* In a table nearly every line is delimited or has the same several commas, or else it is largely
 * digits. */
static bool is_prose(const char *text)
{
    int64_t lines = 0;
    int64_t rows = 0;
    Line all = {0};
    for (const char *at = text; *at && at - text < JUDGED_BYTES; at += strspn(at, "\r\n")) {
        size_t length = strcspn(at, "\r\n");
        Line line = judge_line(at, (size_t)min64((int64_t)length, JUDGED_BYTES));
        lines++;
        rows += line.is_delimited || (line.commas >= SEVERAL_COMMAS && line.commas == all.commas);
        all = (Line){all.digits + line.digits, all.letters + line.letters, .commas = line.commas};
        at += length;
    }
    return 3 * all.digits < all.letters && (lines < 3 || 10 * rows < 9 * lines);
}

static bool is_corpus_file(const char *path)
{
    static const char *const of_tables[] = {".csv", ".tsv", ".data"};
    for (int i = 0; i < COUNT_OF(of_tables); i++)
        if (has_ending(path, of_tables[i]))
            return false;
    Arena arena = {0};
    Bytes bytes = {0};
    Error ignored;
    bool is_read = format_read(&arena, path, &bytes, &ignored);
    bool is_corpus = is_read && (has_ending(path, ".bin") ? format_of(bytes) != FORMAT_CIFAR
                                                          : format_of(bytes) == FORMAT_TEXT &&
                                                                is_prose((const char *)bytes.data));
    arena_free(&arena);
    return is_corpus;
}

/* A folder must hold mostly texts or token files, so that no README passes for the data. */
bool corpus_is_asked_for(Arena *arena, const DraftRequest *request)
{
    for (int i = 0; i < request->overrides.count; i++)
        if (strncmp(request->overrides.items[i], "data.text", strlen("data.text")) == 0)
            return true;
    FileKind kind = FILE_ABSENT;
    Listing listing;
    Error ignored;
    if (request->target || request->horizon || !file_kind(request->path, &kind, &ignored))
        return false;
    if (kind != FILE_FOLDER)
        return kind == FILE_REGULAR && is_corpus_file(request->path);
    if (!listing_read(arena, request->path, &listing, &ignored) || listing.folders.count)
        return false;
    Names texts = {0};
    VEC_EACH (name, listing.files)
        if (has_ending(*name, ".txt") || has_ending(*name, ".md") || has_ending(*name, ".bin"))
            VEC_PUSH(arena, texts, listing_path(arena, &listing, *name));
    return texts.count && 2 * texts.count > listing.files.count &&
           is_corpus_file(texts.items[texts.count - 1]);
}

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

bool corpus_draft(Reading *reading, EventSink sink, Text *text, Error *error)
{
    Arena *arena = reading->arena;
    Recipe recipe = {.arena = arena};
    recipe_set(&recipe, "text.window", arena_format(arena, "%d", PROBE_WINDOW), NULL);
    if (!reading_load(reading, recipe.data, error))
        return false;
    const Split *splits = reading->dataset.splits;
    int64_t tokens = splits[SPLIT_TRAIN].count * splits[SPLIT_TRAIN].windows.stride;
    int64_t scored = splits[SPLIT_VAL].count ? splits[SPLIT_VAL].count * PROBE_WINDOW : tokens / 10;
    int64_t window = clamp64(scored / 2, PROBE_WINDOW, WINDOW);
    recipe.data.count = 0;
    recipe_set(&recipe, "text.window", arena_format(arena, "%" PRId64, window), NULL);
    if (!splits[SPLIT_VAL].count)
        recipe_set(&recipe, "holdout", tokens < 10000000 ? "0.1" : "0.01",
                   "The end of the text is not trained on, and decides when to stop.");
    if (!reading_load(reading, recipe.data, error))
        return false;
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
