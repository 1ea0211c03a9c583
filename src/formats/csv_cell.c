#include "formats/csv.h"

#include "base/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { EXACT_DIGITS = 15, LONGEST_NUMBER = 400 };

static const char minus_sign[] = "\xe2\x88\x92"; /* U+2212, which some locales write */

bool cell_number(const char *cell, bool decimal_comma, double *value)
{
    /* Most cells of a large table are short whole numbers, for which strtod is slow. */
    int64_t whole = 0;
    int digits = 0;
    while (digits < EXACT_DIGITS && cell[digits] >= '0' && cell[digits] <= '9')
        whole = 10 * whole + (cell[digits++] - '0');
    *value = (double)whole;
    if (!cell[digits])
        return digits > 0;

    char plain[LONGEST_NUMBER + 2];
    size_t length = 0;
    if (strncmp(cell, minus_sign, strlen(minus_sign)) == 0) {
        plain[length++] = '-';
        cell += strlen(minus_sign);
    }
    size_t span = strspn(cell, decimal_comma ? "0123456789+-eE," : "0123456789+-eE.");
    if (cell[span] || span > LONGEST_NUMBER)
        return false;
    memcpy(plain + length, cell, span + 1);
    char *comma = strchr(plain, ',');
    if (comma)
        *comma = '.';
    char *end = NULL;
    *value = strtod(plain, &end);
    return end != plain && !*end && isfinite(*value);
}

bool cell_is_missing(const char *cell)
{
    static const char *const marks[] = {"", "?", "nan", "null", "n/a", "#n/a", "<na>"};
    if (isdigit((unsigned char)*cell))
        return false;
    for (int i = 0; i < COUNT_OF(marks); i++)
        if (strcasecmp(cell, marks[i]) == 0)
            return true;
    return strcmp(cell, "NA") == 0; /* whereas "Na" is sodium */
}

bool cell_resembles_number(const char *cell)
{
    /* The bytes of the no-break spaces, the apostrophe, and the signs for euro, pound and yen. */
    static const char ornaments[] = "0123456789.,_' %$()\xc2\xa0\xe2\x80\xaf\x99\x82\xac\xa3\xa5";
    cell += strspn(cell, "+-$");
    size_t span = strspn(cell, ornaments);
    return strpbrk(cell, "0123456789") && (!cell[span] || strcmp(cell + span, "-") == 0);
}
