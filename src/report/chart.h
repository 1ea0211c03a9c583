/* Line charts over steps or epochs, as inline SVG. */
#pragma once

#include "base/text.h"
#include "report/records.h"

/* style.css has the classes c0 to c7. */
enum { CHART_COLOURS = 8 };

typedef struct {
    const char *name;
    int colour;
    const Series *series;
    const Record *run;
} Line;

typedef VEC(Line) Lines;

/* One run's splits get a legend. Several runs come best first. */
typedef enum { LINES_OF_SPLITS, LINES_OF_RUNS } LinesOf;

/* A figure. Nothing if the lines have no points. Lines whose epochs differ
 * in length are drawn by epoch. */
void chart_put(Text *page, const char *title, Lines lines, LinesOf kind);
