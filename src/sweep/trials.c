#include "sweep/trials.h"

#include "base/table.h"
#include "formats/csv.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { NAME_MOST_BYTES = 160 };

static size_t value_length(const char *text)
{
    int depth = 0;
    char quote = *text == '"' || *text == '\'' ? *text : '\0';
    size_t length = quote != '\0';
    for (; text[length] && (text[length] != ',' || depth > 0 || quote); length++) {
        char c = text[length];
        if (quote)
            quote = c == quote ? '\0' : quote;
        else
            depth += (strchr("[{(", c) != NULL) - (strchr("]})", c) != NULL);
    }
    return length;
}

static bool parse_axis(Arena *arena, const char *argument, Axis *axis, Error *error)
{
    size_t length = strcspn(argument, "=");
    *axis = (Axis){.key = arena_substring(arena, argument, length)};
    Table seen = {.arena = arena};
    for (const char *at = argument + length; *at; at += length) {
        length = value_length(++at);
        const char *value = arena_substring(arena, at, length);
        if (!length)
            return error_set(error, STATUS_INPUT,
                             "%s has an empty value; put no spaces after commas", argument);
        if (table_intern(&seen, value, length, axis->values.count) != axis->values.count)
            return error_set(error, STATUS_INPUT, "%s has the value %s twice", axis->key, value);
        VEC_PUSH(arena, axis->values, value);
    }
    return true;
}

bool trials_parse(Arena *arena, Names arguments, Trials *trials, Error *error)
{
    *trials = (Trials){.count = 1};
    VEC_EACH (argument, arguments) {
        Axis axis;
        if (!parse_axis(arena, *argument, &axis, error))
            return false;
        VEC_EACH (other, trials->axes)
            if (strcmp(other->key, axis.key) == 0)
                return error_set(error, STATUS_INPUT, "%s is given twice", axis.key);
        VEC_PUSH(arena, trials->axes, axis);
    }
    for (int i = trials->axes.count - 1; i >= 0; i--) {
        Axis *axis = &trials->axes.items[i];
        if (axis->values.count > TRIALS_MAX / trials->count)
            return error_set(
                error, STATUS_INPUT,
                "the grid has more than the limit of 100,000 trials; sweep fewer values");
        axis->stride = trials->count;
        trials->count *= axis->values.count;
    }
    return true;
}

const char *trials_value(const Axis *axis, int trial)
{
    return axis->values.items[trial / axis->stride % axis->values.count];
}

Names trials_overrides(Arena *arena, const Trials *trials, int trial)
{
    Names overrides = {0};
    VEC_EACH (axis, trials->axes)
        VEC_PUSH(arena, overrides,
                 arena_format(arena, "%s=%s", axis->key, trials_value(axis, trial)));
    return overrides;
}

const char *trials_name(Arena *arena, const Trials *trials, int trial)
{
    Text name = {.arena = arena};
    VEC_EACH (axis, trials->axes)
        if (axis->values.count > 1)
            text_printf(&name, "%s%s=%s", name.length ? "," : "", axis->key,
                        trials_value(axis, trial));
    if (!name.length)
        return "trial";
    uint64_t hash = hash_bytes(0, name.bytes, name.length);
    bool is_whole = name.length <= NAME_MOST_BYTES;
    for (char *c = name.bytes; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr("._-+=,", *c)) {
            *c = '_';
            is_whole = false;
        }
    }
    return is_whole ? name.bytes
                    : arena_format(arena, "%.*s-%016" PRIx64, NAME_MOST_BYTES, name.bytes, hash);
}

void trials_put(JsonWriter *json, const char *key, const Trials *trials, int trial)
{
    json_begin_object(json, key);
    VEC_EACH (axis, trials->axes) {
        const char *value = trials_value(axis, trial);
        double number = 0;
        if (cell_number(value, false, &number))
            json_put_number(json, axis->key, number);
        else
            json_put_string(json, axis->key, value);
    }
    json_end_object(json);
}
