#include "sweep/crew.h"

#include "base/numbers.h"
#include "train/signals.h"

#include <poll.h>
#include <string.h>

/* Ranks wait for each other after every wait for a worker, so theirs is short. */
enum { WAIT_MILLISECONDS = 100, RANK_WAIT_MILLISECONDS = 5 };

static int local_count(const Crew *crew)
{
    return crew->world ? 1 : crew->size;
}

void crew_assign(Crew *crew, int worker, const Task *task)
{
    if (!crew->outgoing)
        crew->outgoing = ARENA_ARRAY(&crew->arena, Text, max64(crew->size, CREW_MOST));
    crew->outgoing[worker].arena = &crew->arena;
    text_puts(&crew->outgoing[worker], task_to_line(&crew->arena, task));
}

static bool deliver(Crew *crew, int local, const char *lines, Error *error)
{
    Child *child = &crew->children[local];
    if (!*lines)
        return true;
    int place = crew->world ? world_local_rank(crew->world) : local;
    const char *words[] = {CREW_COMMAND, arena_format(&crew->arena, "--place=%d", place + 1),
                           arena_format(&crew->arena, "--cores=%d", world_threads(crew->world)),
                           "--", crew->config};
    if (!child->process && !child_start(child, (Names){words, .count = COUNT_OF(words)},
                                        strcmp(crew->config, "-") == 0, error))
        return false;
    channel_send(&child->channel, lines);
    return true;
}

static bool send_tasks(Crew *crew, Error *error)
{
    const char **lines = ARENA_ARRAY(&crew->arena, const char *, crew->size);
    for (int i = 0; i < crew->size; i++)
        lines[i] = crew->outgoing ? text_string(&crew->outgoing[i]) : "";
    bool ok = world_scatter_texts(crew->world, &crew->arena, lines, error);
    for (int i = 0; ok && i < local_count(crew); i++)
        ok = deliver(crew, i, lines[world_rank(crew->world) + i], error);
    arena_free(&crew->arena);
    crew->outgoing = NULL;
    return ok;
}

static void await_workers(const Crew *crew, Arena *arena)
{
    struct pollfd *sockets = ARENA_ARRAY(arena, struct pollfd, local_count(crew));
    for (int i = 0; i < local_count(crew); i++) {
        const Child *child = &crew->children[i];
        sockets[i] = (struct pollfd){child->process ? child->channel.socket : -1, .events = POLLIN};
    }
    poll(sockets, (nfds_t)local_count(crew),
         crew->world ? RANK_WAIT_MILLISECONDS : WAIT_MILLISECONDS);
}

static const char *listen_to(Child *child, Arena *arena)
{
    Text lines = {.arena = arena};
    if (child->process && !channel_receive(&child->channel, &lines)) {
        ChildResult result = child_collect(child, arena);
        text_puts(&lines, reply_to_line(arena, &(Reply){REPLY_DIED, .status = result.status,
                                                        .message = result.output}));
    }
    return text_string(&lines);
}

static void read_letters(Arena *arena, int worker, const char *lines, Letters *letters)
{
    for (size_t length = 0; *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        const Json *json = NULL;
        Error error;
        if (!json_parse(arena, lines, length, &json, &error))
            BUG("a worker's reply is not JSON: %s", error.message);
        VEC_PUSH(arena, *letters, (Letter){worker, reply_from_json(json)});
    }
}

/* Tasks are delivered before deaths are looked for. So when the leader hears of a death, every task
 * that it has sent to that worker is lost, and none has gone to its successor. */
static bool pass_messages(Crew *crew, Arena *arena, Letters *letters, Error *error)
{
    if (!send_tasks(crew, error))
        return false;
    for (int i = 0; signals_caught() && i < local_count(crew); i++)
        child_stop(&crew->children[i]);
    await_workers(crew, arena);
    const char **lines = ARENA_ARRAY(arena, const char *, crew->size);
    for (int i = 0; i < local_count(crew); i++)
        lines[world_rank(crew->world) + i] = listen_to(&crew->children[i], arena);
    if (!world_gather_texts(crew->world, arena, lines, error))
        return false;
    for (int i = 0; world_leads(crew->world) && i < crew->size; i++)
        read_letters(arena, i, lines[i], letters);
    return true;
}

/* Every exchange begins with this. */
static bool meet(Crew *crew, bool *is_over, Error *error)
{
    double values[] = {signals_caught(), *is_over};
    if (!world_agree(crew->world, values, COUNT_OF(values), error))
        return false;
    signals_adopt((int)values[0]);
    *is_over = values[1] > 0;
    return true;
}

bool crew_exchange(Crew *crew, Arena *arena, Letters *letters, Error *error)
{
    *letters = (Letters){0};
    return meet(crew, &(bool){false}, error) && pass_messages(crew, arena, letters, error);
}

bool crew_serve(Crew *crew, Error *error)
{
    signals_catch();
    bool is_over = false;
    bool ok = true;
    while (ok && (ok = meet(crew, &is_over, error)) && !is_over) {
        Arena arena = {0};
        ok = pass_messages(crew, &arena, &(Letters){0}, error);
        arena_free(&arena);
    }
    return ok;
}

bool crew_dismiss(Crew *crew, Error *error)
{
    return meet(crew, &(bool){true}, error);
}

void crew_close(Crew *crew)
{
    for (int i = 0; i < local_count(crew); i++)
        child_stop(&crew->children[i]);
    for (int i = 0; i < local_count(crew); i++)
        if (crew->children[i].process)
            child_collect(&crew->children[i], &crew->arena);
    arena_free(&crew->arena);
}
