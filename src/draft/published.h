/* Drafts that start from a published model: `nntrain draft --from`. */
#pragma once

#include "draft/recipe.h"
#include "hub/photos.h"
#include "hub/texts.h"
#include "train/event.h"

typedef struct {
    HubModel hub;
    PhotoInput photos; /* one of these two, as the architecture reads */
    TextInput text;
} Published;

bool published_open(Arena *arena, const char *path, ArchitectureFiles architectures, EventSink sink,
                    Published *published, Error *error);
/* The settings under `data` that prepare an input as the model expects it. A text's length is left
 * open. */
void published_prepare(const Published *published, Recipe *recipe);

/* The published layers with some head. */
typedef struct {
    const Head *head;
    const char *labels;          /* the size of a classifier, as arithmetic */
    SentenceEmbedding embedding; /* if it pools, it stands in for the layers of the head */
    Names fresh;                 /* the layers of the head that are not loaded */
} Assembly;

/* Writes `vars`, `model` and `weights`, for a config in `folder`, which may be NULL. */
void published_put_model(Text *text, const Published *published, const Assembly *assembly,
                         const char *folder);

/* What training would cost, for one sample. */
typedef struct {
    int64_t parameters;
    double forward_flops, activation_bytes;
} ModelCost;

/* Builds the model for texts of `length` tokens, or for photos, and checks that the folder's
 * tensors fit it. If `tunes`, the layers of a classifier that must start afresh are noted. */
bool published_try(const Published *published, Assembly *assembly, int64_t length, bool tunes,
                   ModelCost *cost, Error *error);

/* The config of the model as it was published, without its first line. */
bool published_draft(const Published *published, const char *folder, Text *text, Error *error);
