/* A command's arguments: operands, KEY=VALUE overrides and flags, in any order. */
#pragma once

#include "base/file.h"
#include "config/config.h"

typedef struct {
    const char *name;  /* "--out" */
    const char *value; /* "DIR"; NULL for a switch */
    const char *help;
    bool value_is_optional; /* it must then be joined on with '=' */
    bool may_be_empty;
    bool repeats;
} Flag;

/* For each command that may print notes. */
#define QUIET_FLAG                                                                                 \
    {                                                                                              \
        .name = "--quiet", .help = "Show only warnings and the result."                            \
    }

/* Those of every command. Like any list of flags, it ends with {0}. */
extern const Flag common_flags[];

/* "--out DIR" */
const char *flag_spelling(Arena *arena, const Flag *flag);

typedef struct {
    const Flag *flags;   /* or NULL */
    const char *operand; /* what the first operand is, if one is required: "a config" */
    int most_operands;
    bool takes_overrides;
    const char *stray; /* how to give what a further operand probably is; or NULL */
} Syntax;

typedef struct {
    const Flag *flag;
    const char *value; /* or NULL */
} FlagUse;

typedef struct {
    Names operands, overrides;
    VEC(FlagUse) flags;
} Arguments;

/* `words` ends with NULL. */
bool arguments_parse(Arena *arena, const Syntax *syntax, char *const *words, Arguments *arguments,
                     Error *error);

bool arguments_has(const Arguments *arguments, const char *flag);
/* NULL if the flag, or its value, was not given. */
const char *arguments_value(const Arguments *arguments, const char *flag);
/* A whole number from 1 to `most`; 1 if the flag was not given. */
bool arguments_count(const Arguments *arguments, const char *flag, int64_t most, int64_t *count,
                     Error *error);
Overrides arguments_overrides(const Arguments *arguments);
