/* Random changes to the training samples, drawn in the graph. */
#pragma once

#include "base/file.h"
#include "program/augment/mixing.h"

extern const Variants augmentation_variants;

/* The option that every augmentation takes. */
typedef struct {
    const char *field;
} AugmentationCommon;

/* Adds the fields that the config's augmentations need to be images. Like fields_used_as, it works
 * on the config's text, before the data is loaded. */
void augment_add_images(Config *config, Names *images);

/* A field before it is augmented or scaled. */
typedef struct {
    const char *name;
    Value value;
    bool holds_labels;
    Value turn;          /* for moves_flip; 0 unless the list alternates */
    double black, white; /* both 0 for a generated field, whose images run from 0 to 1 */
} StoredField;

typedef VEC(StoredField) StoredFields;

typedef struct {
    Value value;
    Value inside; /* if it followed another field's shift, moves_inside (program/augment/moves.h);
                     else 0 */
} Moved;

/* Applies those of the list that move a field's pixels, all in one look-up, to x: that field, or
 * its partner. Then it changes their colours. They act on the values as stored, so that what moves
 * in from outside is black. */
Moved augment_stored(Lowering *lw, VariantList list, StoredFields fields, int field, Value x);
bool augment_alternates(VariantList list);
bool augment_mixes(const Variant *item);
Mix augment_mix(Lowering *lw, VariantList list, StoredFields fields);
/* Applies the others, in order, to the values that the network sees. */
Value augment_scaled(Lowering *lw, VariantList list, const char *field, Value x);
