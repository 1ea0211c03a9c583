#include "sweep/sweep.h"
#include "base/clock.h"
#include "cli/command.h"
#include "sweep/worker.h"
#include "sweep/worker_set.h"

#include <math.h>
#include <string.h>

typedef struct {
    Invocation *invocation;
    double began; /* when the first trial did; 0 until then */
} SweepDisplay;

static void print_end(Arena *arena, const TrialOutcome *outcome)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    for (int i = 0; i < outcome->end->count; i++) {
        const Json *item = &outcome->end->items[i];
        if (strcmp(item->key, "reason") == 0 && end_event_is_pause(outcome->end))
            json_put_string(&json, item->key, "pruned");
        else
            json_put_value(&json, item->key, item);
    }
    trials_put(&json, "overrides", outcome->results->trials, outcome->trial);
    json_end_object(&json);
    terminal_print_json(text_string(&text));
}

static void print_score(Arena *arena, const char *label, const TrialOutcome *outcome)
{
    ScoreName by = outcome->results->ranked_by;
    double score = summary_score(outcome->end, by);
    if (!isnan(score))
        label = arena_format(arena, "%s  %s %s %s", label, by.split, by.metric,
                             format_metric(arena, score));
    terminal_print(stderr, STYLE_PLAIN, "%s%s\n", label,
                   end_event_is_pause(outcome->end)    ? "  (pruned)"
                   : end_event_best_step(outcome->end) ? "  (best weights)"
                                                       : "");
}

static void show_progress(void *context, const SweepProgress *progress)
{
    SweepDisplay *display = context;
    const SweepResults *results = progress->results;
    Arena arena = {0};
    Text words = {.arena = &arena};
    display->began = display->began > 0 ? display->began : clock_seconds();
    if (progress->share > 0)
        text_printf(&words, "%s left  ",
                    format_duration(&arena, (clock_seconds() - display->began) *
                                                (1 / progress->share - 1)));
    text_printf(&words, "%d/%d done  %d running", progress->ended, results->trials->count,
                progress->running);
    if (!isnan(progress->best))
        text_printf(&words, "  best %s %s %s", results->ranked_by.split, results->ranked_by.metric,
                    format_metric(&arena, progress->best));
    display_bar(&display->invocation->display, progress->share, text_string(&words));
    arena_free(&arena);
}

static void show_trial(void *context, const TrialOutcome *outcome)
{
    SweepDisplay *display = context;
    Arena arena = {0};
    const Trials *trials = outcome->results->trials;
    const char *label = arena_format(&arena, "[%d/%d] %s", outcome->ended, trials->count,
                                     trials_name(&arena, trials, outcome->trial));
    display_clear(&display->invocation->display);
    if (outcome->end && display->invocation->json)
        print_end(&arena, outcome);
    if (outcome->status != 0) {
        terminal_print(stderr, STYLE_ERROR, "%s  failed with status %d\n", label, outcome->status);
        terminal_print_message(STYLE_ERROR, "nntrain: ", outcome->message);
    } else if (!display->invocation->display.quiet) {
        print_score(&arena, label, outcome);
    }
    arena_free(&arena);
}

static void print_table(Arena *arena, const Summary *summary)
{
    size_t columns = 2 + (size_t)summary->axes.count + (size_t)summary->scores.count +
                     summary->any_pruned + summary->any_stopped_early;
    Listing listing = {.arena = arena,
                       .layout = memset(arena_alloc(arena, columns + 1, 1), 'l', columns)};
    listing_add(&listing, "rank");
    VEC_EACH (axis, summary->axes)
        listing_add(&listing, "%s", axis->key);
    listing_add(&listing, "runs");
    VEC_EACH (name, summary->scores)
        listing_add(&listing, "%s %s", name->split, name->metric);
    if (summary->any_pruned)
        listing_add(&listing, "pruned");
    if (summary->any_stopped_early)
        listing_add(&listing, "weights");
    VEC_EACH (setting, summary->settings) {
        listing_add(&listing, "%d", (int)(setting - summary->settings.items) + 1);
        VEC_EACH (axis, summary->axes)
            listing_add(&listing, "%s", trials_value(axis, setting->trial));
        listing_add(&listing, "%d/%d", setting->runs, summary->results->trials->repeats);
        VEC_EACH (name, summary->scores) {
            Spread spread = summary_spread(summary, setting, *name);
            const char *mean = isnan(spread_mean(spread)) ? "-" : format_metric(arena, spread.mean);
            if (isnan(spread_deviation(spread)))
                listing_add(&listing, "%s", mean);
            else
                listing_add(&listing, "%s \u00B1 %.2g", mean, spread_deviation(spread));
        }
        if (setting->pruned_at)
            listing_add(&listing, "at step %s", format_count(arena, setting->pruned_at));
        else if (summary->any_pruned)
            listing_add(&listing, "-");
        if (summary->any_stopped_early)
            listing_add(&listing, "%s", summary_weights(setting));
    }
    listing_print(&listing, stdout);
}

