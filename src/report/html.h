/* Writing HTML. All that comes from a user's files goes through html_text. */
#pragma once

#include "base/file.h"
#include "base/humanize.h"
#include "base/text.h"

/* Safe in an element and in a quoted attribute. A byte that is not UTF-8 becomes U+FFFD. */
const char *html_text(const Text *page, const char *text);
/* An <img> that holds the PNG itself. */
void html_put_png(Text *page, Bytes png, const char *description);
/* "97.1%", or a dash for NaN. */
const char *html_percent(const Text *page, double share);
/* As the terminal shows it, or a dash for NaN. */
const char *html_metric(const Text *page, double value);
/* A table's cell with a bar and a percentage. */
void html_put_share(Text *page, double share);
