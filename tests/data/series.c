/* Tables as time series. Each case shows its windows one after another. */
#include "data/cases.h"
#include "data/series/calendar.h"
#include "data/tables/moment.h"
#include "support/test.h"

#define SERIES(options) "path: t, series: {lookback: 2, horizon: 1, " options "}"
#define DAYS "day,v\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3\n2024-01-04,4\n"
#define SIX DAYS "2024-01-05,5\n2024-01-06,6\n"
#define FOUR "x[2, 1] train 1 2 2 3; y[1, 1] train 3 4 ~"
#define SHOPS(a, b, c, d) "2024-01-01," a "\n2024-01-02," b "\n2024-01-03," c "\n2024-01-04," d "\n"

TEST(windows_and_splits)
{
    static const DataCase cases[] = {
        REGRESSION("the target's past is an input", SERIES(""),
                   FOUR " the time is column 'day', in steps of 1 day", "t", DAYS),
        REGRESSION("several columns",
                   "path: t, series: {lookback: 1, horizon: 2}, fields: {y: {columns: '*'}}",
                   "x[1, 2] train 1 5; y[2, 2] train 2 6 3 7 ~", "t",
                   "a,t,b\n1,10,5\n2,20,6\n3,30,7\n"),
        REGRESSION("an empty row is a missing step", SERIES(""),
                   "x[2, 1] train 2 2 2 4; y[1, 1] train 4 5 ~ gap between line 3 and line 5", "t",
                   "v\n1\n2\n\n4\n5\n"),
        REGRESSION("a stride", SERIES("stride: 3"), "x[2, 1] train 1 2 4 5; y[1, 1] train 3 6 ~",
                   "t", SIX),
        REGRESSION("val is the end, and looks back into train", SERIES("") ", holdout: 0.3",
                   "x[2, 1] train 1 2 2 3 val 3 4 4 5; y[1, 1] train 3 4 val 5 6 ~", "t", SIX),
        REGRESSION("no target is in two splits",
                   "path: t, series: {lookback: 1, horizon: 2, splits: [4, 2]}",
                   "x[1, 1] train 1 2 val 4; y[2, 1] train 2 3 3 4 val 5 6 ~", "t", SIX),
        REGRESSION("later rows are not used", SERIES("splits: [3, 1, 1]"),
                   "x[2, 1] train 1 2 val 2 3 test 3 4; y[1, 1] train 3 val 4 test 5 ~", "t", SIX),
        REGRESSION("statistics are of train alone",
                   "path: t, series: {lookback: 1, horizon: 1, splits: [2, 0, 1]}, fields: {x: "
                   "{standardize: true}}",
                   "x[1, 1] train -1 test 1; y[1, 1] train 3 test 100 ~", "t", "v\n1\n3\n100\n"),
        REGRESSION("a limit", SERIES("") ", limit: 2", FOUR, "t", SIX),
        REGRESSION("a test file that is not later", SERIES("") ", test: u",
                   "x[2, 1] train 1 2 2 3 test 1 2 2 3; y[1, 1] train 3 4 test 3 4 ~ 2 of its "
                   "windows forecast times before the end of train",
                   "t", DAYS, "u", DAYS),
        REGRESSION("or has another spacing", SERIES("") ", test: u",
                   "!1 month apart, but those of training are 1 day", "t", DAYS, "u",
                   "day,v\n2025-01,1\n2025-02,2\n2025-03,3\n2025-04,4\n"),
        REGRESSION("too short", "path: t, series: {lookback: 3, horizon: 2}",
                   "!a window is longer than the data: it needs 5 steps", "t", DAYS),
        REGRESSION("splits that are too long", SERIES("splits: [4, 1]"), "!has only 4", "t", DAYS),
        REGRESSION("shares past the whole", SERIES("splits: [0.8, 0.3]"), "!add up to at most 1",
                   "t", DAYS),
        REGRESSION("folds would learn from the future", SERIES("") ", folds: 2, fold: 1",
                   "!split by its own time", "t", DAYS),
        REGRESSION("another shape", SERIES("") ", fields: {x: {shape: [2, 3]}}",
                   "!the windows of x are [2, 1]", "t", DAYS),
        REGRESSION("words are not forecast", SERIES(""), "!a series forecasts numbers", "t",
                   "v,w\n1,a\n2,b\n3,a\n"),
        REGRESSION("an array", SERIES(""), "!needs one table", "t", "npy float64 3: 1 2 3"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(times_and_their_faults)
{
    static const DataCase cases[] = {
        REGRESSION("disorder", SERIES(""),
                   FOUR " t:4: the rows are out of order: 2024-01-02 comes after 2024-01-03", "t",
                   "day,v\n2024-01-01,1\n2024-01-03,3\n2024-01-02,2\n2024-01-04,4\n"),
        REGRESSION("years without a heading, newest first", SERIES(""), FOUR " sorted by time", "t",
                   ",v\n2024,4\n2023,3\n2022,2\n2021,1\n"),
        REGRESSION("an exchange's Unix time", SERIES(""), FOUR " in steps of 1 minute", "t",
                   "unix,v\n1600000180,4\n1600000120,3\n1600000060,2\n1600000000,1\n"),
        REGRESSION("newest first, with too little to sort by", SERIES(""),
                   "!the newest rows are first, by column 'year'", "t",
                   "year,week,v\n2024,1,4\n2023,52,3\n2023,51,2\n2023,1,1\n"),
        REGRESSION("a repeat", SERIES(""), FOUR " t:6: the time 2024-01-04 repeats that of line 5",
                   "t", DAYS "2024-01-04,9\n"),
        REGRESSION("many repeats", SERIES(""), "!in data.series.group", "t",
                   DAYS "2024-01-03,8\n2024-01-04,9\n"),
        REGRESSION("a gap is never a target", SERIES(""),
                   "x[2, 1] train 1 2 2 3 4 4; y[1, 1] train 3 4 6 ~ t:6: there is a gap between "
                   "2024-01-04 and 2024-01-06",
                   "t", DAYS "2024-01-06,6\n"),
        REGRESSION("nor is a look-back mostly gap", SERIES(""),
                   FOUR " 4 of the 6 windows are left out", "t", DAYS "2030-01-01,6\n"),
        REGRESSION("unless gaps are filled",
                   "path: t, series: {lookback: 1, horizon: 2, gaps: fill}",
                   "x[1, 1] train 1 2 3 4; y[2, 1] train 2 3 3 4 4 4 4 6 ~", "t",
                   "t,v\n1,1\n2,2\n3,3\n4,4\n6,6\n"),
        REGRESSION("or ignored", SERIES("gaps: ignore"),
                   "x[2, 1] train 1 2 2 3 3 4; y[1, 1] train 3 4 6 ~ count as consecutive", "t",
                   DAYS "2024-01-09,6\n"),
        REGRESSION("an empty cell repeats the past, not the future", SERIES(""),
                   "x[2, 2] train 7 1 7 2 7 2 9 3; y[1, 1] train 3 4 ~ repeats the one before it "
                   "in time: 2 in 'a'",
                   "t", "a,v\n7,NA\n,1\n,2\n9,3\n9,4\n"),
        REGRESSION("or is refused", SERIES("") ", missing: error",
                   "!t:6: column 'v' has a missing value", "t", DAYS "2024-01-05,\n"),
        REGRESSION("a row with no time", SERIES(""), "!t:6: column 'day' has no time", "t",
                   DAYS ",5\n"),
        REGRESSION("months differ in length", SERIES(""), FOUR " in steps of 1 month", "t",
                   "month,v\n2023-12,1\n2024-01,2\n2024-02,3\n2024-03,4\n"),
        REGRESSION("digits are days under any name", SERIES("time: tag"), FOUR " in steps of 1 day",
                   "t", "tag,v\n20240130,1\n20240131,2\n20240201,3\n20240202,4\n"),
        REGRESSION("or months", SERIES("time: monat"), FOUR " in steps of 1 month", "t",
                   "monat,v\n202311,1\n202312,2\n202401,3\n202402,4\n"),
        REGRESSION("even steps show that the month is first", SERIES(""),
                   FOUR " in steps of 1 month", "t",
                   "day,v\n11/1/1985,1\n12/1/1985,2\n1/1/1986,3\n2/1/1986,4\n"),
        REGRESSION("a header of three rows, as pandas writes it", SERIES(""),
                   "x[2, 2] train 1 1 2 2; y[1, 1] train 3 ~", "t",
                   "Price,Open,Close\nTicker,A,A\nDate,,\n2024-01-01,1,1\n2024-01-02,2,2\n2024-01-"
                   "03,3,3\n"),
        REGRESSION("a date and an hour", SERIES(""),
                   FOUR " columns 'day', 'hr', in steps of 1 hour", "t",
                   "day,hr,v\n2024-01-01,22,1\n2024-01-01,23,2\n2024-01-02,0,3\n2024-01-02,1,4\n"),
        REGRESSION("a date and a time", SERIES(""), FOUR " in steps of 30 minutes", "t",
                   "day,clock,v\n2024-01-01,23:00,1\n2024-01-01,23:30,2\n2024-01-02,00:00,3\n2024-"
                   "01-02,00:30,4\n"),
        REGRESSION(
            "weekends and holidays are no gaps", "path: t, series: {lookback: 10, horizon: 1}",
            "x[10, 1] train 1 2 3 4 5 6 7 8 9 10; y[1, 1] train 11 ~ steps of 1 weekday", "t",
            DAYS "2024-01-05,5\n2024-01-08,6\n2024-01-09,7\n2024-01-10,8\n2024-01-11,9\n2024-01-12,"
                 "10\n2024-01-16,11\n"),
        REGRESSION("uneven times", SERIES(""), FOUR " unevenly spaced", "t",
                   "time,v\n1,1\n2,2\n9,3\n50,4\n"),
        REGRESSION("no times", SERIES(""), FOUR " no column of times", "t", "1\n2\n3\n4\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(several_series)
{
    static const DataCase cases[] = {
        REGRESSION("no window spans two, and all are cut at one time", SERIES("") ", holdout: 0.25",
                   "x[2, 1] train 1 2 5 6 val 2 3 6 7; y[1, 1] train 3 7 val 4 8 ~ t holds 2 "
                   "series, by column 'shop'",
                   "t",
                   "day,shop,v\n" SHOPS("a,1", "a,2", "a,3", "a,4")
                       SHOPS("b,5", "b,6", "b,7", "b,8")),
        REGRESSION("interleaved, with no times", SERIES("group: shop"),
                   "x[2, 1] train 1 2 5 6; y[1, 1] train 3 7 ~", "t",
                   "shop,v\n1,1\n2,5\n1,2\n2,6\n1,3\n2,7\n"),
        REGRESSION("told apart by two columns", SERIES(""),
                   "x[2, 1] train 1 2 2 3 5 6 6 7 1 1 1 1; y[1, 1] train 3 4 7 8 1 1 ~ by columns",
                   "t",
                   "day,shop,item,v\n" SHOPS("a,p,1", "a,p,2", "a,p,3", "a,p,4")
                       SHOPS("a,q,5", "a,q,6", "a,q,7", "a,q,8")
                           SHOPS("b,p,1", "b,p,1", "b,p,1", "b,p,1")),
        REGRESSION("years of several countries", SERIES(""),
                   "x[2, 1] train 1 2 2 3 5 6 6 7; y[1, 1] train 3 4 7 8 ~ by column 'land'", "t",
                   "year,land,v\n1,a,1\n1,b,5\n2,a,2\n2,b,6\n3,a,3\n3,b,7\n4,a,4\n4,b,8\n"),
        REGRESSION("but months are no series",
                   "path: t, series: {lookback: 7, horizon: 1}, fields: {x: {column: v}}",
                   "x[7, 1] train 1 5 2 6 3 7 4; y[1, 1] train 8 ~ no column of times", "t",
                   "year,month,v\n1,a,1\n1,b,5\n2,a,2\n2,b,6\n3,a,3\n3,b,7\n4,a,4\n4,b,8\n"),
        REGRESSION("no such column", SERIES("group: shops"), "!has no column 'shops'", "t", DAYS),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(the_times_of_a_forecast_follow_the_calendar)
{
    static const struct {
        const char *last;
        double days;
        bool skips_weekends;
        int steps;
        const char *wanted;
    } rows[] = {
        {"2023-12-01", 31, false, 3, "2024-03-01"},
        {"2023-11-30", 31, false, 3, "2024-02-29"},
        {"2023-11-30", 92, false, 2, "2024-05-31"},
        {"2023-01-01", 365, false, 2, "2025-01-01"},
        {"2024-01-01", 28, false, 1, "2024-01-29"},
        {"2024-01-04", 1, true, 1, "2024-01-05"},
        {"2024-01-04", 1, true, 7, "2024-01-15"},
        {"1969-12-31 23:00", 0.25, false, 1, "1970-01-01 05:00:00"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        Moment moment;
        CHECK(moment_parse(rows[i].last, &moment));
        Timing timing = {.step = rows[i].days * SECONDS_PER_DAY,
                         .skips_weekends = rows[i].skips_weekends};
        CHECK_STRING(calendar_later_text(arena, &timing, true, moment_seconds(&moment, DATES_AUTO),
                                         rows[i].steps),
                     rows[i].wanted);
    }
}

TEST(times_in_several_columns)
{
    static const DataCase cases[] = {
        REGRESSION("a year and a month's name", SERIES(""), FOUR " in steps of 1 month", "t",
                   "year,month,v\n2024,Feb,4\n2024,Jan,3\n2023,Dec,2\n2023,Nov,1\n"),
        REGRESSION("a quarter", SERIES(""), FOUR " in steps of 3 months", "t",
                   "Year,Quarter,v\n2023,3,1\n2023,4,2\n2024,1,3\n2024,2,4\n"),
        REGRESSION("down to the hour", SERIES(""), FOUR " in steps of 1 hour", "t",
                   "year,month,day,hour,v\n2024,2,29,22,1\n2024,2,29,23,2\n2024,3,1,0,3\n"
                   "2024,3,1,1,4\n"),
        REGRESSION("local midnights, as the clocks change", SERIES("") ", fields: {x: {column: v}}",
                   FOUR " in steps of 1 day", "t",
                   "opened,day,v\n2001-01-01,2024-03-30 00:00+01:00,1\n2001-01-01,2024-03-31 "
                   "00:00+01:00,2\n"
                   "2001-01-01,2024-04-01 00:00+02:00,3\n2001-01-01,2024-04-02 00:00+02:00,4\n"),
        REGRESSION("a time with points", SERIES(""), FOUR " in steps of 1 hour", "t",
                   "Date;Time;v\n13/03/2004;22.00.00;1\n13/03/2004;23.00.00;2\n"
                   "14/03/2004;00.00.00;3\n14/03/2004;01.00.00;4\n"),
        REGRESSION("numbers that are no parts of one time", SERIES("time: [a, b]"),
                   "!column 'b' has no time", "t", "a,b,v\n1,1,1\n1,2,2\n2,1,3\n"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}