static void show_ranking(void *context, const Summary *summary)
{
    Invocation *invocation = ((SweepDisplay *)context)->invocation;
    display_clear(&invocation->display);
    if (!invocation->json)
        print_table(invocation->arena, summary);
    terminal_flush();
}

/* 0 if the flag was not given. */
static bool read_count(const Arguments *arguments, const char *flag, int most, int *count,
                       Error *error)
{
    int64_t given = 0;
    bool ok =
        !arguments_has(arguments, flag) || arguments_count(arguments, flag, most, &given, error);
    *count = (int)given;
    return ok;
}

static bool run(Invocation *invocation, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    SweepOptions options = {.config = arguments->operands.items[0],
                            .out = arguments_value(arguments, "--out"),
                            .axes = arguments->overrides,
                            .prune = arguments_has(arguments, "--prune"),
                            .resume = arguments_has(arguments, "--resume"),
                            .sink = display_sink(&invocation->display),
                            .progressed = show_progress,
                            .trial_ended = show_trial,
                            .ranked = show_ranking,
                            .context = &(SweepDisplay){.invocation = invocation}};
    if (!command_join_world(invocation, error) ||
        !read_count(arguments, "--jobs", SWEEP_MOST_JOBS, &options.jobs, error) ||
        !read_count(arguments, "--trials", TRIALS_MAX, &options.draws, error) ||
        !read_count(arguments, "--folds", TRIALS_MAX, &options.folds, error))
        return false;
    if (!options.out)
        return error_set(error, STATUS_INPUT, "a sweep needs --out DIR, the folder for its runs");
    if (options.folds == 1)
        return error_set(error, STATUS_INPUT,
                         "--folds needs at least 2; data.holdout makes one split");
    options.world = invocation->world;
    return sweep_run(invocation->arena, &options, &invocation->signal, error);
}

static const Flag flags[] = {
    {.name = "--out",
     .value = "DIR",
     .help = "The folder for the runs, summary.csv and best.yaml."},
    {.name = "--trials", .value = "N", .help = "Draw N settings at random, in place of the grid."},
    {.name = "--prune", .help = "Halve the settings after 1/8, 1/4 and 1/2 of the steps."},
    {.name = "--folds", .value = "K", .help = "Score each setting by K-fold cross-validation."},
    {.name = "--jobs", .value = "N", .help = "Trials at once (as many as is fastest)."},
    {.name = "--resume", .help = "Finish what is unfinished."},
    {.name = "--quiet", .help = "Show only failures and the ranking."},
    {0},
};

const Command sweep_command = {
    .name = "sweep",
    .usage = "CONFIG KEY=A,B,C ... --out DIR [--trials N] [--prune] [--folds K] [--jobs N] "
             "[--resume] [--quiet]",
    .summary = "Train many settings of a config, and rank them.",
    .details = "Values are split at commas outside brackets. With --trials, a key may have a\n"
               "range: optimizer.lr='log(1e-5..1e-1)' or 'uniform(0..0.5)'. With seed=1,2,3 or\n"
               "--folds, the ranking gives the mean and standard deviation of each setting.\n",
    .syntax = {.flags = flags, .operand = "a config", .most_operands = 1, .takes_overrides = true},
    .run = run,
};

static bool run_worker(Invocation *invocation, Error *error)
{
    const Arguments *arguments = &invocation->arguments;
    int64_t place = 0;
    int64_t cores = 0;
    return arguments_count(arguments, "--place", INT32_MAX, &place, error) &&
           arguments_count(arguments, "--cores", INT32_MAX, &cores, error) &&
           worker_run((WorkerOptions){(int)place - 1, (int)cores}, &invocation->signal, error);
}

static const Flag worker_flags[] = {
    {.name = "--place", .value = "N", .help = "Among the workers of this machine."},
    {.name = "--cores", .value = "N", .help = "That it may use."},
    {0},
};

const Command sweep_worker_command = {
    .name = WORKER_COMMAND,
    .usage = "--place N --cores N",
    .summary = "Train the trials that a sweep sends. Only a sweep starts it.",
    .details = "",
    .syntax = {.flags = worker_flags},
    .run = run_worker,
};
