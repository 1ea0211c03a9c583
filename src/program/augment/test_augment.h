/* Test-time augmentation. Outside training, `model` runs on several fixed views of each image, and
 * what its layers give is averaged. That happens in the graph, so scores, predictions and exports
 * all agree. */
#pragma once

#include "model/lowering.h"

extern const Variants test_augment_variants;

/* Call it when a pass has begun, and before anything has used `model`. The list may be empty. */
void test_augment_lower(Lowering *lw, VariantList list);
