#include "sweep/campaign.h"

#include <string.h>

Task campaign_task(const Campaign *campaign, Arena *arena, TaskKind kind, int trial)
{
    const char *name = trials_name(arena, &campaign->trials, trial);
    return (Task){kind, .folder = path_join(arena, campaign->options->out, name),
                  .words = trials_overrides(arena, &campaign->trials, trial)};
}

void campaign_relay(Campaign *campaign, const Reply *reply)
{
    int fresh = (int)campaign->said.count;
    if ((reply->kind == REPLY_NOTE || reply->kind == REPLY_WARNING) &&
        table_intern(&campaign->said, reply->message, strlen(reply->message), fresh) == fresh)
        sink_say(campaign->options->sink, reply->kind == REPLY_NOTE ? EVENT_NOTE : EVENT_WARNING,
                 "%s", reply->message);
}

typedef struct {
    Campaign *campaign;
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
    if (reply->kind == REPLY_DONE)
        *question->reply =
            (Reply){REPLY_DONE, .status = reply->status,
                    .message = arena_string(question->campaign->arena, reply->message)};
    return true;
}

bool campaign_ask(Campaign *campaign, Task task, Reply *reply, Error *error)
{
    *reply = (Reply){REPLY_DONE, .message = ""};
    Workload workload = {.count = 1,
                         .workers = 1,
                         .sink = campaign->options->sink,
                         .context = &(Question){campaign, task, reply},
                         .describe = describe,
                         .hear = hear};
    return dispatch_run(campaign->crew, &workload, error);
}
