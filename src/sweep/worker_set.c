#include "sweep/worker_set.h"

#include "base/numbers.h"
#include "train/signals.h"

#include <poll.h>
#include <string.h>

/* Ranks wait for each other after every wait for a worker, so theirs is short. */
enum { WAIT_MILLISECONDS = 100, RANK_WAIT_MILLISECONDS = 5 };

static int local_count(const WorkerSet *workers)
{
    return workers->world ? 1 : workers->size;
}

bool worker_set_share_config(WorkerSet *workers, Arena *arena, Error *error)
{
    ConfigSnapshot *config = &workers->config;
    if (!world_broadcast(workers->world, &config->size, sizeof config->size, error))
        return false;
    uint8_t *bytes = world_leads(workers->world) ? arena_copy(arena, config->data, config->size)
                                                 : ARENA_ARRAY(arena, uint8_t, config->size);
    config->data = bytes;
    return world_broadcast(workers->world, bytes, (int64_t)config->size, error);
}

void worker_set_assign(WorkerSet *workers, int worker, const Task *task)
{
    if (!workers->outgoing)
        workers->outgoing = ARENA_ARRAY(&workers->arena, Text, max64(workers->size, MOST_WORKERS));
    workers->outgoing[worker].arena = &workers->arena;
    text_puts(&workers->outgoing[worker], task_to_line(&workers->arena, task));
}

static bool start_worker(WorkerSet *workers, int local, Error *error)
{
    int place = workers->world ? world_local_rank(workers->world) : local;
    const char *words[] = {
        WORKER_COMMAND, arena_format(&workers->arena, "--place=%d", place + 1),
        arena_format(&workers->arena, "--cores=%d", world_threads(workers->world))};
    return child_start(&workers->children[local], (Names){words, .count = COUNT_OF(words)},
                       workers->config, error);
}

static bool deliver(WorkerSet *workers, int local, const char *lines, Error *error)
{
    Child *child = &workers->children[local];
    if (!*lines)
        return true;
    if (!child->process && !start_worker(workers, local, error))
        return false;
    channel_send(&child->channel, lines);
    return true;
}

static bool send_tasks(WorkerSet *workers, Error *error)
{
    const char **lines = ARENA_ARRAY(&workers->arena, const char *, workers->size);
    for (int i = 0; i < workers->size; i++)
        lines[i] = workers->outgoing ? text_string(&workers->outgoing[i]) : "";
    bool ok = world_scatter_texts(workers->world, &workers->arena, lines, error);
    for (int i = 0; ok && i < local_count(workers); i++)
        ok = deliver(workers, i, lines[world_rank(workers->world) + i], error);
    arena_free(&workers->arena);
    workers->outgoing = NULL;
    return ok;
}

static void await_workers(const WorkerSet *workers, Arena *arena)
{
    struct pollfd *sockets = ARENA_ARRAY(arena, struct pollfd, local_count(workers));
    for (int i = 0; i < local_count(workers); i++) {
        const Child *child = &workers->children[i];
        sockets[i] = (struct pollfd){child->process ? child->channel.socket : -1, .events = POLLIN};
    }
    poll(sockets, (nfds_t)local_count(workers),
         workers->world ? RANK_WAIT_MILLISECONDS : WAIT_MILLISECONDS);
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

static void read_messages(Arena *arena, int worker, const char *lines, Messages *messages)
{
    for (size_t length = 0; *lines; lines += length + 1) {
        length = strcspn(lines, "\n");
        const Json *json = NULL;
        Error error;
        if (!json_parse(arena, lines, length, &json, &error))
            BUG("a worker's reply is not JSON: %s", error.message);
        VEC_PUSH(arena, *messages, (Message){worker, reply_from_json(json)});
    }
}

/* Tasks are delivered before deaths are looked for. So when the leader hears of a death, every task
 * that it has sent to that worker is lost, and none has gone to its successor. */
static bool pass_messages(WorkerSet *workers, Arena *arena, Messages *messages, Error *error)
{
    if (!send_tasks(workers, error))
        return false;
    for (int i = 0; signals_caught() && i < local_count(workers); i++)
        child_stop(&workers->children[i]);
    await_workers(workers, arena);
    const char **lines = ARENA_ARRAY(arena, const char *, workers->size);
    for (int i = 0; i < local_count(workers); i++)
        lines[world_rank(workers->world) + i] = listen_to(&workers->children[i], arena);
    if (!world_gather_texts(workers->world, arena, lines, error))
        return false;
    for (int i = 0; world_leads(workers->world) && i < workers->size; i++)
        read_messages(arena, i, lines[i], messages);
    return true;
}

/* Every exchange begins with this. */
static bool meet(WorkerSet *workers, bool *is_over, Error *error)
{
    double values[] = {signals_caught(), *is_over};
    if (!world_agree(workers->world, values, COUNT_OF(values), error))
        return false;
    signals_adopt((int)values[0]);
    *is_over = values[1] > 0;
    return true;
}

bool worker_set_exchange(WorkerSet *workers, Arena *arena, Messages *messages, Error *error)
{
    *messages = (Messages){0};
    return meet(workers, &(bool){false}, error) && pass_messages(workers, arena, messages, error);
}

bool worker_set_serve(WorkerSet *workers, Error *error)
{
    signals_catch();
    bool is_over = false;
    bool ok = true;
    while (ok && (ok = meet(workers, &is_over, error)) && !is_over) {
        Arena arena = {0};
        ok = pass_messages(workers, &arena, &(Messages){0}, error);
        arena_free(&arena);
    }
    return ok;
}

bool worker_set_dismiss(WorkerSet *workers, Error *error)
{
    return meet(workers, &(bool){true}, error);
}

void worker_set_close(WorkerSet *workers)
{
    for (int i = 0; i < local_count(workers); i++)
        child_stop(&workers->children[i]);
    for (int i = 0; i < local_count(workers); i++)
        if (workers->children[i].process)
            child_collect(&workers->children[i], &workers->arena);
    arena_free(&workers->arena);
}
