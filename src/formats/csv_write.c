#include "formats/csv_write.h"

#include "base/json.h"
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
    text_puts(csv, *text && strchr("=+-@\t\r", *text) ? "\"'" : "\"");
    for (; *text; text++)
        text_append(csv, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    text_puts(csv, "\"");
}

void csv_put_float(Text *csv, float value)
{
    begin_cell(csv);
    if (isfinite(value))
        json_put_float(&(JsonWriter){.text = csv}, NULL, value);
}

void csv_put_number(Text *csv, double value)
{
    begin_cell(csv);
    if (isfinite(value))
        json_put_number(&(JsonWriter){.text = csv}, NULL, value);
}

void csv_end_row(Text *csv)
{
    text_puts(csv, "\n");
}
