#include "cli/sweep_runs.h"

#include "report/records.h"
#include "sweep/folder.h"
#include "sweep/winner.h"

/* A sweep of 0.1.0 has a summary but no best.json, so its runs are ranked again. */
Names sweep_runs(Arena *arena, const char *path)
{
    Winner winner;
    Records records;
    if (winner_read(arena, path, &winner) ||
        !summary_is_own(path_join(arena, path, SWEEP_SUMMARY)) ||
        !records_read(arena, (Names){&path, .count = 1}, (Watch){0}, &records, &(Error){0}))
        return winner.runs;
    const Setting *best = records.settings.items;
    int count = records.are_repeats ? records.runs.count : best->count;
    for (int i = 0; best->tier == SETTING_FINISHED && i < count; i++)
        VEC_PUSH(arena, winner.runs, records.runs.items[i].path);
    return winner.runs;
}
