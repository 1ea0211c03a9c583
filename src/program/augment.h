/* Random changes to the training samples, drawn in the graph. */
#pragma once

#include "base/file.h"
#include "model/lowering.h"

extern const Variants augmentation_variants;

/* The option that every augmentation takes. */
typedef struct {
    const char *field;
} AugmentationCommon;

/* Adds the fields that the config's augmentations need to be images. Like fields_used_as, it works
 * on the config's text, before the data is loaded. */
void augment_add_images(Config *config, Names *images);

/* Applies those of the list that move the field's pixels, all in one look-up. They act on the
 * values as stored, so that what moves in from outside is black. */
Value augment_stored(Lowering *lw, VariantList list, const char *field, Value x);
bool augment_mixes(const Variant *item);
/* For each sample, the share that its partner has in it, at most a half; 0 if there is no mixup. */
Value augment_mix(Lowering *lw, VariantList list);
/* Applies the others, in order, to the values that the network sees. */
Value augment_scaled(Lowering *lw, VariantList list, const char *field, Value x);
