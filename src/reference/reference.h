/* Documents that are generated from the option schemas and the table of commands. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;     /* "--out" */
    const char *spelling; /* "--out DIR" */
    const char *help;
} FlagHelp;

typedef VEC(FlagHelp) FlagsHelp;

typedef struct {
    const char *name, *usage, *summary, *details;
    FlagsHelp flags;
    bool takes_overrides;
} CommandHelp;

/* What the command line says of itself. */
typedef struct {
    VEC(CommandHelp) commands; /* the first is the one that runs when none is named */
    FlagsHelp common_flags;
} Help;

const char *reference_markdown(Arena *arena);
/* On one line, with no newline. */
const char *reference_json_schema(Arena *arena);
const char *reference_man_page(Arena *arena, const Help *help);
const char *reference_bash_completion(Arena *arena, const Help *help);
