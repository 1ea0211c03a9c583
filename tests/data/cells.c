/* Numbers and dates as people write them. */
#include "data/tables/moment.h"
#include "data/tables/quantity.h"
#include "support/test.h"

#include <math.h>
#include <time.h>

TEST(quantities)
{
    static const struct {
        const char *cell;
        char mark;
        double value; /* NaN if it is no number */
        const char *unit;
    } cases[] = {
        {"1,234,567.5", '.', 1234567.5, ""},
        {"1.234.567,5", ',', 1234567.5, ""},
        {"12,34,567", '.', 1234567, ""},
        {"1'234", '.', 1234, ""},
        {"1\u202f234,5", ',', 1234.5, ""},
        {"-$5", '.', -5, "$"},
        {"$-5", '.', -5, "$"},
        {"($1,200.50)", '.', -1200.5, "$"},
        {"$ (5)", '.', -5, "$"},
        {"R$ 7,5", ',', 7.5, "R$"},
        {"7,5 \u20ac", ',', 7.5, "\u20ac"},
        {"\u20ac1.5M", '.', 1.5e6, "\u20ac"},
        {"EUR 3", '.', 3, "EUR"},
        {"300-", '.', -300, ""},
        {"\u22122.5%", '.', -2.5, "%"},
        {"12 %", '.', 12, "%"},
        {"80km/h", '.', 80, "km/h"},
        {"21.5 \u00b0C", '.', 21.5, "\u00b0C"},
        {"1e3 m\u00b2", '.', 1000, "m\u00b2"},
        {".5", '.', 0.5, ""},
        {"1,23", '.', NAN, ""},
        {"0,123", '.', NAN, ""},
        {"1234,567", '.', NAN, ""},
        {"1,234,56", '.', NAN, ""},
        {"1.2.3", '.', NAN, ""},
        {"--5", '.', NAN, ""},
        {"(5", '.', NAN, ""},
        {"(-5)", '.', NAN, ""},
        {"10-20", '.', NAN, ""},
        {"3+", '.', NAN, ""},
        {"$5 kg", '.', NAN, ""},
        {"$", '.', NAN, ""},
        {"A5", '.', NAN, ""},
        {"1e999", '.', NAN, ""},
        {"", '.', NAN, ""},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i].cell);
        Quantity quantity;
        bool is_number = quantity_parse(cases[i].cell, cases[i].mark, &quantity);
        CHECK(is_number == !isnan(cases[i].value));
        if (is_number) {
            CHECK(quantity.value == cases[i].value);
            CHECK_STRING(quantity.unit, cases[i].unit);
        }
    }
}

static const char *read_moment(Arena *arena, const char *cell, DateOrder order)
{
    Moment moment;
    if (!moment_parse(cell, &moment) || isnan(moment_seconds(&moment, order)))
        return "none";
    time_t seconds = (time_t)moment_seconds(&moment, order);
    struct tm date;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &date));
    return arena_string(arena, text);
}

TEST(moments)
{
    static const char *const cases[][2] = {
        {"2024-02-29", "2024-02-29 00:00:00"},
        {"2024/2/9 7:05", "2024-02-09 07:05:00"},
        {"2024-02-09T07:05:09.250Z", "2024-02-09 07:05:09"},
        {"2024-02-09 07:05:09 UTC", "2024-02-09 07:05:09"},
        {"2024-02-09T01:00:00+05:30", "2024-02-08 19:30:00"},
        {"2024-02-09 22:00 -0400", "2024-02-10 02:00:00"},
        {"20141013T093000", "2014-10-13 09:30:00"},
        {"9/2/24 12:30 AM", "2024-02-09 00:30:00"},
        {"09.02.1969, 12:30pm", "1969-02-09 12:30:00"},
        {"9-Feb-85", "1985-02-09 00:00:00"},
        {"Friday, February 9th, 2024", "2024-02-09 00:00:00"},
        {"Sept. 9, 2024 1:00 PM", "2024-09-09 13:00:00"},
        {"1949-01", "1949-01-01 00:00:00"},
        {"March 2020", "2020-03-01 00:00:00"},
        {"13:45", "1970-01-01 13:45:00"},
        {"25:27:33", "1970-01-02 01:27:33"},
        {"Jan-49", "1949-01-01 00:00:00"},
        {"1/2/39", "2039-02-01 00:00:00"},
        {"2020Q3", "2020-07-01 00:00:00"},
        {"Q4 2020", "2020-10-01 00:00:00"},
        {"2020-W01", "2019-12-30 00:00:00"},
        {"2020W53", "2020-12-28 00:00:00"},
        {"2020 W02", "2020-01-06 00:00:00"},
        {"2021-W01", "2021-01-04 00:00:00"},
        {"2020-01-06/2020-01-12", "2020-01-06 00:00:00"},
        {"2020-01-06/12", "none"},
        {"2020M02", "2020-02-01 00:00:00"},
        {"2024\u5e742\u67089\u65e5", "2024-02-09 00:00:00"},
        {"9/2/2024 6 PM", "2024-02-09 18:00:00"},
        {"09.02.2024 18.30", "2024-02-09 18:30:00"},
        {"February 9, 2024 at 7:05 AM", "2024-02-09 07:05:00"},
        {"09/Feb/2024:07:05:09 +0100", "2024-02-09 06:05:09"},
        {"2024-02-09 07:05:09 EST", "2024-02-09 12:05:09"},
        {"Mon Apr  6 22:19:45 PDT 2009", "2009-04-07 05:19:45"},
        {"Mon Apr 06 22:19:45 +0000 2009", "2009-04-06 22:19:45"},
        {"2020Q5", "none"},
        {"Jan 15", "none"},
        {"2023-02-29", "none"},
        {"1900-02-29", "none"},
        {"2015-16", "none"},
        {"1.2.10", "none"},
        {"10 11 12", "none"},
        {"25:00", "none"},
        {"3:1", "none"},
        {"May", "none"},
        {"555-12-3456", "none"},
        {"2024-02-09 or so", "none"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_context("%s", cases[i][0]);
        CHECK_STRING(read_moment(arena, cases[i][0], DATES_DAY_FIRST), cases[i][1]);
    }
    CHECK_STRING(read_moment(arena, "01/02/03", DATES_MONTH_FIRST), "2003-01-02 00:00:00");
    CHECK_STRING(read_moment(arena, "01/02/03", DATES_YEAR_FIRST), "2001-02-03 00:00:00");
}

TEST(every_moment_reads_back_as_the_c_library_wrote_it)
{
    static const char *const formats[] = {"%FT%TZ", "%d/%m/%Y %T", "%a, %d %b %Y %r GMT"};
    for (time_t seconds = -9000000000; seconds < 9000000000; seconds += 3456789) {
        struct tm date;
        char cell[64];
        strftime(cell, sizeof cell, formats[(size_t)(seconds / 7) % COUNT_OF(formats)],
                 gmtime_r(&seconds, &date));
        test_context("%s", cell);
        Moment moment;
        CHECK(moment_parse(cell, &moment));
        CHECK(moment_seconds(&moment, DATES_DAY_FIRST) == (double)seconds);
    }
}
