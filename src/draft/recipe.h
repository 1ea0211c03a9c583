/* Recipes: the model and the training that suit a task. */
#pragma once

#include "base/text.h"
#include "draft/task.h"

/* A key under `data`, as on the command line. The comment, which may be NULL, goes on its line. */
typedef struct {
    const char *key, *value, *comment;
} Setting;

typedef VEC(Setting) Settings;

typedef struct {
    Arena *arena;
    Settings data;
    Text layers;           /* the items of `model`, in whole lines */
    int width;             /* the var that their sizes are multiples of */
    const char *about;     /* the comment above the layers */
    const char *precision; /* or NULL */
    double smoothing;      /* of class labels */
    double lr, weight_decay, ema;
    int64_t epochs, batch_size;
    /* If not NULL, these stand in for the sections that the members above would give. */
    const char *whole_model, *whole_training;
} Recipe;

/* Each gets a recipe with only its arenas set. `samples` will be trained on. */
void recipe_for_vectors(const Task *task, int64_t samples, Recipe *recipe);
void recipe_for_pictures(const Task *task, int64_t samples, Recipe *recipe);
void recipe_for_pixels(const Task *task, int64_t samples, Recipe *recipe);

/* Has the numbers of x standardised and binned. Gives roughly how many inputs that makes. */
int64_t recipe_encode_columns(const Field *x, Recipe *recipe);

static inline void recipe_set(Recipe *recipe, const char *key, const char *value,
                              const char *comment)
{
    VEC_PUSH(recipe->arena, recipe->data, (Setting){key, value, comment});
}

/* The size of the last layer. */
static inline const char *recipe_outputs(const Recipe *recipe, const Task *task)
{
    return task->kind == TARGET_CLASSES && !task->is_one_hot
               ? "classes"
               : arena_format(recipe->arena, "%lld", (long long)task->outputs);
}
