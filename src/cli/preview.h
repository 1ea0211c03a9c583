/* `check --preview`: a labelled grid of training samples. */
#pragma once

#include "data/dataset.h"

/* Draws the first field of images as the network gets it, before any augmentation. */
bool preview_write(Arena *arena, const Dataset *dataset, const char *path, Error *error);
