/* Documents that are generated from the option schemas and the table of commands. */
#pragma once

#include "base/arena.h"

const char *reference_markdown(Arena *arena);
/* On one line, with no newline. */
const char *reference_json_schema(Arena *arena);
const char *reference_man_page(Arena *arena);
const char *reference_bash_completion(Arena *arena);
