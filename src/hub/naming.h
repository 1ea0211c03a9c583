/* The part of `weights` that says what a file calls the model's tensors. It always leads from the
 * model's names to the file's, so that it serves both to load and to export. */
#pragma once

#include "base/file.h"
#include "config/options.h"

typedef struct {
    const char *strip;              /* or NULL */
    const Tree *rename, *aliases;   /* or NULL */
    PatternList transpose;          /* over the model's names */
    PatternList ignore;             /* over the file's, as naming_key gives them */
    const char *transformers_class; /* of the model with its new head, or NULL */
} Naming;

/* For OPTION_INCLUDE. */
extern const Schema naming_schema;

/* Checks the shape of the trees. The other calls rely on it. */
bool naming_check(const Naming *naming, Error *error);
/* The file's name for a tensor of the model, or the names of those that are joined to make it. */
Names naming_in_file(Arena *arena, const Naming *naming, const char *name);
/* A name in the file without the prefix that `strip` gives. */
const char *naming_stripped(const Naming *naming, const char *name);
/* The form in which a file's names are compared: stripped, and with its alias replaced. */
const char *naming_key(Arena *arena, const Naming *naming, const char *name);
