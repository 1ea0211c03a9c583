/* The augmentations that put some of another sample, its partner, into each one. */
#pragma once

#include "model/lowering.h"

typedef struct {
    double alpha;
} MixOptions;

/* Each member is one number for each sample, or 0 if the config has no use for it. A partner's
 * share is at most a half. */
typedef struct {
    Value blend;             /* its share in every element */
    Value start[2], size[2]; /* the rectangle that is all the partner's, in pixels of x */
    int64_t extent[2];       /* of x */
} Mix;

/* Each fills its own part of the Mix. `image` is the shape of x. */
void mixing_mixup(Lowering *lw, const MixOptions *options, Shape image, Mix *mix);
void mixing_cutmix(Lowering *lw, const MixOptions *options, Shape image, Mix *mix);
/* If the Mix has both parts, leaves each sample one of them. */
void mixing_choose(Lowering *lw, Mix *mix);

/* Whether the Mix has a rectangle, and a field of that shape has pixels for it to cover. */
bool mixing_pastes(const Mix *mix, Shape field);
/* For such a field: `own`, with the partner's rectangle. */
Value mixing_paste(Graph *g, const Mix *mix, Value own, Value partner);
/* The partner's share of a field that is not pasted, such as a label; or 0. */
Value mixing_share(Graph *g, const Mix *mix);
