/* TensorBoard's event files: a version record, then one record for each summary. */
#pragma once

#include "base/text.h"
#include "formats/image.h"

/* Each of these two appends a value to a summary, which starts as an empty Text. */
void tfevents_add_scalar(Text *summary, const char *tag, float value);
/* `png` is `image`, encoded. */
void tfevents_add_image(Text *summary, const char *tag, Image image, Bytes png);

/* Each of these two appends a record to a file's bytes. `time` is in seconds since 1970. */
void tfevents_put_version(Text *file, double time);
void tfevents_put_summary(Text *file, double time, int64_t step, const Text *summary);

/* The length of a file that was written by those calls, up to its first record that is damaged,
 * torn, or of a later step than `step`. */
size_t tfevents_length_at(Bytes file, int64_t step);
