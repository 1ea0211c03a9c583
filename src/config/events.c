#include "config/events.h"

#include "config/encoding.h"
#include "config/slips.h"

#include <string.h>

enum { MAX_DIRECTIVES = 100, MAX_BRACKETED = 16000000, EXAMINED_BYTES = 1024 };

/* libyaml compares every %TAG with every other. */
static bool check_directives(const Events *events, Error *error)
{
    int count = 0;
    for (const char *at = events->text; *at; at++)
        if (*at == '%' && strncmp(at, "%TAG", 4) == 0 && ++count > MAX_DIRECTIVES)
            return error_at(error, ((Position){.file = events->origin->name}),
                            "more %%TAG directives than the limit of %d", MAX_DIRECTIVES);
    return true;
}

bool events_open(Events *events, Arena *arena, const Origin *origin, const void *bytes, size_t size,
                 Error *error)
{
    *events = (Events){.origin = origin, .cursor_position = {origin->name, 1, 1}};
    Text text = {.arena = arena};
    if (!encoding_decode(origin->name, bytes, size, &text, error))
        return false;
    events->cursor = events->text = text_string(&text);
    if (!yaml_parser_initialize(&events->parser))
        return error_set(error, STATUS_SYSTEM, "out of memory");
    yaml_parser_set_input_string(&events->parser, (const unsigned char *)events->text, text.length);
    return check_directives(events, error);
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
    for (size_t i = 0; i < sizeof copy - 1 && start[i] && !strchr("\n#", start[i]); i++)
        copy[i] = start[i];
    return slip_in_line(copy, events->bracket_depth > 0);
}

/* The start of the last line before `mark` that is neither blank nor a comment. */
static yaml_mark_t line_before(const Events *events, yaml_mark_t mark)
{
    const char *start = events->text;
    for (size_t line = 0, end = mark.line; line < end && *start; line++) {
        if (!strchr("\n#", start[strspn(start, " ")]))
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
