#include "data/text/records.h"

#include <string.h>

bool records_are_in(const char *path)
{
    return path_ends_with(path, ".jsonl") || path_ends_with(path, ".jsonl.gz");
}

/* NULL if the line is no such record. */
static const char *text_of(Arena *arena, const char *line)
{
    Arena scratch = {0};
    const Json *record = NULL;
    json_parse(&scratch, line, strlen(line), &record, &(Error){0});
    const char *text = json_string(json_get(record, "text"), NULL);
    text = text ? arena_string(arena, text) : NULL;
    arena_free(&scratch);
    return text;
}

bool records_unwrap(const DataContext *cx, const char *path, Names *lines)
{
    int count = 0;
    for (int i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        if (!line[strspn(line, " \t")])
            continue;
        lines->items[count] = text_of(cx->scratch, line);
        if (!lines->items[count++])
            return context_fail(cx, "%s:%d: is not a record such as {\"text\": \"...\"}", path,
                                i + 1);
    }
    lines->count = count;
    return true;
}
