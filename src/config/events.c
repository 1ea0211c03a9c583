#include "config/events.h"

#include "config/slips.h"

#include <string.h>

enum { MAX_DIRECTIVES = 100, MAX_BRACKETED = 16000000, EXAMINED_BYTES = 1024 };

static int count_bytes(const char *text, size_t size, const char *wanted, size_t length)
{
    int count = 0;
    for (const char *at = text; (at = memmem(at, size - (size_t)(at - text), wanted, length)); at++)
        count++;
    return count;
}

bool events_open(Events *events, Arena *arena, const Origin *origin, const void *bytes, size_t size,
                 Error *error)
{
    const char *text = arena_substring(arena, bytes, size);
    *events = (Events){
        .origin = origin, .text = text, .cursor = text, .cursor_position = {origin->name, 1, 1}};
    if (!yaml_parser_initialize(&events->parser))
        return error_set(error, STATUS_SYSTEM, "out of memory");
    yaml_parser_set_input_string(&events->parser, (const unsigned char *)text, size);
    /* libyaml compares every %TAG with every other. The second spelling is UTF-16's. */
    if (count_bytes(text, size, "%TAG", 4) + count_bytes(text, size, "%\0T\0A\0G", 7) >
        MAX_DIRECTIVES)
        return error_at(error, ((Position){.file = origin->name}),
                        "more %%TAG directives than the limit of %d", MAX_DIRECTIVES);
    return true;
}

void events_close(Events *events)
{
    yaml_event_delete(&events->event);
    yaml_parser_delete(&events->parser);
}

/* A value on the command line is short, and its argument is quoted whole in place of a line. */
static Position mark_position(const Events *events, yaml_mark_t mark)
{
    if (events->origin->command_line)
        return (Position){.file = events->origin->name};
    return (Position){events->origin->name, (int)mark.line + 1, (int)mark.column + 1};
}

Position events_position(const Events *events)
{
    return mark_position(events, events->event.start_mark);
}

const char *events_source(Events *events)
{
    Position wanted = events_position(events);
    Position *at = &events->cursor_position;
    while (*events->cursor &&
           (at->line < wanted.line || (at->line == wanted.line && at->column < wanted.column)))
        position_advance(at, *events->cursor++);
    return wanted.line ? events->cursor : NULL;
}

static const char *slip_at(const Events *events, size_t line)
{
    const char *start = events->text;
    for (; line && *start; start++)
        line -= *start == '\n';
    char copy[EXAMINED_BYTES] = {0};
    for (size_t i = 0; i < sizeof copy - 1 && start[i] && !strchr("\r\n#", start[i]); i++)
        copy[i] = start[i];
    return slip_in_line(copy, events->bracket_depth > 0);
}

/* The start of the last line before `mark` that is neither blank nor a comment. */
static yaml_mark_t line_before(const Events *events, yaml_mark_t mark)
{
    const char *start = events->text;
    for (size_t line = 0, end = mark.line; line < end && *start; line++) {
        if (!strchr("\r\n#", start[strspn(start, " ")]))
            mark = (yaml_mark_t){.line = line};
        start += strcspn(start, "\n");
        start += *start != '\0';
    }
    return mark;
}

static bool syntax_error(const Events *events, Error *error)
{
    const yaml_parser_t *parser = &events->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_set(error, STATUS_SYSTEM, "out of memory");
    if (parser->error == YAML_READER_ERROR) {
        int line = 1 + count_bytes(events->text, parser->problem_offset, "\n", 1);
        return error_at(error, ((Position){.file = events->origin->name}),
                        "line %d is not text in UTF-8 (%s); if this is a config, save it as UTF-8",
                        line, parser->problem);
    }

    /* The parser may only notice a line late, or once it has read on from where a value began. */
    yaml_mark_t began = parser->error == YAML_SCANNER_ERROR && parser->context
                            ? parser->context_mark
                            : parser->problem_mark;
    const yaml_mark_t suspects[] = {parser->problem_mark, began,
                                    line_before(events, parser->problem_mark)};
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++) {
        const char *slip = slip_at(events, suspects[i].line);
        if (slip)
            return error_at(error, mark_position(events, suspects[i]), "%s", slip);
    }
    Position position = mark_position(events, parser->problem_mark);
    if (!parser->context)
        return error_at(error, position, "invalid YAML: %s; check the indentation and quotes",
                        parser->problem);
    return error_at(error, position, "invalid YAML: %s, %s that starts on line %zu",
                    parser->problem, parser->context, parser->context_mark.line + 1);
}

/* At every token, libyaml looks through all the brackets that are open. */
static bool count_bracketed(Events *events, Error *error)
{
    yaml_event_type_t type = events->event.type;
    if (type != YAML_SEQUENCE_END_EVENT && type != YAML_MAPPING_END_EVENT)
        events->bracketed += events->bracket_depth;
    return events->bracketed <= MAX_BRACKETED ||
           error_at(error, events_position(events),
                    "the config's nodes, counted once for each bracket round them, are past the "
                    "limit of 16,000,000; nest by indenting instead");
}

bool events_next(Events *events, Error *error)
{
    yaml_event_t *event = &events->event;
    yaml_event_delete(event);
    if (!yaml_parser_parse(&events->parser, event))
        return syntax_error(events, error);
    if (!count_bracketed(events, error))
        return false;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        events->bracket_depth += event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    else if (event->type == YAML_MAPPING_START_EVENT)
        events->bracket_depth += event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    else if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT)
        events->bracket_depth -= events->bracket_depth > 0;
    return true;
}
