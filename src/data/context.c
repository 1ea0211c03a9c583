#include "data/context.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_PROBLEMS = 30, ROOM_FOR_THE_COUNT = 40 };

DataContext context_open(Arena *arena, const DataSpec *spec, const DataRequest *request,
                         Error *error)
{
    return (DataContext){.arena = arena,
                         .scratch = ARENA_NEW(arena, Arena),
                         .spec = spec,
                         .request = request,
                         .pool = pool_open(request->threads),
                         .journal = ARENA_NEW(arena, Journal),
                         .error = error};
}

void context_close(const DataContext *cx)
{
    pool_close(cx->pool);
    VEC_EACH (arena, cx->journal->arenas)
        arena_free(*arena);
    arena_free(cx->scratch);
}

void context_own(const DataContext *cx, Arena *arena)
{
    VEC_PUSH(cx->scratch, cx->journal->arenas, arena);
}

void context_note(const DataContext *cx, const char *format, ...)
{
    Text note = {.arena = cx->arena};
    va_list args;
    va_start(args, format);
    text_vprintf(&note, format, args);
    va_end(args);
    if (!names_contain(cx->journal->notes, text_string(&note)))
        VEC_PUSH(cx->arena, cx->journal->notes, text_string(&note));
}

void context_problem(const DataContext *cx, const char *format, ...)
{
    Journal *journal = cx->journal;
    if (journal->problems.count == MOST_PROBLEMS) {
        journal->problem_count++;
        return;
    }
    Text problem = {.arena = cx->scratch};
    va_list args;
    va_start(args, format);
    text_vprintf(&problem, format, args);
    va_end(args);
    /* A line break in a cell or a name would look like the start of another problem. */
    for (size_t i = 0; i < problem.length; i++)
        if (problem.bytes[i] == '\n')
            problem.bytes[i] = ' ';
    if (names_contain(journal->problems, text_string(&problem)))
        return;
    VEC_PUSH(cx->scratch, journal->problems, text_string(&problem));
    journal->problem_count++;
}

bool context_check(const DataContext *cx)
{
    const Journal *journal = cx->journal;
    if (journal->problem_count <= 1)
        return !journal->problem_count || context_fail(cx, "%s", journal->problems.items[0]);
    Text text = {.arena = cx->scratch};
    text_printf(&text, "the data has %" PRId64 " problems:", journal->problem_count);
    int64_t unlisted = journal->problem_count;
    VEC_EACH (problem, journal->problems) {
        if (text.length + strlen(*problem) + ROOM_FOR_THE_COUNT > sizeof cx->error->message)
            break;
        text_printf(&text, "\n  %s", *problem);
        unlisted--;
    }
    if (unlisted)
        text_printf(&text, "\n  and %" PRId64 " more", unlisted);
    return context_fail(cx, "%s", text_string(&text));
}

bool names_contain(Names names, const char *name)
{
    VEC_EACH (item, names)
        if (strcmp(*item, name) == 0)
            return true;
    return false;
}

const char *names_text(Arena *arena, Names names)
{
    return names.count ? classes_text(arena, &(Classes){.count = names.count, .names = names.items})
                       : "";
}
