#include "report/html.h"

#include "base/utf8.h"

#include <math.h>
#include <string.h>

const char *html_text(const Text *page, const char *text)
{
    Text safe = {.arena = page->arena};
    while (*text) {
        int length = utf8_length(text);
        if (!length || ((uint8_t)*text < ' ' && *text != '\n' && *text != '\t'))
            text_puts(&safe, "&#xFFFD;");
        else if (strchr("&<>\"'", *text))
            text_printf(&safe, "&#%d;", *text);
        else
            text_append(&safe, text, (size_t)length);
        text += length ? length : 1;
    }
    return text_string(&safe);
}

void html_put_png(Text *page, Bytes png, const char *description)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    text_printf(page, "<img alt='%s' src='data:image/png;base64,", html_text(page, description));
    for (size_t at = 0; at < png.size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < png.size ? png.data[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            text_append(page, at + i <= png.size ? &digits[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
    text_puts(page, "'>");
}

const char *html_percent(const Text *page, double share)
{
    return isnan(share) ? "&ndash;" : arena_format(page->arena, "%.1f%%", 100 * share);
}

const char *html_metric(const Text *page, double value)
{
    return isnan(value) ? "&ndash;" : format_metric(page->arena, value);
}

void html_put_share(Text *page, double share)
{
    text_printf(page, "<td class='share' style='--share:%.3f'>%s</td>", isnan(share) ? 0 : share,
                html_percent(page, share));
}
