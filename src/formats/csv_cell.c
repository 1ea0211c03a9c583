#include "formats/csv.h"

#include "base/numbers.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_DIGITS = 19,      /* that always fit in 64 bits */
    EXACT_POWER = 22,      /* the last power of ten that a double holds exactly */
    WIDE_EXACT_POWER = 27, /* and a long double of 64 bits or more */
    LONGEST_NUMBER = 400,
};

static const char minus_sign[] = "\xe2\x88\x92"; /* U+2212, which some locales write */

/* digits * 10^power, where one multiplication or division rounds it correctly. */
static bool scale_exactly(uint64_t digits, int power, double *value)
{
    static const long double tens[WIDE_EXACT_POWER + 1] = {
        1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
        1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
        1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
    static const double short_tens[EXACT_POWER + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    unsigned places = power < 0 ? -(unsigned)power : (unsigned)power;
    if (digits >> DBL_MANT_DIG == 0 && places <= EXACT_POWER) {
        double whole = (double)(int64_t)digits;
        *value = power < 0 ? whole / short_tens[places] : whole * short_tens[places];
        return true;
    }
    if (LDBL_MANT_DIG < 64 || places > WIDE_EXACT_POWER)
        return false;
    /* Rounding twice goes wrong only next to a point halfway between two doubles. */
    long double wide = power < 0 ? digits / tens[places] : digits * tens[places];
    *value = (double)(wide * (1 + LDBL_EPSILON));
    return *value == (double)(wide * (1 - LDBL_EPSILON));
}

/* Appends decimal digits to a number, and returns how many there were. */
static inline int take_digits(const char **text, uint64_t *number)
{
    const char *at = *text;
    uint64_t sum = *number;
    for (; *at >= '0' && *at <= '9'; at++)
        sum = 10 * sum + (uint64_t)(*at - '0');
    int count = (int)min64(at - *text, LONGEST_NUMBER);
    *text = at;
    *number = sum;
    return count;
}

const char *cell_short_number(const char *cell, bool decimal_comma, double *value)
{
    static const double signs[] = {1, -1}; /* since a branch on the sign is often mispredicted */
    const char *at = cell;
    bool negative = *at == '-';
    at += negative;
    uint64_t digits = 0;
    int count = take_digits(&at, &digits);
    int power = 0;
    if (*at == (decimal_comma ? ',' : '.')) {
        const char *point = at++;
        while (!digits && *at == '0')
            at++;
        int zeros = (int)min64(at - point - 1, LONGEST_NUMBER);
        int places = take_digits(&at, &digits);
        power = -zeros - places;
        count += places;
    }
    if (*at == 'e' || *at == 'E') {
        bool small = at[1] == '-';
        at += 1 + (small || at[1] == '+');
        uint64_t exponent = 0;
        int length = take_digits(&at, &exponent);
        if (length < 1 || length > 3)
            return NULL;
        power += small ? -(int)exponent : (int)exponent;
    }
    if (*at || count < 1 || count > MOST_DIGITS || !scale_exactly(digits, power, value))
        return NULL;
    *value *= signs[negative];
    return at;
}

bool cell_number(const char *cell, bool decimal_comma, double *value)
{
    if (cell_short_number(cell, decimal_comma, value))
        return true;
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
