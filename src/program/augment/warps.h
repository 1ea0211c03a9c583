/* The moves that take a pixel from between others. */
#pragma once

#include "program/augment/moves.h"

void warps_resized_crop(Lowering *lw, const MoveOptions *options, Value turn,
                        PixelSources *sources);
void warps_rotate(Lowering *lw, const MoveOptions *options, Value turn, PixelSources *sources);
