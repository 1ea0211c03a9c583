/* One end of a socket that carries lines of text. */
#pragma once

#include "base/text.h"

/* Starts as {.socket = ...}. */
typedef struct {
    int socket;
    Arena arena;
    const char *begun; /* the start of a line whose end has yet to come, or NULL */
} Channel;

/* If the other end has gone, the text is lost, and channel_receive says so. */
void channel_send(const Channel *channel, const char *lines);
/* Appends the whole lines that have come, without waiting. False once the other end has closed. */
bool channel_receive(Channel *channel, Text *lines);
void channel_close(Channel *channel);
