/* A config: a YAML tree after `extends` and the command line's overrides, with its `vars`.
 * config/options.h reads its parts into structs, and config/resolved.h writes it out again. */
#pragma once

#include "base/file.h"
#include "base/table.h"
#include "config/vars.h"

enum { CONFIG_MAX_EXTENDS = 32 };

/* KEY=VALUE arguments, applied in order.
 *
 * In a list, a part of KEY is an index, an item's `name`, or its type and ordinal: conv2 is the
 * list's second conv, counting those that have names too. A `layers` key may be left out. */
typedef struct {
    const char *const *items;
    int count;
} Overrides;

/* Gives the bytes of a config, or of one that it extends, in place of config_read_file. */
typedef struct {
    bool (*read)(void *context, Arena *arena, const char *path, Bytes *bytes, Error *error);
    void *context;
} ConfigReader;

bool config_read_file(Arena *arena, const char *path, Bytes *bytes, Error *error);

/* Reads a file, or stdin for "-". */
bool config_load(Config *config, Arena *arena, const char *path, Overrides overrides, Error *error);
bool config_load_with(Config *config, Arena *arena, const char *path, Overrides overrides,
                      ConfigReader reader, Error *error);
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
