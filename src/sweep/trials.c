#include "sweep/trials.h"

#include "base/random.h"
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
    bool has_range = false;
    for (const char *at = argument + length; *at; at += length) {
        length = value_length(++at);
        const char *value = arena_substring(arena, at, length);
        if (!length)
            return error_set(error, STATUS_INPUT,
                             "%s has an empty value; put no spaces after commas", argument);
        if (table_intern(&seen, value, length, axis->values.count) != axis->values.count)
            return error_set(error, STATUS_INPUT, "%s has the value %s twice", axis->key, value);
        if (!range_parse(axis->key, value, &axis->range, error))
            return false;
        has_range |= axis->range.kind != RANGE_NONE;
        VEC_PUSH(arena, axis->values, value);
    }
    axis->varies = has_range || axis->values.count > 1;
    axis->repeats = !has_range && (!strcmp(axis->key, "seed") || !strcmp(axis->key, FOLD_KEY));
    return !has_range || axis->values.count == 1 ||
           error_set(error, STATUS_INPUT,
                     "%s has a range among other values; give one or the other", axis->key);
}

static bool add_axis(Arena *arena, Trials *trials, const char *argument, Error *error)
{
    Axis axis;
    if (!parse_axis(arena, argument, &axis, error))
        return false;
    VEC_EACH (other, trials->axes)
        if (strcmp(other->key, axis.key) == 0)
            return error_set(error, STATUS_INPUT, "%s is given twice", axis.key);
    VEC_PUSH(arena, trials->axes, axis);
    return true;
}

bool trials_parse(Arena *arena, Names arguments, int folds, Trials *trials, Error *error)
{
    *trials = (Trials){0};
    VEC_EACH (argument, arguments)
        if (!add_axis(arena, trials, *argument, error))
            return false;
    if (!folds)
        return true;
    Text each = {.arena = arena};
    for (int fold = 1; fold <= folds; fold++)
        text_printf(&each, "%s%d", fold > 1 ? "," : FOLD_KEY "=", fold);
    return (add_axis(arena, trials, arena_format(arena, FOLDS_KEY "=%d", folds), error) &&
            add_axis(arena, trials, text_string(&each), error)) ||
           error_prefix(error, "with --folds");
}

static bool multiply(Trials *trials, int factor, Error *error)
{
    if (factor > TRIALS_MAX / trials->count)
        return error_set(error, STATUS_INPUT,
                         "the sweep has more than the limit of 100,000 trials; sweep fewer values");
    trials->count *= factor;
    return true;
}

/* Crosses every axis, or only those that repeat a setting. */
static bool cross(Trials *trials, bool all, Error *error)
{
    trials->count = trials->repeats = 1;
    for (int i = trials->axes.count - 1; i >= 0; i--) {
        Axis *axis = &trials->axes.items[i];
        axis->stride = trials->count;
        if ((all || axis->repeats) && !multiply(trials, axis->values.count, error))
            return false;
        trials->repeats *= axis->repeats ? axis->values.count : 1;
    }
    return true;
}

bool trials_make_grid(Trials *trials, Error *error)
{
    VEC_EACH (axis, trials->axes)
        if (axis->range.kind)
            return error_set(error, STATUS_INPUT,
                             "%s=%s is a range, so say how many settings to draw with --trials N",
                             axis->key, axis->values.items[0]);
    return cross(trials, true, error);
}

static const char *draw_value(Arena *arena, const Axis *axis, uint64_t seed, uint64_t attempt)
{
    uint32_t stream = (uint32_t)hash_bytes(0, axis->key, strlen(axis->key));
    double share = random_uniform(seed, stream, attempt, 0);
    return axis->range.kind ? range_value(arena, axis->range, share)
                            : axis->values.items[(int)(share * axis->values.count)];
}

/* Appends one value to each of `drawn`, unless that setting has been seen. */
static void attempt_draw(const Trials *trials, uint64_t seed, uint64_t attempt, Table *seen,
                         Names *drawn)
{
    Arena scratch = {0};
    Text setting = {.arena = &scratch};
    VEC_EACH (axis, trials->axes)
        text_printf(&setting, "%s\n",
                    axis->is_drawn ? draw_value(&scratch, axis, seed, attempt) : "");
    int fresh = (int)seen->count;
    bool is_new = table_intern(seen, text_string(&setting), setting.length, fresh) == fresh;
    for (int i = 0; is_new && i < trials->axes.count; i++)
        if (trials->axes.items[i].is_drawn)
            VEC_PUSH(seen->arena, drawn[i],
                     draw_value(seen->arena, &trials->axes.items[i], seed, attempt));
    arena_free(&scratch);
}

bool trials_draw(Arena *arena, Trials *trials, int draws, uint64_t seed, Error *error)
{
    bool any = false;
    VEC_EACH (axis, trials->axes) {
        axis->is_drawn = axis->varies && !axis->repeats;
        any |= axis->is_drawn;
    }
    if (!any)
        return error_set(error, STATUS_INPUT,
                         "--trials has nothing to draw; give a key a list or a range, as in "
                         "optimizer.lr='log(1e-5..1e-1)'");
    Table seen = {.arena = arena};
    Names *drawn = ARENA_ARRAY(arena, Names, trials->axes.count);
    /* To meet each of n equally likely settings takes about n ln n attempts. */
    for (uint64_t attempt = 0; (int)seen.count < draws && attempt < 30 * seen.count + 1000;
         attempt++)
        attempt_draw(trials, seed, attempt, &seen, drawn);
    if (!cross(trials, false, error) || !multiply(trials, (int)seen.count, error))
        return false;
    for (int i = 0; i < trials->axes.count; i++) {
        Axis *axis = &trials->axes.items[i];
        if (axis->is_drawn) {
            axis->values = drawn[i];
            axis->stride = trials->repeats;
        }
    }
    return true;
}

bool trials_is_first(const Trials *trials, int trial)
{
    VEC_EACH (axis, trials->axes)
        if (axis->repeats && trial / axis->stride % axis->values.count)
            return false;
    return true;
}

int trials_repeat(const Trials *trials, int first, int repeat)
{
    for (int i = trials->axes.count - 1; i >= 0; i--) {
        const Axis *axis = &trials->axes.items[i];
        if (axis->repeats) {
            first += repeat % axis->values.count * axis->stride;
            repeat /= axis->values.count;
        }
    }
    return first;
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
        if (axis->varies)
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
