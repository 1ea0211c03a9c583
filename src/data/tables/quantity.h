/* Numbers as people write them: 1,234.50, $5, 12%, (300), 1 234,5 €, 70 kg. */
#pragma once

#include <stdbool.h>

enum { QUANTITY_UNIT_SIZE = 16 };

typedef struct {
    double value;                  /* as written, so 12% is 12 */
    char unit[QUANTITY_UNIT_SIZE]; /* "$", "%", "kg", or "" */
    bool is_money;
} Quantity;

/* `mark` is the decimal mark, '.' or ','. The other may separate thousands, as may a space, an
 * apostrophe or an underscore. */
bool quantity_parse(const char *cell, char mark, Quantity *quantity);
/* Moves past a K, M or B, and gives what it stands for; else 1. quantity_parse applies one only to
 * money, since 5M may as well be megabytes. */
double quantity_take_multiplier(const char **at);
/* Whether a cell among numbers has no value: it is missing, a dash or a spreadsheet's error. */
bool quantity_is_blank(const char *cell);
