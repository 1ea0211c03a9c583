#include "config/resolved.h"
#include "fuzz/targets.h"
#include "train/experiment.h"

#include <string.h>

/* Everything from a config's text to its graphs, for small labelled images. It opens no files. */
static const char *build(Arena *arena, const char *text, Error *error)
{
    static const Field fields[] = {
        {"x", .rank = 3, .dim = {6, 6, 2}, .bytes = true, .scale = 1},
        {"y", .bytes = true, .classes.count = 3, .scale = 1},
    };
    Experiment *experiment = ARENA_NEW(arena, Experiment);
    if (!config_parse_embedded(&experiment->config, arena, "input", text, (Overrides){0}, error) ||
        !experiment_read(experiment, error))
        return NULL;
    if (!experiment->data.generate) {
        experiment->dataset.fields = (Fields){fields, COUNT_OF(fields)};
        experiment->dataset.splits[SPLIT_TRAIN].count = 10;
    }
    return experiment_build(experiment, error) ? config_resolved(&experiment->config) : NULL;
}

bool fuzz_program(Arena *arena, Bytes input, Error *error)
{
    const char *resolved = build(arena, (const char *)input.data, error);
    if (!resolved)
        return false;
    const char *again = build(arena, resolved, error);
    if (!again || strcmp(again, resolved) != 0)
        BUG("the resolved config\n%sgave\n%s", resolved, again ? again : error->message);
    return true;
}
