/* A Bloom filter of marks (data/marks.h), as text. It knows every mark that was put in it, and by
 * chance some others. Since runs store filters, the way in which they are made must never change.
 */
#pragma once

#include "base/json.h"
#include "data/split.h"

/* Writes one of the marks, as the string `key`. It takes 22 to 90 kB. */
void mark_filter_put(JsonWriter *json, const char *key, Marks marks);
/* Whether it knows so many of the marks, which are distinct, that chance does not explain it.
 * `chance` is the share of them that may be in it for no fault. A filter of NULL knows none. */
bool mark_filter_knows(const Json *filter, Marks marks, double chance);
