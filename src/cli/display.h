/* Shows events: as JSON on stdout, or else as lines on stderr and a result on stdout. A terminal
 * also gets a live progress bar. */
#pragma once

#include "cli/terminal.h"
#include "data/dataset.h"
#include "train/event.h"

typedef struct {
    bool json, quiet;
    bool mute; /* on every rank but the first */
    bool live; /* stderr can show a bar */

    bool bar_is_shown;
    double drawn_at;
    StartEvent start;
    int64_t first_step;
    double first_seconds;
} Display;

Display display_new(bool json, bool quiet);
EventSink display_sink(Display *display);
DataProgress display_data_progress(Display *display);
/* Draws a bar of the caller's own, if one is wanted now. Fields of `words` are two spaces apart. */
void display_bar(Display *display, double share, const char *words);
/* Takes the bar off the screen, before something else is printed. */
void display_clear(Display *display);

/* "loss 0.0312  accuracy 0.9901" */
const char *format_score(Arena *arena, const Score *score);
