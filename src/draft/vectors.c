/* The recipe for tables and other vectors. From RealMLP and TabM it takes a plain perceptron over
 * embedded numbers, with dropout and decoupled weight decay. An average of the weights stands in
 * for TabM's ensemble, at the cost of one member. scripts/bench/tables.py holds it to gradient
 * boosting. */
#include "base/numbers.h"
#include "draft/recipe.h"

#include <math.h>
#include <string.h>

enum { BINS = 16, FEWEST_BINS = 4, MOST_BINNED_INPUTS = 1024, FEW_SAMPLES = 10000 };

/* About half a minute on one core. */
static const double flop_budget = 6e11;

static int count_numbers(const Field *x)
{
    int numbers = 0;
    for (int i = 0; i < x->column_count; i++)
        numbers += x->columns[i].width && !strcmp(x->columns[i].type, "number");
    return numbers;
}

int64_t recipe_encode_columns(const Field *x, Recipe *recipe)
{
    int numbers = count_numbers(x);
    int bins = numbers ? (int)min64(BINS, MOST_BINNED_INPUTS / numbers) : 0;
    recipe_set(recipe, "fields.x.standardize", "true", NULL);
    if (bins < FEWEST_BINS)
        return field_size(x);
    recipe_set(recipe, "fields.x.bins", arena_format(recipe->arena, "%d", bins),
               "Bins let the model find thresholds in a number.");
    return field_size(x) + (int64_t)numbers * bins;
}

void recipe_for_vectors(const Task *task, int64_t samples, Recipe *recipe)
{
    int64_t inputs = recipe_encode_columns(task->x, recipe);
    /* A small table does better with fewer, wider layers and more dropout. */
    bool is_small = samples < FEW_SAMPLES;
    int width = is_small ? 256 : 128;
    int depth = is_small ? 2 : 3;
    double dropout = (task->kind == TARGET_QUANTITIES ? 0.05 : 0.15) * (is_small ? 2 : 1);
    recipe->width = width;
    recipe->about = "A perceptron.";
    text_printf(&recipe->layers,
                "%s"
                "  - type: sequence\n"
                "    repeat: %d\n"
                "    layers:\n"
                "      - {type: dense, units: width, init: pytorch}\n"
                "      - {type: layer_norm, activation: relu}\n"
                "      - {type: dropout, rate: %g}\n"
                "  - {type: dense, units: %s, init: zeros}\n",
                task->x->rank > 1 ? "  - flatten\n" : "", depth, dropout,
                recipe_outputs(recipe, task));

    /* An epoch has about 32 steps, until the batch is as large as it gets. */
    recipe->batch_size = clamp64((int64_t)exp2(round(log2((double)samples / 32))), 32, 256);
    int64_t steps = ceil_div(samples, recipe->batch_size);
    double epoch_flops =
        6.0 * (double)samples * width * (double)(inputs + (int64_t)(depth - 1) * width);
    recipe->epochs = clamp64(min64(4000 / steps, (int64_t)(flop_budget / epoch_flops)), 10, 100);
    recipe->lr = 4e-3;
    recipe->weight_decay = 0.5;
    recipe->ema = 1 - 1 / fmax(20, 3 * (double)steps);
}
