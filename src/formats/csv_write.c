#include "formats/csv_write.h"

#include "formats/csv.h"

#include <math.h>
#include <string.h>

static void begin_cell(Text *csv)
{
    if (csv->length && csv->bytes[csv->length - 1] != '\n')
        text_puts(csv, ",");
}

void csv_put_text(Text *csv, const char *text)
{
    begin_cell(csv);
    double number = 0;
    if (cell_number(text, false, &number)) {
        text_puts(csv, text);
        return;
    }
    /* A sign alone, as in the labels + and -, is no formula. */
    text_puts(csv, *text && text[1] && strchr("=+-@\t\r", *text) ? "\"'" : "\"");
    for (; *text; text++)
        text_append(csv, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    text_puts(csv, "\"");
}

void csv_put_spelt(Text *csv, NumberText number)
{
    begin_cell(csv);
    text_puts(csv, number.text);
}

void csv_put_float(Text *csv, float value)
{
    csv_put_spelt(csv, isfinite(value) ? float_text(value) : (NumberText){0});
}

void csv_put_number(Text *csv, double value)
{
    csv_put_spelt(csv, isfinite(value) ? number_text(value) : (NumberText){0});
}

void csv_end_row(Text *csv)
{
    text_puts(csv, "\n");
}
