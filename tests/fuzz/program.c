#include "config/resolved.h"
#include "fuzz/targets.h"
#include "sweep/trials.h"
#include "train/experiment.h"

#include <limits.h>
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

/* Each line is an argument of `sweep`. */
bool fuzz_sweep(Arena *arena, Bytes input, Error *error)
{
    Names arguments = {0};
    char *rest = arena_string(arena, (const char *)input.data);
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n"))
        if (strchr(line, '='))
            VEC_PUSH(arena, arguments, line);
    Trials trials;
    if (!trials_parse(arena, arguments, 0, &trials, error) ||
        (!trials_make_grid(&trials, error) && !trials_draw(arena, &trials, 3, 1, error)))
        return false;
    const char *name = trials_name(arena, &trials, trials.count - 1);
    PROMISE(!strchr(name, '/') && strlen(name) <= NAME_MAX);
    Text text = {.arena = arena};
    const Json *json = NULL;
    trials_put(&(JsonWriter){.text = &text}, NULL, &trials, trials.count - 1);
    PROMISE(json_parse(arena, text.bytes, text.length, &json, error));
    return true;
}
