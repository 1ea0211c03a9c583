/* Samples as pictures in the page. */
#pragma once

#include "base/text.h"
#include "formats/image.h"
#include "report/findings.h"

/* An image without pixels, of a field's height and width, or less if a side would be too long. */
Image picture_size(const Field *field, int channels, int largest_side);
bool picture_put(Text *page, Image image, const char *description, Error *error);
/* The sample's first field that is an image and not the target; nothing if it has none. */
bool picture_put_sample(Text *page, const Findings *findings, int64_t sample, int largest_side,
                        Error *error);
