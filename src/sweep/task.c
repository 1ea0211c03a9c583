#include "sweep/task.h"

#include <stdlib.h>

/* JSON holds only UTF-8, and a path may be any bytes. So those past ASCII are spelt as in a URL. */
static void put_bytes(JsonWriter *json, const char *key, const char *bytes)
{
    Text text = {.arena = json->text->arena};
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++)
        text_printf(&text, *at == '%' || *at >= 0x80 ? "%%%02x" : "%c", *at);
    json_put_string(json, key, text_string(&text));
}

static const char *get_bytes(Arena *arena, const Json *json)
{
    Text bytes = {.arena = arena};
    for (const char *at = json_string(json, ""); *at; at += *at == '%' ? 3 : 1)
        text_printf(&bytes, "%c",
                    *at == '%' ? (int)strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
    return text_string(&bytes);
}

const char *task_to_line(Arena *arena, const Task *task)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "kind", task->kind);
    json_put_integer(&json, "number", task->number);
    put_bytes(&json, "folder", task->folder);
    json_begin_array(&json, "words");
    VEC_EACH (word, task->words)
        put_bytes(&json, NULL, *word);
    json_end_array(&json);
    json_put_string(&json, "data", task->data);
    if (task->elder)
        put_bytes(&json, "elder", task->elder);
    json_put_number(&json, "pause", task->pause);
    json_put_integer(&json, "at_once", task->at_once);
    json_end_object(&json);
    text_puts(&text, "\n");
    return text_string(&text);
}

static int get_int(const Json *json, const char *key)
{
    return (int)json_integer(json_get(json, key), 0);
}

Task task_from_json(Arena *arena, const Json *json)
{
    Task task = {.kind = get_int(json, "kind"),
                 .number = get_int(json, "number"),
                 .folder = get_bytes(arena, json_get(json, "folder")),
                 .data = json_string(json_get(json, "data"), NULL),
                 .pause = json_number(json_get(json, "pause"), 0),
                 .at_once = get_int(json, "at_once")};
    if (json_get(json, "elder"))
        task.elder = get_bytes(arena, json_get(json, "elder"));
    const Json *words = json_get(json, "words");
    for (int i = 0; i < json_count(words); i++)
        VEC_PUSH(arena, task.words, get_bytes(arena, json_at(words, i)));
    return task;
}

static void put_demands(JsonWriter *json, const Demands *demands)
{
    json_put_string(json, "split", demands->split);
    json_put_string(json, "metric", demands->metric);
    json_put_string(json, "data", demands->data);
    json_put_integer(json, "maximize", demands->maximize);
    json_put_integer(json, "unscored", demands->unscored);
    json_put_integer(json, "has_own_val", demands->has_own_val);
    json_put_integer(json, "has_length", demands->has_length);
    json_put_integer(json, "gpus", demands->gpus);
    json_put_integer(json, "best_at_once", demands->best_at_once);
    json_put_integer(json, "most_at_once", demands->most_at_once);
}

const char *reply_to_line(Arena *arena, const Reply *reply)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "kind", reply->kind);
    json_put_integer(&json, "number", reply->number);
    json_put_integer(&json, "status", reply->status);
    json_put_number(&json, "progress", reply->progress);
    json_put_string(&json, "message", reply->message);
    json_put_string(&json, "end", reply->end);
    if (reply->demands.metric)
        put_demands(&json, &reply->demands);
    json_end_object(&json);
    text_puts(&text, "\n");
    return text_string(&text);
}

Reply reply_from_json(const Json *json)
{
    return (Reply){.kind = get_int(json, "kind"),
                   .number = get_int(json, "number"),
                   .status = get_int(json, "status"),
                   .progress = json_number(json_get(json, "progress"), 0),
                   .message = json_string(json_get(json, "message"), ""),
                   .end = json_string(json_get(json, "end"), ""),
                   .demands = {.split = json_string(json_get(json, "split"), ""),
                               .metric = json_string(json_get(json, "metric"), ""),
                               .data = json_string(json_get(json, "data"), ""),
                               .maximize = get_int(json, "maximize"),
                               .unscored = get_int(json, "unscored"),
                               .has_own_val = get_int(json, "has_own_val"),
                               .has_length = get_int(json, "has_length"),
                               .gpus = get_int(json, "gpus"),
                               .best_at_once = get_int(json, "best_at_once"),
                               .most_at_once = get_int(json, "most_at_once")}};
}
