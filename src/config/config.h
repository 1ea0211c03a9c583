/* A config: a YAML tree after `extends` and the command line's overrides, with its `vars`.
 * config/options.h reads its parts into structs, and config/resolved.h writes it out again. */
#pragma once

#include "base/table.h"
#include "config/expr.h"

enum { CONFIG_MAX_EXTENDS = 32 };

/* KEY=VALUE arguments, applied in order.
 *
 * In a list, a part of KEY is an index, an item's `name`, or its type and ordinal: conv2 is the
 * list's second conv, counting those that have names too. A `layers` key may be left out. */
typedef struct {
    const char *const *items;
    int count;
} Overrides;

typedef struct ConfigVars ConfigVars;
typedef struct ConfigNotes ConfigNotes;
typedef struct Schema Schema;

typedef struct {
    Arena *arena;     /* holds the config and all that is read from it */
    const Tree *root; /* a map, without `extends` */
    const char *stem; /* the file's name without folder and ending; "stdin" for "-" */
    int classes;      /* the built-in `classes`: set it once the data is known. 0 until then. */
    const char *const *files; /* every file that was read, this one first */
    int file_count;
    const Schema *top; /* if set, an error says where in it a misplaced key belongs */

    ConfigVars *vars;
    ConfigNotes *notes;
} Config;

/* Reads a file, or stdin for "-". */
bool config_load(Config *config, Arena *arena, const char *path, Overrides overrides, Error *error);
/* The same from text, as if it were the file `name`. */
bool config_parse(Config *config, Arena *arena, const char *name, const char *text,
                  Overrides overrides, Error *error);
/* For the config in a checkpoint, which must open no files: its own `extends` and `weights` are
 * dropped before the overrides apply. */
bool config_parse_embedded(Config *config, Arena *arena, const char *name, const char *text,
                           Overrides overrides, Error *error);

/* A copy of which nothing has been read yet. The original must outlive it. */
bool config_copy(Config *copy, Arena *arena, const Config *original, Error *error);
/* Applies one more KEY=VALUE, outside `vars`, to a config of which nothing has been read yet. */
bool config_amend(Config *config, const char *setting, Error *error);

/* The path that a scalar names. From the command line it is taken as it is. Otherwise it is
 * relative to `folder`, or if that is NULL to the file that wrote it. A leading ~/ is $HOME. */
const char *config_path(Config *config, const Tree *scalar, const char *folder);

/* A number (rank 0), a vector of `columns` (rank 1) or a matrix, row by row. Always finite. */
typedef struct {
    int rank;
    int rows, columns; /* 1 where the rank has no such axis */
    const double *values;
} Constant;

/* Whether `name` is one of `vars`, or is `classes`. */
bool config_has_var(const Config *config, const char *name);
/* Whether an expression is made only of numbers, vars, arithmetic, lists, indices and slices. */
bool config_is_constant(const Config *config, const Expr *expr);
/* Evaluates such an expression. It may also call exp, log, sqrt, abs, sin, cos, floor, ceil, round,
 * min and max (of two), element by element. */
bool config_constant(Config *config, const Expr *expr, Constant *value, Error *error);
/* The same, where only a number or only a whole number will do. */
bool config_number(Config *config, const Expr *expr, double *value, Error *error);
bool config_integer(Config *config, const Expr *expr, int64_t *value, Error *error);
