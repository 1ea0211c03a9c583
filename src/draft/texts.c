/* The model is Kim's (2014): learned word vectors, one convolution, and each filter's best match.
 */
#include "draft/texts.h"

#include "base/numbers.h"
#include "draft/data_section.h"

#include <math.h>
#include <string.h>

enum { LEAST_MEAN_TOKENS = 8, MOST_TRIED_COLUMNS = 6, SAMPLED_TEXTS = 2000, WIDTH = 64 };

/* About a minute on one core. */
static const double flop_budget = 1e12;

static Settings text_field(Arena *arena, const char *columns)
{
    Settings settings = {0};
    VEC_PUSH(arena, settings, (Setting){"fields.text.columns", .value = columns});
    VEC_PUSH(arena, settings, (Setting){"fields.text.tokens", .value = "words"});
    return settings;
}

static bool is_prose(const Reading *reading, const FieldColumn *column)
{
    Arena arena = {0};
    Reading trial = {&arena, reading->request, .settings = reading->settings};
    Error ignored;
    int64_t tokens = 0;
    int64_t texts = 0;
    if (reading_load(&trial, text_field(&arena, column_reference(&arena, "", column)), &ignored)) {
        int index = fields_find(trial.dataset.fields, "text");
        const Field *text = &trial.dataset.fields.items[index];
        const Split *train = &trial.dataset.splits[SPLIT_TRAIN];
        texts = min64(train->count, SAMPLED_TEXTS);
        for (int64_t i = 0; i < texts * text->dim[0]; i++)
            tokens += field_stored(text, train->rows[index], i) < (float)text->classes.count;
    }
    arena_free(&arena);
    return texts && tokens >= LEAST_MEAN_TOKENS * texts;
}

bool texts_find_prose(Reading *reading, Recipe *recipe, Error *error)
{
    Arena *arena = reading->arena;
    Fields fields = reading->dataset.fields;
    int x = fields_find(fields, "x");
    if (x < 0 || fields_find(fields, "text") >= 0)
        return true;
    Text list = {.arena = arena};
    for (int i = 0, tried = 0; i < fields.items[x].column_count && tried < MOST_TRIED_COLUMNS;
         i++) {
        const FieldColumn *column = &fields.items[x].columns[i];
        if (strcmp(column->type, "text") != 0)
            continue;
        tried++;
        if (is_prose(reading, column))
            text_printf(&list, "%s%s", list.length ? ", " : "",
                        column_reference(arena, "", column));
    }
    if (!list.length)
        return true;
    Settings settings = text_field(arena, arena_format(arena, "[%s]", list.bytes));
    VEC_EACH (setting, settings)
        VEC_PUSH(arena, recipe->data, *setting);
    return reading_load(reading, settings, error);
}

static void name_columns(const Field *x, Recipe *recipe)
{
    Text list = {.arena = recipe->arena};
    for (int i = 0; i < x->column_count; i++)
        text_printf(&list, "%s%s", i ? ", " : "",
                    column_reference(recipe->arena, "", &x->columns[i]));
    recipe_set(recipe, "fields.x.columns", arena_format(recipe->arena, "[%s]", list.bytes), NULL);
    recipe_set(recipe, "fields.x.tokens", "words", NULL);
}

void recipe_for_texts(const Task *task, int64_t samples, Recipe *recipe)
{
    const Field *text = task->text;
    bool is_alone = text == task->x;
    recipe->width = WIDTH;
    recipe->about = is_alone ? "A convolution over learned word vectors."
                             : "A convolution over learned word vectors, beside the other columns.";
    if (is_alone)
        name_columns(text, recipe);
    else
        recipe_set(recipe, "fields.x.standardize", "true", NULL);
    text_printf(&recipe->layers,
                "  - {type: embedding, %ssize: width, std: 0.1}\n"
                "  - {type: dropout, rate: 0.3}\n"
                "  - {type: conv1d, filters: width, kernel: 3, padding: same, activation: relu}\n"
                "%s"
                "  - {type: dropout, rate: 0.3}\n"
                "  - {type: dense, units: %s}\n",
                is_alone ? "" : "from: text, ",
                is_alone
                    ? "  - global_max_pool\n"
                    : "  - {type: global_max_pool, name: words}\n"
                      "  - {type: dense, name: columns, from: x, units: width, activation: relu}\n"
                      "  - {type: concat, from: [words, columns]}\n"
                      "  - {type: dense, units: width, activation: relu}\n",
                recipe_outputs(recipe, task));

    recipe->batch_size = clamp64((int64_t)exp2(round(log2((double)samples / 128))), 16, 256);
    int64_t steps = ceil_div(samples, recipe->batch_size);
    double epoch_flops = 6.0 * (double)samples * (double)text->dim[0] * 3 * WIDTH * WIDTH;
    recipe->epochs = clamp64(min64(1200 / steps, (int64_t)(flop_budget / epoch_flops)), 4, 40);
    recipe->lr = 3e-3;
    recipe->weight_decay = 0.05;
    recipe->ema = 1 - 1 / fmax(20, (double)steps / 2);
}
