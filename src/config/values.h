/* Reading the option types that are one scalar. `out` is the option's field. */
#pragma once

#include "config/schema.h"

bool value_read_bool(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error);
bool value_read_string(Config *config, const Option *option, const Tree *tree, void *out,
                       Error *error);
bool value_read_path(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error);
bool value_read_choice(Config *config, const Option *option, const Tree *tree, void *out,
                       Error *error);
bool value_read_interval(Config *config, const Option *option, const Tree *tree, void *out,
                         Error *error);
bool value_read_size(Config *config, const Option *option, const Tree *tree, void *out,
                     Error *error);
/* An INT, NUMBER, PAIR, INTS or NUMBERS: one scalar may give several numbers, through a var. */
bool value_read_numbers(Config *config, const Option *option, const Tree *tree, void *out,
                        Error *error);

/* Whether a tree is `true` or `false`, in any of their spellings. */
bool value_is_bool(const Tree *tree, bool *value);
/* Fails with "'lr' must be WANTED, not ...". */
bool value_mismatch(Config *config, const Option *option, const Tree *tree, const char *wanted,
                    Error *error);
bool value_check_length(const Option *option, const Tree *tree, int count, Error *error);
bool value_check_range(Config *config, const Option *option, Position position, double value,
                       Error *error);

/* Whether it is an INT whose field is an int64_t. */
bool option_is_wide(const Option *option);

typedef struct {
    double low, high;
    bool low_open, high_open;
} Range;

/* An option's `range`; from -inf to inf if it has none. */
Range option_range(const Option *option);
/* "at least 1", "above 0 and at most 1"; "" if there are no bounds. */
const char *range_describe(Arena *arena, Range range);
/* "a, b or c" */
const char *words_describe(Arena *arena, const char *const *words);
