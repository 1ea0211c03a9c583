#include "sweep/sweep.h"
#include "base/table.h"
#include "cli/command.h"

#include <math.h>
#include <string.h>

typedef struct {
    const Invocation *invocation;
    Table warnings; /* those shown so far */
} SweepDisplay;

static void print_end(Arena *arena, const TrialOutcome *outcome)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    for (int i = 0; i < outcome->end->count; i++)
        json_put_value(&json, outcome->end->items[i].key, &outcome->end->items[i]);
    trials_put(&json, "overrides", outcome->results->trials, outcome->trial);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

/* Trials tend to give the same warnings, so each is shown once. */
static void pass_on_warnings(SweepDisplay *display, const char *lines)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        int fresh = (int)display->warnings.count;
        if (table_intern(&display->warnings, lines, length, fresh) == fresh)
            terminal_print(stderr, STYLE_WARNING, "%.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

static void print_score(Arena *arena, const char *label, const TrialOutcome *outcome)
{
    ScoreName by = outcome->results->ranked_by;
    const Json *value = json_get(json_get(end_event_scores(outcome->end), by.split), by.metric);
    if (value && value->kind == JSON_NUMBER)
        label = arena_format(arena, "%s  %s %s %s", label, by.split, by.metric,
                             format_metric(arena, value->number));
    terminal_print(stderr, STYLE_PLAIN, "%s%s\n", label,
                   end_event_best_step(outcome->end) ? "  (best weights)" : "");
}

static void show_trial(void *context, const TrialOutcome *outcome)
{
    SweepDisplay *display = context;
    Arena arena = {0};
    const Trials *trials = outcome->results->trials;
    const char *label = arena_format(&arena, "[%d/%d] %s", outcome->ended, trials->count,
                                     trials_name(&arena, trials, outcome->trial));
    if (outcome->end && display->invocation->json)
        print_end(&arena, outcome);
    if (outcome->status != 0) {
        terminal_print(stderr, STYLE_ERROR, "%s  failed with status %d\n", label, outcome->status);
        terminal_print_lines(stderr, STYLE_ERROR, outcome->messages);
    } else {
        pass_on_warnings(display, outcome->messages);
        if (!display->invocation->display.quiet)
            print_score(&arena, label, outcome);
    }
    arena_free(&arena);
}

static void print_table(Arena *arena, const Summary *summary)
{
    size_t columns = 2 + (size_t)summary->axes.count + (size_t)summary->measures.count +
                     summary->any_stopped_early;
    Listing listing = {.arena = arena,
                       .layout = memset(arena_alloc(arena, columns + 1, 1), 'l', columns)};
    listing_add(&listing, "rank");
    VEC_EACH (axis, summary->axes)
        listing_add(&listing, "%s", axis->key);
    listing_add(&listing, "runs");
    VEC_EACH (measure, summary->measures)
        listing_add(&listing, "%s %s", measure->split, measure->metric);
    if (summary->any_stopped_early)
        listing_add(&listing, "weights");
    VEC_EACH (group, summary->groups) {
        listing_add(&listing, "%d", (int)(group - summary->groups.items) + 1);
        VEC_EACH (axis, summary->axes)
            listing_add(&listing, "%s", trials_value(axis, group->trial));
        listing_add(&listing, "%d/%d", group->runs, summary->seeds.values.count);
        VEC_EACH (measure, summary->measures) {
            Spread spread = summary_spread(summary, group, *measure);
            const char *mean = isnan(spread.mean) ? "-" : format_metric(arena, spread.mean);
            if (isnan(spread.sd))
                listing_add(&listing, "%s", mean);
            else
                listing_add(&listing, "%s \u00B1 %.2g", mean, spread.sd);
        }
        if (summary->any_stopped_early)
            listing_add(&listing, "%s", summary_weights(group));
    }
    listing_print(&listing, stdout);
}

static void show_ranking(void *context, const Summary *summary)
{
    const Invocation *invocation = ((SweepDisplay *)context)->invocation;
    if (!invocation->json)
        print_table(invocation->arena, summary);
}

static bool run(Invocation *invocation, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    SweepDisplay display = {invocation, .warnings = {.arena = invocation->arena}};
    SweepOptions options = {.config = arguments->operands.items[0],
                            .out = arguments_value(arguments, "--out"),
                            .axes = arguments->overrides,
                            .resume = arguments_has(arguments, "--resume"),
                            .sink = display_sink(&invocation->display),
                            .trial_ended = show_trial,
                            .ranked = show_ranking,
                            .context = &display};
    if (!options.out)
        return error_set(error, STATUS_INPUT, "a sweep needs --out DIR, the folder for its runs");
    if (world_launched() > 1)
        return error_set(
            error, STATUS_INPUT,
            "a sweep starts its own processes; run it without mpirun or srun, and with --jobs N");
    int64_t jobs = 1;
    if (!arguments_count(arguments, "--jobs", SWEEP_MOST_JOBS, &jobs, error))
        return false;
    options.jobs = (int)jobs;
    return sweep_run(invocation->arena, &options, &invocation->signal, error);
}

static const Flag flags[] = {
    {.name = "--out", .value = "DIR", .help = "The folder for the runs and summary.csv."},
    {.name = "--jobs", .value = "N", .help = "Trials at once, spread over the GPUs and cores (1)."},
    {.name = "--resume", .help = "Finish what is unfinished."},
    {.name = "--quiet", .help = "Show only failures and the ranking."},
    {0},
};

const Command sweep_command = {
    .name = "sweep",
    .usage = "CONFIG KEY=A,B,C ... --out DIR [--jobs N] [--resume] [--quiet]",
    .summary = "Train every combination of some values, and rank them.",
    .details = "Values are split at commas outside brackets. With seed=1,2,3 the ranking gives\n"
               "the mean and standard deviation over the seeds.\n",
    .syntax = {.flags = flags, .operand = "a config", .most_operands = 1, .takes_overrides = true},
    .run = run,
};
