#include "model/frame.h"

#include <string.h>

Caller frame_caller(const Lowering *lw)
{
    return (Caller){lw->frame, lw->site, lw->graph->position, lw->graph->label};
}

void frame_return(Lowering *lw, Caller caller)
{
    lw->frame = caller.frame;
    lw->site = caller.site;
    lowering_point(lw, caller.position, caller.label);
}

Value frame_fail_cycle(Lowering *lw, const void *source, const char *name)
{
    const char *chain = name;
    for (const Frame *frame = lw->frame; frame->name; frame = frame->caller) {
        chain = arena_format(lw->graph->arena, "%s -> %s", frame->name, chain);
        if (frame->source == source)
            break;
    }
    return graph_fail(lw->graph, "'%s' depends on itself, in the cycle %s", name, chain);
}

bool frame_enter(Lowering *lw, const void *source, const char *name, uint64_t stream)
{
    int depth = 0;
    for (const Frame *frame = lw->frame; frame; frame = frame->caller, depth++)
        if (frame->source == source)
            frame_fail_cycle(lw, source, name);
    if (depth > MODEL_MAX_DEPTH)
        graph_fail(lw->graph, "networks and outputs use each other more than %d deep",
                   MODEL_MAX_DEPTH);
    if (lw->graph->failed)
        return false;

    Arena *arena = lw->graph->arena;
    Frame *frame = ARENA_NEW(arena, Frame);
    *frame = (Frame){.caller = lw->frame,
                     .source = source,
                     .name = name,
                     .stream = stream,
                     .local_names = {.arena = arena},
                     .logdet = ir_const(lw->graph, 0)};
    lw->frame = frame;
    lw->site = (Site){.path = "", .row = -1};
    return true;
}

int frame_declare(Lowering *lw, const char *path)
{
    Frame *frame = lw->frame;
    int index = table_intern(&frame->local_names, path, strlen(path), frame->locals.count);
    if (index < frame->locals.count)
        graph_fail(lw->graph, "the name '%s' is taken by another layer or an input; rename one",
                   path);
    else
        VEC_PUSH(lw->graph->arena, frame->locals, (NamedValue){.name = path});
    return index;
}
