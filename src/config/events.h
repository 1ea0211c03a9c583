/* libyaml's stream of events, with positions, and with errors that name their cause. */
#pragma once

#include "config/tree.h"

#include <yaml.h>

typedef struct {
    const Origin *origin;
    /* The whole document, for hints and for the columns within an expression. libyaml decodes it
     * itself, and in UTF-16 it ends here at the first zero byte, so those are done without. */
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    int bracket_depth;  /* of the {} and [] round the current event */
    int bracketed;      /* the sum of that over the nodes so far */

    const char *cursor; /* into `text`; only moves forward */
    Position cursor_position;
} Events;

/* Close the stream whether or not this succeeds. The text stays in the arena. */
bool events_open(Events *events, Arena *arena, const Origin *origin, const void *bytes, size_t size,
                 Error *error);
void events_close(Events *events);
bool events_next(Events *events, Error *error);

/* Where the current event starts, as a position and as a place in the text. */
Position events_position(const Events *events);
const char *events_source(Events *events);
