/* How a published model's photos are prepared, in the settings of timm and of transformers. */
#pragma once

#include "formats/picture_options.h"
#include "hub/model.h"

#define HUB_PREPROCESSOR "preprocessor_config.json"

typedef struct {
    int64_t height, width, channels;
    Framing framing;
    double scale;
    const Json *mean, *std; /* each a number, or a list of them */
    bool is_assumed;        /* the folder does not say, so these are transformers' defaults */
} PhotoInput;

bool hub_photo_input(const HubModel *model, PhotoInput *input, Error *error);

/* The reverse: each gives a file's settings, changed so that they prepare photos in that way.
 * `mean` and `std` must be lists. */
const Json *hub_photos_for_timm(Arena *arena, const Json *config, const PhotoInput *input);
const Json *hub_photos_for_transformers(Arena *arena, const Json *preprocessor,
                                        const PhotoInput *input);
