#include "hub/settings.h"

#include <string.h>

const Json *settings_get(Arena *arena, const Json *settings, const char *path)
{
    while (settings && *path) {
        size_t length = strcspn(path, ".");
        settings = json_get(settings, arena_substring(arena, path, length));
        path += length + (path[length] == '.');
    }
    return settings && settings->kind != JSON_NULL ? settings : NULL;
}

const Json *settings_with(Arena *arena, const Json *object, const char *key, const Json *value)
{
    int count = object && object->kind == JSON_OBJECT ? object->count : 0;
    const Json *old = json_get(object, key);
    Json *items = ARENA_ARRAY(arena, Json, count + 1);
    Json *copy = ARENA_NEW(arena, Json);
    *copy = (Json){JSON_OBJECT, .items = items};
    for (int i = 0; i < count + !old; i++) {
        bool is_kept = i < count && &object->items[i] != old;
        if (!is_kept && !value)
            continue;
        items[copy->count] = is_kept ? object->items[i] : *value;
        items[copy->count++].key = is_kept ? object->items[i].key : key;
    }
    return copy;
}

const Json *settings_changed(Arena *arena, const Json *object, const Change *changes, int count)
{
    for (int i = 0; i < count; i++)
        object = settings_with(arena, object, changes[i].key, changes[i].value);
    return object;
}

const char *settings_text(Arena *arena, const Json *value)
{
    Text text = {.arena = arena};
    json_put_value(&(JsonWriter){.text = &text}, NULL, value);
    return text_string(&text);
}
