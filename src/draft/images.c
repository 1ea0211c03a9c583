/* The recipes for pictures: a small residual network for a label or numbers, and a U-Net for a
 * value at each pixel. */
#include "base/numbers.h"
#include "draft/recipe.h"

#include <math.h>

/* Larger pictures are shrunk to these. */
enum { CLASSIFIED_SIDE = 96, SEGMENTED_SIDE = 256 };
/* How often the networks halve a picture, at most. Each time they double the channels. */
enum { MOST_HALVINGS = 4 };

typedef struct {
    int64_t height, width, channels;
} Size;

/* As the files have it. */
static Size size_of(const Field *x)
{
    bool is_from_files = x->file_size[0] > 0;
    return (Size){is_from_files ? x->file_size[0] : x->dim[0],
                  is_from_files ? x->file_size[1] : x->dim[1], x->rank == 3 ? x->dim[2] : 1};
}

static void set_size(Recipe *recipe, Size size, Size original)
{
    Arena *arena = recipe->arena;
    recipe_set(
        recipe, "fields.x.shape",
        arena_format(arena, "[%d, %d, %d]", (int)size.height, (int)size.width, (int)size.channels),
        size.height == original.height && size.width == original.width
            ? NULL
            : arena_format(arena, "The commonest size in the files is %d by %d.",
                           (int)original.height, (int)original.width));
}

/* Small grey pictures are often characters, which a mirror would change. */
static void choose_augmentation(Recipe *recipe, Size size)
{
    bool flips = size.channels > 1 || size.height > 32;
    int pixels = (int)(min64(size.height, size.width) / (flips ? 8 : 12));
    recipe_set(recipe, "fields.x.standardize", "true", NULL);
    if (pixels)
        recipe_set(recipe, "augment",
                   arena_format(recipe->arena, "[%s{type: translate, pixels: %d}]",
                                flips ? "flip, " : "", pixels),
                   flips ? "Drop `flip` if left and right matter." : NULL);
}

static void choose_training(Recipe *recipe, int64_t samples, int64_t batch_size, int64_t steps)
{
    recipe->precision = "bf16";
    recipe->batch_size = batch_size;
    recipe->epochs = clamp64(steps / ceil_div(samples, batch_size), 15, 100);
    recipe->lr = 3e-3;
    recipe->weight_decay = 0.05;
}

/* "width", "2 * width" and so on. */
static const char *filters_at(Arena *arena, int level)
{
    return level ? arena_format(arena, "%d * width", 1 << level) : "width";
}

void recipe_for_pictures(const Task *task, int64_t samples, Recipe *recipe)
{
    Size size = size_of(task->x);
    if (task->x->file_size[0]) {
        Size original = size;
        double shrink = fmin(1, CLASSIFIED_SIDE / sqrt((double)(size.height * size.width)));
        size.height = max64(1, lround((double)size.height * shrink));
        size.width = max64(1, lround((double)size.width * shrink));
        set_size(recipe, size, original);
    }
    choose_augmentation(recipe, size);
    choose_training(recipe, samples, samples < 2000 ? 16 : samples < 20000 ? 64 : 128, 2000);
    recipe->smoothing = 0.1;

    int64_t side = min64(size.height, size.width);
    bool is_large = side >= 64;
    Text *layers = &recipe->layers;
    recipe->width = size.channels == 1 && !is_large ? 16 : 32;
    recipe->about = "A small residual network.";
    text_printf(layers,
                "  - &conv {type: conv, filters: width, kernel: 3, padding: same, bias: false}\n"
                "  - &norm {type: batch_norm, activation: relu}\n%s",
                is_large ? "  - max_pool\n" : "");
    side /= is_large ? 2 : 1;
    for (int level = 1; level < MOST_HALVINGS && side >= 6; level++, side /= 2) {
        const char *filters = filters_at(recipe->arena, level);
        text_printf(layers,
                    "  - {type: sequence, layers: [{<<: *conv, filters: %s}, max_pool, *norm]}\n"
                    "  - {type: residual, layers: [{<<: *conv, filters: %s}, *norm]}\n",
                    filters, filters);
    }
    text_printf(layers, "  - global_avg_pool\n  - {type: dense, units: %s}\n",
                recipe_outputs(recipe, task));
}

/* Two convolutions, each with its norm. The first block defines the anchors. */
static void put_block(Recipe *recipe, const char *name, int level, bool is_first)
{
    const char *filters = filters_at(recipe->arena, level);
    text_printf(&recipe->layers, "  - {type: sequence, name: %s%d, repeat: 2, layers: [", name,
                level);
    if (is_first)
        text_puts(
            &recipe->layers,
            "\n      &conv {type: conv, filters: width, kernel: 3, padding: same, bias: false},"
            "\n      &norm {type: batch_norm, activation: relu}]}\n");
    else
        text_printf(&recipe->layers, "{<<: *conv, filters: %s}, *norm]}\n", filters);
}

static int64_t nearest_multiple(double value, int64_t unit)
{
    return max64(1, lround(value / (double)unit)) * unit;
}

void recipe_for_pixels(const Task *task, int64_t samples, Recipe *recipe)
{
    Size size = size_of(task->x);
    int halvings = 0;
    while (halvings < MOST_HALVINGS && min64(size.height, size.width) >> halvings >= 16)
        halvings++;
    if (task->x->file_size[0]) {
        Size original = size;
        double shrink = fmin(1, SEGMENTED_SIDE / (double)max64(size.height, size.width));
        size.height = nearest_multiple((double)size.height * shrink, 1 << halvings);
        size.width = nearest_multiple((double)size.width * shrink, 1 << halvings);
        set_size(recipe, size, original);
    }
    while (halvings && gcd64(size.height, size.width) % (1 << halvings))
        halvings--;
    choose_augmentation(recipe, size);
    choose_training(recipe, samples, samples < 100 ? 4 : samples < 5000 ? 8 : 16, 3000);

    recipe->width = 16;
    recipe->about = arena_format(
        recipe->arena, "A U-Net. The images' sides must be multiples of %d.", 1 << halvings);
    for (int level = 0; level <= halvings; level++) {
        text_puts(&recipe->layers, level ? "  - max_pool\n" : "");
        put_block(recipe, "down", level, level == 0);
    }
    for (int level = halvings - 1; level >= 0; level--) {
        text_printf(&recipe->layers,
                    "  - {type: conv_transpose, name: wider%d, filters: %s, kernel: 2, stride: 2}\n"
                    "  - {type: concat, from: [wider%d, down%d]}\n",
                    level, filters_at(recipe->arena, level), level, level);
        put_block(recipe, "up", level, false);
    }
    text_printf(&recipe->layers, "  - {type: conv, filters: %s, kernel: 1}\n",
                recipe_outputs(recipe, task));
}
