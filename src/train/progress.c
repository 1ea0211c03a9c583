#include "train/progress.h"

#include <math.h>
#include <string.h>

const char *watch_text(Arena *arena, Watch watch)
{
    return arena_format(arena, "%s %s %s", watch.maximize ? "max" : "min",
                        watch.split ? watch.split : "no", watch.metric);
}

bool watch_parse(Arena *arena, const char *text, Watch *watch)
{
    const char *first = strchr(text, ' ');
    const char *second = first ? strchr(first + 1, ' ') : NULL;
    if (!second)
        return false;
    const char *split = arena_substring(arena, first + 1, (size_t)(second - first - 1));
    *watch = (Watch){.maximize = strncmp(text, "max", strlen("max")) == 0,
                     .split = strcmp(split, "no") == 0 ? NULL : split,
                     .metric = second + 1};
    return true;
}

const char *progress_to_json(Arena *arena, const Progress *progress)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "step", progress->step);
    json_put_integer(&json, "epoch", progress->epoch);
    json_put_number(&json, "seconds", progress->seconds);
    json_put_number(&json, "lr_scale", progress->lr_scale);
    json_put_integer(&json, "evaluated_step", progress->evaluated_step);
    json_put_integer(&json, "scored_step", progress->scored_step);
    json_put_bool(&json, "stopped_early", progress->stopped_early);
    json_put_bool(&json, "diverged", progress->diverged);

    json_begin_object(&json, "stretch");
    json_put_integer(&json, "samples", progress->stretch.samples);
    json_put_number(&json, "seconds", progress->stretch.seconds);
    json_begin_array(&json, "sums");
    for (int i = 0; i < progress->stretch.count; i++)
        json_put_number(&json, NULL, progress->stretch.sums[i]);
    json_end_array(&json);
    json_end_object(&json);

    json_begin_object(&json, "standing");
    json_put_string(&json, "monitor", progress->standing.monitor);
    json_put_number(&json, "best", progress->standing.best);
    json_put_integer(&json, "best_step", progress->standing.best_step);
    json_put_integer(&json, "since_best", progress->standing.since_best);
    json_put_integer(&json, "since_decision", progress->standing.since_decision);
    if (progress->standing.in_network_units)
        json_put_bool(&json, "in_network_units", true);
    json_end_object(&json);
    json_end_object(&json);
    return text_string(&text);
}

static Stretch read_stretch(Arena *arena, const Json *json)
{
    const Json *sums = json_get(json, "sums");
    Stretch stretch = {
        .samples = json_integer(json_get(json, "samples"), 0),
        .seconds = json_number(json_get(json, "seconds"), 0),
        .sums = ARENA_ARRAY(arena, double, json_count(sums)),
        .count = json_count(sums),
    };
    for (int i = 0; i < stretch.count; i++)
        stretch.sums[i] = json_number(json_at(sums, i), NAN);
    return stretch;
}

static Standing read_standing(const Json *json)
{
    return (Standing){
        .monitor = json_string(json_get(json, "monitor"), ""),
        .best = json_number(json_get(json, "best"), 0),
        .best_step = json_integer(json_get(json, "best_step"), 0),
        .since_best = json_integer(json_get(json, "since_best"), 0),
        .since_decision = json_integer(json_get(json, "since_decision"), 0),
        .in_network_units = json_bool(json_get(json, "in_network_units"), false),
    };
}

bool progress_from_json(Arena *arena, const char *text, Progress *progress)
{
    const Json *json = NULL;
    Error ignored;
    if (!json_parse(arena, text, strlen(text), &json, &ignored))
        return false;
    *progress = (Progress){
        .step = json_integer(json_get(json, "step"), -1),
        .epoch = json_integer(json_get(json, "epoch"), 0),
        .seconds = json_number(json_get(json, "seconds"), 0),
        .lr_scale = (float)json_number(json_get(json, "lr_scale"), 1),
        .evaluated_step = json_integer(json_get(json, "evaluated_step"), 0),
        .scored_step = json_integer(json_get(json, "scored_step"), 0),
        .stopped_early = json_bool(json_get(json, "stopped_early"), false),
        .diverged = json_bool(json_get(json, "diverged"), false),
        .stretch = read_stretch(arena, json_get(json, "stretch")),
        .standing = read_standing(json_get(json, "standing")),
    };
    return progress->step >= 0 && isfinite(progress->lr_scale);
}
