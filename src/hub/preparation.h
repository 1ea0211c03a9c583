/* What a published model's folder says of its inputs and outputs. The files are those of timm,
 * transformers and sentence-transformers, whatever the architecture. */
#pragma once

#include "formats/picture_options.h"
#include "hub/architecture.h"

#define HUB_PREPROCESSOR "preprocessor_config.json"

typedef struct {
    int64_t height, width, channels;
    Framing framing;
    double scale;
    const Json *mean, *std; /* each a number, or a list of them */
    bool is_assumed;        /* the folder does not say, so these are transformers' defaults */
} PhotoInput;

bool hub_photo_input(const HubModel *model, PhotoInput *input, Error *error);

typedef enum { POOL_NONE, POOL_MEAN, POOL_FIRST, POOL_LAST, POOL_MAX } Pooling;

typedef struct {
    int64_t length;   /* the most tokens that it was meant for */
    int64_t end;      /* the id that ends a text, or -1 */
    Pooling pooling;  /* of a sentence embedding */
    bool unit_length; /* which is then normalised */
} TextInput;

bool hub_text_input(const HubModel *model, TextInput *input, Error *error);

typedef struct {
    int64_t count;
    Names names; /* all different; none if the folder names no classes */
} HubLabels;

/* Of the published classifier. */
HubLabels hub_labels(const HubModel *model);
