#include "report/report.h"

#include "cli/scoring.h"
#include "sweep/winner.h"
#include "train/run_dir.h"
#include "train/sources.h"

#include <unistd.h>

/* A run that was copied away from its data still has curves worth showing. But what overrides ask
 * for must work. */
static bool examine(Invocation *invocation, const Record *run, Findings *findings, Error *error)
{
    Names operands = {0};
    VEC_PUSH(invocation->arena, operands, run->path);
    invocation->arguments.operands = operands;
    Scoring scoring;
    if (scoring_run(invocation, SCORE_FOR_REPORT, &scoring, error)) {
        *findings = scoring.findings;
        return true;
    }
    if (invocation->arguments.overrides.count)
        return false;
    sink_warn(display_sink(&invocation->display), "the report shows no predictions: %s",
              error->message);
    *findings = (Findings){.failure = arena_string(invocation->arena, error->message)};
    return true;
}

/* A name that the user did not choose replaces only an earlier report. */
static bool default_path(Arena *arena, const char *folder, const char **path, Error *error)
{
    *path = path_join(arena, folder, RUN_REPORT);
    return access(*path, F_OK) != 0 || run_dir_is_report(*path) ||
           error_set(error, STATUS_INPUT,
                     "%s is not one of nntrain's reports; name the page with -o", *path);
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    Names operands = invocation->arguments.operands;
    const char *only = operands.count == 1 ? operands.items[0] : NULL;
    const char *path = arguments_value(&invocation->arguments, "-o");
    if (path && !path_ends_with(path, ".html"))
        return error_set(error, STATUS_INPUT, "-o takes a name that ends in .html, not '%s'", path);
    if (!path && !default_path(arena, only, &path, error))
        return false;

    const char *title = only ? path_name(arena, path_absolute(arena, only)) : "Comparison";
    Winner winner = {0};
    if (only)
        winner_read(arena, only, &winner);
    Records records;
    Findings findings;
    Text page = {.arena = arena};
    if (!sources_check_output(path, (Names){0}, NULL, error) ||
        !records_read(arena, operands, winner.ranked_by, &records, error) ||
        !examine(invocation, records.runs.items, &findings, error) ||
        !report_write(&page, title, &records, &findings, error) ||
        !file_write(path, page.bytes, page.length, error))
        return false;
    command_tell_written(invocation, "report", path);
    return true;
}

static const Flag flags[] = {
    {.name = "-o", .value = "FILE", .help = "The page (report.html, in RUN_DIR if there is one)."},
    QUIET_FLAG,
    {0},
};

const Command report_command = {
    .name = "report",
    .usage = "RUN_DIR ... [KEY=VALUE ...] [-o FILE.html] [--quiet]",
    .summary = "Write one HTML page on a run, several runs or a sweep.",
    .details = "It has the curves, what differs between the configs, and the best run's\n"
               "predictions: confusion, ROC and mistakes, predicted against actual, or masks.\n"
               "data.path=PATH finds data that has moved.\n",
    .syntax = {.flags = flags,
               .operand = "a run directory",
               .most_operands = INT32_MAX,
               .takes_overrides = true},
    .run = run,
};
