/* The `data.series` section of a config. */
#pragma once

#include "config/options.h"

enum { SERIES_MOST_STEPS = 1 << 20 }; /* of a look-back or a horizon */

typedef enum { SERIES_GAPS_DROP, SERIES_GAPS_FILL, SERIES_GAPS_IGNORE } SeriesGaps;

typedef struct {
    const Tree *tree;
    int lookback, horizon, stride;
    const Tree *time, *group; /* each a column or a list of them; NULL if it is to be guessed */
    NumberList splits;
    SeriesGaps gaps;
} SeriesOptions;

extern const Schema series_options_schema;

/* What the schema cannot say. `data` is the section that holds the options. */
bool series_options_check(const SeriesOptions *options, const Tree *data, Error *error);
