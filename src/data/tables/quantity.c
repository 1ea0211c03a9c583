#include "data/tables/quantity.h"

#include "base/numbers.h"
#include "formats/csv.h"

#include <string.h>
#include <strings.h>
#include <utf8proc.h>

enum { LONGEST = 420 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Moves past the first of the texts that `at` starts with. The list ends with NULL. */
static bool take_any(const char **at, const char *const *texts)
{
    for (; *texts; texts++) {
        size_t length = strlen(*texts);
        if (**at == **texts && strncmp(*at, *texts, length) == 0) {
            *at += length;
            return true;
        }
    }
    return false;
}

static bool take_space(const char **at)
{
    return take_any(at, (const char *[]){" ", "\u00a0", "\u202f", "\u2009", NULL});
}

static bool take_minus(const char **at)
{
    return take_any(at, (const char *[]){"-", "\u2212", "\u2013", NULL});
}

/* The category of the character at `at`, and its length in bytes. */
static utf8proc_category_t category_at(const char *at, int *length)
{
    utf8proc_int32_t character = 0;
    *length = (int)utf8proc_iterate((const utf8proc_uint8_t *)at, (utf8proc_ssize_t)strnlen(at, 4),
                                    &character);
    return *length > 0 ? utf8proc_category(character) : UTF8PROC_CATEGORY_CN;
}

static bool set_unit(Quantity *quantity, const char *start, const char *end)
{
    if (quantity->unit[0] || end - start >= QUANTITY_UNIT_SIZE)
        return false;
    memcpy(quantity->unit, start, (size_t)(end - start));
    return true;
}

/* A sign such as $ or R$, or the code of a much used currency. */
static bool take_currency(const char **at, Quantity *quantity)
{
    static const char *const codes[] = {"USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR",
                                        "CAD", "AUD", "BRL", "Rs.", "Rs",  NULL};
    const char *end = *at;
    int length = 0;
    if (is_digit(*end))
        return false;
    if (!take_any(&end, codes)) {
        while (end - *at < 2 && *end >= 'A' && *end <= 'Z')
            end++;
        if (category_at(end, &length) != UTF8PROC_CATEGORY_SC)
            return false;
        end += length;
    }
    if (!set_unit(quantity, *at, end))
        return false;
    quantity->is_money = true;
    *at = end;
    return true;
}

/* Letters and symbols, as in km/h, °C and m². */
static bool take_unit(const char **at, Quantity *quantity)
{
    const char *end = *at;
    for (int length = 0; *end; end += length) {
        utf8proc_category_t category = category_at(end, &length);
        bool is_letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO;
        bool is_symbol = category == UTF8PROC_CATEGORY_SO || *end == '%';
        bool continues = end > *at && (category == UTF8PROC_CATEGORY_NO || strchr("/.", *end));
        if (!is_letter && !is_symbol && !continues)
            break;
    }
    if (end == *at || !set_unit(quantity, *at, end))
        return false;
    *at = end;
    return true;
}

static int count_digits(const char *at)
{
    int count = 0;
    while (count <= LONGEST && is_digit(at[count]))
        count++;
    return count;
}

static bool take_separator(const char **at, char mark)
{
    return take_any(at, (const char *[]){mark == '.' ? "," : ".", "'", "\u2019", "_", NULL}) ||
           take_space(at);
}

/* Moves past the whole part. After the first group come groups of three digits, or as in India,
 * groups of two and a last one of three. */
static bool skip_groups(const char **at, char mark)
{
    int first = count_digits(*at);
    bool may_group = first >= 1 && first <= 3 && **at != '0';
    *at += first;
    int last = 0;
    bool has_pairs = false;
    for (const char *next = *at; may_group && take_separator(&next, mark) && is_digit(*next);) {
        has_pairs |= last == 2;
        int digits = count_digits(next);
        if ((digits != 3 && (digits != 2 || first == 3 || last == 3)) || (has_pairs && last == 3))
            return false;
        last = digits;
        next += digits;
        *at = next;
    }
    return last != 2;
}

static bool take_number(const char **at, char mark, double *value)
{
    const char *end = *at;
    if (!skip_groups(&end, mark))
        return false;
    const char *whole_end = end;
    if (*end == mark)
        end += 1 + count_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        end = is_digit(*exponent) ? exponent + count_digits(exponent) : end;
    }
    if (end - *at > LONGEST)
        return false;
    char plain[LONGEST + 1];
    char *out = plain;
    for (; *at < end; ++*at)
        if (*at >= whole_end || is_digit(**at))
            *out++ = **at;
    *out = '\0';
    return cell_number(plain, mark == ',', value);
}

double quantity_take_multiplier(const char **at)
{
    return take_any(at, (const char *[]){"K", "k", NULL})    ? 1e3
           : take_any(at, (const char *[]){"M", NULL})       ? 1e6
           : take_any(at, (const char *[]){"B", "bn", NULL}) ? 1e9
                                                             : 1;
}

bool quantity_parse(const char *cell, char mark, Quantity *quantity)
{
    *quantity = (Quantity){0};
    const char *at = cell;
    /* The sign comes before the currency or after it, and accountants write it as brackets. */
    int brackets = *at == '(';
    at += brackets;
    int minuses = take_minus(&at);
    at += !minuses && *at == '+';
    if (take_currency(&at, quantity)) {
        take_space(&at);
        minuses += take_minus(&at);
        brackets += *at == '(';
        at += *at == '(';
    }
    if (!take_number(&at, mark, &quantity->value))
        return false;
    if (quantity->is_money)
        quantity->value *= quantity_take_multiplier(&at);
    bool is_closed = *at == ')';
    at += is_closed;
    minuses += take_minus(&at);
    const char *suffix = at;
    take_space(&suffix);
    if (*at && (at == cell || is_digit(at[-1]) || suffix > at) &&
        (take_currency(&suffix, quantity) || take_unit(&suffix, quantity)))
        at = suffix;
    if (!is_closed && *at == ')') {
        is_closed = true;
        at++;
    }
    quantity->value *= minuses + brackets ? -1 : 1;
    return !*at && brackets == is_closed && minuses + brackets <= 1;
}

/* "#DIV/0!" or "#NAME?" in any language, or "#N/A" as German and Spanish spreadsheets write it. */
static bool is_spreadsheet_error(const char *cell)
{
    return *cell == '#' && (strchr("!?", cell[strlen(cell) - 1]) || strcmp(cell, "#NV") == 0 ||
                            strcmp(cell, "#N/D") == 0);
}

bool quantity_is_blank(const char *cell)
{
    static const char *const marks[] = {
        "-",    "--",   "---",    "\u2013",        "\u2014",   ".",       "..", "na",  "n.a.",
        "none", "nil",  "nat",    "\\N",           "missing",  "unknown", "$-", "$ -", "-nan",
        "n.a",  "n.d.", "(null)", "not available", "undefined"};
    for (int i = 0; !is_digit(*cell) && i < COUNT_OF(marks); i++)
        if (strcasecmp(cell, marks[i]) == 0)
            return true;
    return is_spreadsheet_error(cell) || cell_is_missing(cell);
}
