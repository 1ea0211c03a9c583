/* What starts a run, and what reads a run's own output back. */
#include "cli/arguments.h"
#include "fuzz/targets.h"
#include "report/sections.h"
#include "sweep/summary.h"
#include "train/progress.h"
#include "train/run_log.h"
#include "world/world.h"

#include <stdlib.h>
#include <string.h>

/* A NULL follows the last. */
static Names split_lines(Arena *arena, Bytes input)
{
    Names lines = {0};
    char *rest = arena_string(arena, (const char *)input.data);
    while (rest)
        VEC_PUSH(arena, lines, strsep(&rest, "\n"));
    VEC_PUSH(arena, lines, NULL);
    lines.count--;
    return lines;
}

/* Each line is an argument. */
bool fuzz_arguments(Arena *arena, Bytes input, Error *error)
{
    static const Flag flags[] = {
        {.name = "--count", .value = "N"},
        {.name = "--input", .value = "FILE", .repeats = true},
        {.name = "--resume", .value = "FILE", .value_is_optional = true},
        {0},
    };
    /* With no room for an operand, no word is looked up as a file. */
    static const Syntax syntax = {.flags = flags, .takes_overrides = true};
    Names words = split_lines(arena, input);
    Arguments arguments;
    int64_t count = 0;
    if (!arguments_parse(arena, &syntax, (char *const *)words.items, &arguments, error) ||
        !arguments_count(&arguments, "--count", 100, &count, error))
        return false;
    PROMISE(count >= 1 && count <= 100 && arguments.operands.count == 0);
    VEC_EACH (use, arguments.flags)
        PROMISE(use->value ? *use->value : !use->flag->value || use->flag->value_is_optional);
    return true;
}

/* Each line is the value of one of mpirun's and Slurm's variables. An empty one leaves it unset. */
bool fuzz_launcher(Arena *arena, Bytes input, Error *error)
{
    (void)error;
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        "SLURM_TASK_PID", "SLURM_STEP_ID"};
    Names values = split_lines(arena, input);
    for (int i = 0; i < COUNT_OF(names) && i < values.count; i++)
        if (*values.items[i])
            setenv(names[i], values.items[i], 1);
    PROMISE(world_launched() >= 1);
    for (int i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
    return true;
}

bool fuzz_progress(Arena *arena, Bytes input, Error *error)
{
    Progress progress;
    if (!progress_from_json(arena, (const char *)input.data, &progress))
        return error_set(error, STATUS_INPUT, "not a progress");
    const char *written = progress_to_json(arena, &progress);
    PROMISE(progress_from_json(arena, written, &progress));
    PROMISE(strcmp(progress_to_json(arena, &progress), written) == 0);
    return true;
}

/* Any bytes will do, since a resume cuts out whatever it cannot read. */
bool fuzz_run_log(Arena *arena, Bytes input, Error *error)
{
    (void)error;
    char *text = arena_copy(arena, input.data, input.size);
    bool ended = false;
    bool still_ended = false;
    size_t kept = run_log_cut(text, input.size, 14, &ended);
    PROMISE(kept <= input.size && (!kept || text[kept - 1] == '\n'));
    PROMISE(run_log_cut(text, kept, 14, &still_ended) == kept && still_ended == ended);
    return true;
}

/* From a metrics.jsonl to a report's tables and charts, of one run and of two. */
bool fuzz_report(Arena *arena, Bytes input, Error *error)
{
    Record run = {.path = "run", .name = "run", .config = "seed: 1"};
    if (!record_parse_log(arena, &run, "input", input, error))
        return false;
    Records records = {.ranked_by = {.split = "val", .metric = "loss"}};
    Text page = {.arena = arena};
    VEC_PUSH(arena, records.runs, run);
    PROMISE(records_rank(arena, &records, error));
    section_figures(&page, &records);
    section_curves(&page, &records);
    run.steps_per_epoch++;
    VEC_PUSH(arena, records.runs, run);
    PROMISE(records_rank(arena, &records, error));
    Differences differences;
    PROMISE(differences_find(arena, &records, &differences, error));
    section_ranking(&page, &records, &differences);
    section_keys(&page, &records, &differences);
    section_curves(&page, &records);
    PROMISE(!strstr(text_string(&page), "<script"));
    return true;
}

/* Each line is the end event of one of a sweep's trials. One that is not JSON has failed. */
bool fuzz_summary(Arena *arena, Bytes input, Error *error)
{
    Names axes = {0};
    Trials trials;
    VEC_PUSH(arena, axes, "optimizer.lr=0.1,0.01");
    VEC_PUSH(arena, axes, "seed=1,2");
    PROMISE(trials_parse(arena, axes, 0, &trials, error) && trials_make_grid(&trials, error));
    Names lines = split_lines(arena, input);
    const Json **ends = ARENA_ARRAY(arena, const Json *, (size_t)trials.count);
    for (int i = 0; i < trials.count && i < lines.count; i++)
        json_parse(arena, lines.items[i], strlen(lines.items[i]), &ends[i], error);
    SweepResults results = {
        &trials, ends, {"val", "loss"}, .maximize = input.size % 2, .rungs = (int[4]){0}};
    Summary summary = summary_make(arena, &results, RANK_FINALLY);
    return summary_write(arena, &summary, "/dev/null", error);
}
