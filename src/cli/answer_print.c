#include "cli/answer_print.h"

#include "cli/terminal.h"

#include <inttypes.h>

static void put_value(JsonWriter *json, const char *key, const Answers *answers, double value)
{
    if (answers->needs_doubles)
        json_put_number(json, key, value);
    else
        json_put_float(json, key, (float)value);
}

/* Nested as the shape is, from `axis` on. `element` counts the values that have been written. */
static void put_nested(JsonWriter *json, const Answers *answers, const Answer *answer, int axis,
                       int64_t *element)
{
    Shape shape = answers->prediction.shape;
    const char *key = axis ? NULL : "value";
    /* The forecast of one column is a plain list. */
    if (axis == shape.rank || (answers->is_forecast && axis == 1 && shape.dim[1] == 1)) {
        put_value(json, key, answers, answer_value(answers, answer, (*element)++));
        return;
    }
    json_begin_array(json, key);
    for (int64_t i = 0; i < shape.dim[axis]; i++)
        put_nested(json, answers, answer, axis + 1, element);
    json_end_array(json);
}

static void put_class(JsonWriter *json, const Answers *answers, const Answer *answer)
{
    if (answer->is_finite)
        classes_put(json, "label", answers->classes, answer->likeliest);
    else
        json_put_string(json, "label", NULL);
    json_put_float(json, "probability", (float)answer->probability);
}

static void put_probabilities(JsonWriter *json, const Answers *answers, const Answer *answer)
{
    json_begin_object(json, "probabilities");
    for (int i = 0; i < answers->probabilities; i++) {
        NumberText number = answer_probability_text(answers, answer, i);
        json_put_raw(json, answers_class_name(json->text->arena, answers, i),
                     *number.text ? number.text : "null");
    }
    json_end_object(json);
}

static void put_times(JsonWriter *json, const Answers *answers, const Answer *answer)
{
    json_begin_array(json, "times");
    for (int64_t step = 0; step < answers->prediction.target->dim[0]; step++)
        json_put_string(json, NULL, answer->times[step]);
    json_end_array(json);
}

static void print_json(Arena *arena, const Answers *answers, const Answer *answer)
{
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    json_put_integer(&json, "index", answer->index);
    if (answers->draws > 1)
        json_put_integer(&json, "draw", answer->draw);
    if (answer->series)
        json_put_string(&json, "series", answer->series);
    if (answers->ids_are_numbers)
        json_put_raw(&json, "id", answer->id);
    else if (answer->id)
        json_put_string(&json, "id", answer->id);
    if (answer->source)
        json_put_string(&json, "file", answer->source);
    if (answer->times)
        put_times(&json, answers, answer);
    if (answers->classes)
        put_class(&json, answers, answer);
    else
        put_nested(&json, answers, answer, 0, &(int64_t){0});
    if (answers->probabilities)
        put_probabilities(&json, answers, answer);
    json_end_object(&json);
    terminal_put_json(text_string(&text));
}

/* What a person would call the row. */
static const char *name_of(Arena *arena, const Answer *answer)
{
    return answer->id       ? answer->id
           : answer->source ? answer->source
                            : arena_format(arena, "%" PRId64, answer->index);
}

static void print_text(Arena *arena, const Answers *answers, const Answer *answer)
{
    Text text = {.arena = arena};
    if (answer->series)
        text_printf(&text, "%s  ", answer->series);
    text_puts(&text, name_of(arena, answer));
    if (answers->classes && !answer->is_finite)
        text_puts(&text, "  -  nan");
    else if (answers->classes)
        text_printf(&text, "  %s  %.4f", classes_name(arena, answers->classes, answer->likeliest),
                    answer->probability);
    for (int64_t i = 0; !answers->classes && i < shape_count(answers->prediction.shape); i++)
        text_printf(&text, "  %.*g", answers->needs_doubles ? 15 : 6,
                    answer_value(answers, answer, i));
    terminal_print(stdout, STYLE_PLAIN, "%s\n", text_string(&text));
}

void answer_print(const Answers *answers, const Answer *answer, bool json)
{
    Arena arena = {0};
    if (json)
        print_json(&arena, answers, answer);
    else
        print_text(&arena, answers, answer);
    arena_free(&arena);
}
