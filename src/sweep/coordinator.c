#include "sweep/coordinator.h"

#include <string.h>

Task coordinator_task(const Coordinator *coordinator, Arena *arena, TaskKind kind, int trial)
{
    const char *name = trials_name(arena, &coordinator->trials, trial);
    Task task = {kind, .folder = path_join(arena, coordinator->options->out, name),
                 .words = trials_overrides(arena, &coordinator->trials, trial),
                 .elder = coordinator->elders ? coordinator->elders[trial] : NULL};
    /* With no elder to go by, a trial can at least hold out the same rows. */
    if (coordinator->elders && !task.elder)
        VEC_PUSH(arena, task.words, "data.stratify=false");
    return task;
}

void coordinator_relay(Coordinator *coordinator, const Reply *reply)
{
    int fresh = (int)coordinator->said.count;
    if ((reply->kind == REPLY_NOTE || reply->kind == REPLY_WARNING) &&
        table_intern(&coordinator->said, reply->message, strlen(reply->message), fresh) == fresh)
        sink_say(coordinator->options->sink, reply->kind == REPLY_NOTE ? EVENT_NOTE : EVENT_WARNING,
                 "%s", reply->message);
}

typedef struct {
    Coordinator *coordinator;
    Task task;
    Reply *reply;
} Question;

static Task describe(void *context, Arena *arena, int index, int *at_once)
{
    (void)arena, (void)index;
    *at_once = 1;
    return ((Question *)context)->task;
}

static bool hear(void *context, int index, const Reply *reply)
{
    (void)index;
    Question *question = context;
    Arena *arena = question->coordinator->arena;
    coordinator_relay(question->coordinator, reply);
    if (reply->kind == REPLY_DONE)
        *question->reply = (Reply){
            REPLY_DONE, .status = reply->status, .message = arena_string(arena, reply->message),
            .demands = {.metric = reply->status ? NULL : arena_string(arena, reply->demands.metric),
                        .maximize = reply->demands.maximize}};
    return true;
}

bool coordinator_ask(Coordinator *coordinator, Task task, Reply *reply, Error *error)
{
    *reply = (Reply){REPLY_DONE, .message = ""};
    Workload workload = {.count = 1,
                         .workers = 1,
                         .sink = coordinator->options->sink,
                         .context = &(Question){coordinator, task, reply},
                         .describe = describe,
                         .hear = hear};
    return dispatch_run(coordinator->workers, &workload, error);
}
