#include "cli/scoring.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A matrix of more would not fit a terminal. */
enum { MOST_PRINTED_CLASSES = 30 };

static bool asked_split(const Arguments *arguments, int *split, Error *error)
{
    const char *name = arguments_value(arguments, "--split");
    *split = name ? split_find(name) : SCORE_HELD_OUT;
    return !name || *split >= 0 ||
           error_set(error, STATUS_INPUT, "--split takes train, val or test, not '%s'", name);
}

static void put_confusion(JsonWriter *json, const Confusion *confusion)
{
    int classes = confusion->classes->count;
    json_begin_array(json, "classes");
    for (int i = 0; i < classes; i++) {
        json_begin_object(json, NULL);
        classes_put(json, "label", confusion->classes, i);
        json_put_integer(json, "samples", confusion->counts[i].actual);
        json_put_float(json, "precision", (float)class_precision(confusion->counts[i]));
        json_put_float(json, "recall", (float)class_recall(confusion->counts[i]));
        json_end_object(json);
    }
    json_end_array(json);
    if (!confusion->matrix)
        return;
    json_begin_array(json, "confusion");
    for (int actual = 0; actual < classes; actual++) {
        json_begin_array(json, NULL);
        for (int predicted = 0; predicted < classes; predicted++)
            json_put_integer(json, NULL, confusion->matrix[actual * classes + predicted]);
        json_end_array(json);
    }
    json_end_array(json);
}

/* The eval event, with a classifier's members added at its end. */
static void print_json(Arena *arena, const Scoring *scoring)
{
    const char *event = event_json(arena, &scoring->event);
    Text text = {.arena = arena};
    text_append(&text, event, strlen(event) - 1);
    JsonWriter json = {.text = &text, .after_value = true};
    if (scoring->confusion)
        put_confusion(&json, scoring->confusion);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static const char *format_share(Arena *arena, double share)
{
    return isnan(share) ? "-" : arena_format(arena, "%.4f", share);
}

static void print_classes(Arena *arena, const Confusion *confusion)
{
    Listing listing = {.arena = arena, .layout = "lrrr"};
    listing_add_words(&listing, (const char *[]){"class", "samples", "precision", "recall", NULL});
    for (int i = 0; i < confusion->classes->count; i++) {
        ClassCounts counts = confusion->counts[i];
        listing_add(&listing, "%s", classes_name(arena, confusion->classes, i));
        listing_add(&listing, "%s", format_count(arena, counts.actual));
        listing_add(&listing, "%s", format_share(arena, class_precision(counts)));
        listing_add(&listing, "%s", format_share(arena, class_recall(counts)));
    }
    terminal_print(stdout, STYLE_PLAIN, "\n");
    listing_print(&listing, stdout);
}

static void print_matrix(Arena *arena, const Confusion *confusion)
{
    int classes = confusion->classes->count;
    char layout[MOST_PRINTED_CLASSES + 2] = "l";
    memset(layout + 1, 'r', (size_t)classes);
    Listing listing = {.arena = arena, .layout = layout};
    listing_add(&listing, "actual \\ predicted");
    for (int i = 0; i < classes; i++)
        listing_add(&listing, "%s", classes_name(arena, confusion->classes, i));
    for (int actual = 0; actual < classes; actual++) {
        listing_add(&listing, "%s", classes_name(arena, confusion->classes, actual));
        for (int predicted = 0; predicted < classes; predicted++) {
            int64_t count = confusion->matrix[actual * classes + predicted];
            listing_add(&listing, "%s", count ? arena_format(arena, "%" PRId64, count) : ".");
        }
    }
    terminal_print(stdout, STYLE_PLAIN, "\n");
    listing_print(&listing, stdout);
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    int split = SCORE_HELD_OUT;
    Scoring scoring;
    if (!asked_split(&invocation->arguments, &split, error) ||
        !scoring_run(invocation, split, &scoring, error))
        return false;
    if (invocation->json) {
        print_json(arena, &scoring);
        return true;
    }
    const Score *score = &scoring.event.eval.score;
    terminal_print(stdout, STYLE_PLAIN, "%s  %s samples  %s\n", score->split,
                   format_count(arena, score->samples), format_score(arena, score));
    if (scoring.confusion)
        print_classes(arena, scoring.confusion);
    if (scoring.confusion && scoring.confusion->classes->count <= MOST_PRINTED_CLASSES)
        print_matrix(arena, scoring.confusion);
    return true;
}

static const Flag flags[] = {
    {.name = "--split", .value = "NAME", .help = "train, val or test (test, or else val)."},
    QUIET_FLAG,
    {0},
};

const Command eval_command = {
    .name = "eval",
    .usage = "CHECKPOINT|CONFIG [KEY=VALUE ...] [--split NAME] [--quiet]",
    .summary = "Score a model on a split of the data.",
    .details = "A run directory stands for its last weights, or its best if it stopped early.\n"
               "With a config, weights=FILE gives them. data.test=PATH scores other data.\n"
               "A classifier also gets each class's precision and recall, and its confusion.\n",
    .syntax = {.flags = flags,
               .operand = "a checkpoint or a config",
               .most_operands = 1,
               .takes_overrides = true,
               .stray = "data.test=PATH scores other data"},
    .run = run,
};
