/* Libraries that are opened on first need, to keep them out of every start of the program. */
#pragma once

#include "base/error.h"

/* A library's functions are listed in a macro that applies its argument to each name. With these
 * two, the list gives a struct of function pointers, and their names in the same order. */
#define LATE_POINTER(name) __typeof__(name) *(name);
#define LATE_NAME(name) #name,

/* Fills the struct at `functions`, given `names`, which end with NULL. It costs a few microseconds
 * after the first time, and the library stays open. `purpose` is for the message: "TIFF images". */
bool late_library_open(const char *file, const char *purpose, const char *const *names,
                       void *functions, Error *error);
