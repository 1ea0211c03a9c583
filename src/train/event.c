#include "train/event.h"

#include <math.h>
#include <string.h>

static const char *const kind_names[] = {
    [EVENT_START] = "start",           [EVENT_TRAIN] = "train", [EVENT_EVAL] = "eval",
    [EVENT_CHECKPOINT] = "checkpoint", [EVENT_END] = "end",
};

static const char *const reason_names[] = {
    [STOP_EPOCHS] = "epochs",     [STOP_STEPS] = "steps",   [STOP_TIME_LIMIT] = "time_limit",
    [STOP_EARLY] = "early_stop",  [STOP_TARGET] = "target", [STOP_SIGNAL] = "signal",
    [STOP_DIVERGED] = "diverged", [STOP_PAUSE] = "paused",
};

void sink_say(EventSink sink, EventKind kind, const char *format, ...)
{
    Arena arena = {0};
    Text text = {.arena = &arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&text, format, args);
    va_end(args);
    sink.report(sink.context, &(Event){.kind = kind, .note = text_string(&text)});
    arena_free(&arena);
}

static void drop_event(void *context, const Event *event)
{
    (void)context, (void)event;
}

EventSink sink_silent(void)
{
    return (EventSink){.report = drop_event};
}

/* Metrics are computed in fp32, so a double's further digits would be noise. */
static void put_metrics(JsonWriter *json, const Score *score)
{
    VEC_EACH (metric, score->metrics)
        json_put_float(json, metric->name, (float)metric->value);
}

static void put_seconds(JsonWriter *json, const Event *event)
{
    json_put_number(json, "seconds", round(event->seconds * 1e6) / 1e6);
}

static void put_start(JsonWriter *json, const StartEvent *start)
{
    json_put_string(json, "device", start->device);
    json_put_string(json, "engine", start->engine);
    json_put_string(json, "precision", start->precision);
    json_put_integer(json, "parameters", start->parameters);
    json_put_string(json, "out", start->out);
    json_put_integer(json, "steps_per_epoch", start->steps_per_epoch);
    if (start->total_steps)
        json_put_integer(json, "total_steps", start->total_steps);
    if (start->resumed_from)
        json_put_string(json, "resumed_from", start->resumed_from);
}

static void put_train(JsonWriter *json, const Event *event)
{
    json_put_integer(json, "epoch", event->epoch);
    put_seconds(json, event);
    put_metrics(json, &event->train.score);
    json_put_float(json, "lr", (float)event->train.lr);
    json_put_float(json, "samples_per_second", (float)event->train.samples_per_second);
}

static void put_eval(JsonWriter *json, const Event *event)
{
    json_put_integer(json, "epoch", event->epoch);
    json_put_string(json, "split", event->eval.score.split);
    json_put_integer(json, "samples", event->eval.score.samples);
    put_metrics(json, &event->eval.score);
    if (event->eval.best)
        json_put_bool(json, "best", true);
}

static void put_scores(JsonWriter *json, Scores scores)
{
    json_begin_object(json, "metrics");
    VEC_EACH (score, scores) {
        json_begin_object(json, score->split);
        put_metrics(json, score);
        json_end_object(json);
    }
    json_end_object(json);
}

static void put_end(JsonWriter *json, const Event *event)
{
    const EndEvent *end = &event->end;
    json_put_string(json, "reason", reason_names[end->reason]);
    json_put_string(json, "out", end->out);
    put_seconds(json, event);
    put_scores(json, end->scores);
    if (!end->best_step)
        return;
    json_begin_object(json, "best");
    json_put_integer(json, "step", end->best_step);
    json_put_string(json, "metric", end->monitor);
    json_put_float(json, "value", (float)end->best);
    json_put_string(json, "split", end->monitored_split);
    if (end->best_scores.count)
        put_scores(json, end->best_scores);
    json_end_object(json);
}

int64_t end_event_best_step(const Json *end)
{
    const Json *best = json_get(end, "best");
    return json_get(best, "metrics") ? json_integer(json_get(best, "step"), 0) : 0;
}

const Json *end_event_scores(const Json *end)
{
    return json_get(end_event_best_step(end) ? json_get(end, "best") : end, "metrics");
}

bool end_event_is_pause(const Json *end)
{
    return strcmp(json_string(json_get(end, "reason"), ""), reason_names[STOP_PAUSE]) == 0;
}

const char *event_json(Arena *arena, const Event *event)
{
    if (event->kind > EVENT_END)
        return NULL;
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_string(&json, "event", kind_names[event->kind]);
    json_put_integer(&json, "step", event->step);
    if (event->kind == EVENT_START)
        put_start(&json, &event->start);
    else if (event->kind == EVENT_TRAIN)
        put_train(&json, event);
    else if (event->kind == EVENT_EVAL)
        put_eval(&json, event);
    else if (event->kind == EVENT_CHECKPOINT)
        json_put_string(&json, "path", event->path);
    else
        put_end(&json, event);
    json_end_object(&json);
    return text_string(&text);
}

const Json *end_event_find(Arena *arena, const char *lines)
{
    size_t length = strlen(lines);
    const char *newline = length ? memrchr(lines, '\n', length - 1) : NULL;
    const char *line = newline ? newline + 1 : lines;
    const Json *event = NULL;
    Error ignored;
    return json_parse(arena, line, strlen(line), &event, &ignored) && json_get(event, "reason")
               ? event
               : NULL;
}
