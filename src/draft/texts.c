/* The model is Kim's (2014): learned word vectors, a convolution, and each filter's maximum. */
#include "draft/texts.h"

#include "base/numbers.h"
#include "base/random.h"
#include "draft/data_section.h"
#include "draft/leaks.h"

#include <math.h>
#include <string.h>

enum { SHORT_TEXT = 3, LONG_TEXT = 8 }; /* tokens, on average */
enum { FEW_PHRASES = 20, MOST_TRIED_COLUMNS = 6, SAMPLED_TEXTS = 4000, PRIOR_USES = 5, WIDTH = 64 };

/* About a minute on one core. */
static const double flop_budget = 1e12;

static Settings text_field(Arena *arena, const char *field, const char *columns)
{
    Settings settings = {0};
    VEC_PUSH(arena, settings,
             (Setting){arena_format(arena, "fields.%s.columns", field), .value = columns});
    VEC_PUSH(arena, settings,
             (Setting){arena_format(arena, "fields.%s.tokens", field), .value = "words"});
    return settings;
}

/* What is known of a word from the texts so far. */
typedef struct {
    double uses, sum; /* of the targets, less their mean */
} WordEffect;

/* Whether words say something of the target. Each text is scored by the targets that its words had
 * in the texts before it, and those scores must agree with its own far more than chance would. */
static bool words_tell(Arena *arena, const Task *task, const void *rows, int64_t count)
{
    const Field *text = task->text;
    double *targets = ARENA_ARRAY(arena, double, (size_t)count);
    int64_t *samples = ARENA_ARRAY(arena, int64_t, (size_t)count);
    double mean = 0;
    for (int64_t i = 0; i < count; i++) {
        samples[i] = random_permute(1, 0, (uint32_t)task->samples, (uint32_t)i);
        targets[i] = field_stored(task->y, task->y_rows, samples[i] * field_size(task->y));
        mean += targets[i] / (double)count;
    }
    WordEffect *effects = ARENA_ARRAY(arena, WordEffect, (size_t)text->classes.count + 1);
    double agreement = 0;
    double variance = 0;
    for (int64_t i = 0; i < count; i++) {
        double target = targets[i] - mean;
        double score = 0;
        for (int learns = 0; learns < 2; learns++) {
            for (int64_t k = 0; k < text->dim[0]; k++) {
                int word = (int)field_stored(text, rows, samples[i] * text->dim[0] + k);
                if (word >= text->classes.count)
                    break;
                score += learns ? 0 : effects[word].sum / (effects[word].uses + PRIOR_USES);
                effects[word].uses += learns;
                effects[word].sum += learns * target;
            }
        }
        agreement += score * target;
        variance += pow(score * target, 2);
    }
    return agreement > 3 * sqrt(variance);
}

static bool is_called_a_name(const FieldColumn *column)
{
    return column->name &&
           (strcasestr(column->name, "name") || strcasestr(column->name, "address"));
}

/* A text that is of no use is learned by heart, which spoils what the other columns would teach.
 * So it must show that it tells, unless it is long and nothing else does. */
static bool is_worth_reading(const Reading *reading, const FieldColumn *column)
{
    Arena arena = {0};
    Reading trial = {&arena, reading->request, .settings = reading->settings};
    Task task;
    Error ignored;
    bool is_worth = false;
    if (reading_load(&trial, text_field(&arena, "text", column_reference(&arena, "", column)),
                     &ignored) &&
        task_find(&arena, &trial.dataset, &trial.spec, &task, &ignored)) {
        const Field *text = task.text;
        const void *rows =
            trial.dataset.splits[SPLIT_TRAIN].rows[text - trial.dataset.fields.items];
        int64_t count = min64(task.samples, SAMPLED_TEXTS);
        int64_t tokens = 0;
        for (int64_t i = 0; i < count * text->dim[0]; i++)
            tokens += field_stored(text, rows, i) < (float)text->classes.count;
        bool is_long = tokens >= LONG_TEXT * count;
        bool may_tell = is_long || (tokens >= SHORT_TEXT * count && !is_called_a_name(column));
        is_worth = (may_tell && words_tell(&arena, &task, rows, count)) ||
                   (is_long && !leaks_any_column_tells(&arena, &task));
    }
    arena_free(&arena);
    return is_worth;
}

/* Short texts that repeat, such as commands, pass for categories. If they are the only input, their
 * words say more, and a new one can still be answered. NULL for any other table. */
static const FieldColumn *find_lone_phrases(const Field *x)
{
    const FieldColumn *lone = NULL;
    for (const FieldColumn *column = x->columns; column < x->columns + x->column_count; column++) {
        if (column->width && (lone || strcmp(column->type, "category") != 0))
            return NULL;
        lone = column->width ? column : lone;
    }
    int phrases = 0;
    for (int i = 0; lone && i < lone->words.count; i++)
        phrases += strchr(lone->words.names[i], ' ') != NULL;
    return phrases > FEW_PHRASES && 2 * phrases > lone->words.count ? lone : NULL;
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
        if (is_worth_reading(reading, column))
            text_printf(&list, "%s%s", list.length ? ", " : "",
                        column_reference(arena, "", column));
    }
    const FieldColumn *phrases = list.length ? NULL : find_lone_phrases(&fields.items[x]);
    if (phrases && !reading_is_given(reading, "types"))
        return reading_load(reading, text_field(arena, "x", column_reference(arena, "", phrases)),
                            error);
    if (!list.length)
        return true;
    Settings settings = text_field(arena, "text", arena_format(arena, "[%s]", list.bytes));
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
    recipe_set(recipe, "fields.x.tokens", x->tokens == TOKENS_BYTES ? "bytes" : "words", NULL);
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
        recipe_encode_columns(task->x, recipe);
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
