#include "sweep/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void channel_send(const Channel *channel, const char *lines)
{
    for (size_t left = strlen(lines); left;) {
        ssize_t sent = send(channel->socket, lines, left, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return;
        lines += sent;
        left -= (size_t)sent;
    }
}

bool channel_receive(Channel *channel, Text *lines)
{
    Text text = {.arena = lines->arena};
    text_puts(&text, channel->begun ? channel->begun : "");
    char bytes[1 << 14];
    ssize_t count = 0;
    while ((count = recv(channel->socket, bytes, sizeof bytes, MSG_DONTWAIT)) > 0)
        text_append(&text, bytes, (size_t)count);
    bool is_open = count < 0 && (errno == EAGAIN || errno == EINTR);

    const char *all = text_string(&text);
    const char *newline = strrchr(all, '\n');
    const char *rest = newline ? newline + 1 : all;
    text_append(lines, all, (size_t)(rest - all));
    arena_free(&channel->arena);
    channel->begun = *rest ? arena_string(&channel->arena, rest) : NULL;
    return is_open;
}

void channel_close(Channel *channel)
{
    if (channel->socket >= 0)
        close(channel->socket);
    arena_free(&channel->arena);
    *channel = (Channel){.socket = -1};
}
