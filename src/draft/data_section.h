/* Writing a draft's `data` section. Whatever comes from the user's files is quoted where YAML needs
 * that, in comments too, so no name can end a line or add a key. */
#pragma once

#include "draft/recipe.h"

/* As a YAML value. `quoted` asks for quotes even where YAML needs none. */
const char *yaml_text(Arena *arena, const char *text, bool quoted);
/* As a config names it: in quotes, or without a name by its index. `prefix` may be "!". */
const char *column_reference(Arena *arena, const char *prefix, const FieldColumn *column);
/* Its name, or without a header "column 3". */
const char *column_title(Arena *arena, const FieldColumn *column);
/* Relative to `folder`, which may be NULL, if the two have more in common than the root. */
const char *path_seen_from(Arena *arena, const char *folder, const char *path);
/* YAML with no comma in any of its scalars, in lines that start with `first` and then `rest`. */
void wrapped_put(Text *text, const char *first, const char *rest, const char *line);
/* A comment within the section, in as many lines as it needs. */
void remark_put(Text *text, const char *words);

/* Writes the tree, in which paths are relative to the working directory, for a config in `folder`;
 * if that is NULL, with absolute paths. `remarks` are comment lines that go before the fields. */
void data_section_put(Text *text, const Tree *data, Settings settings, const char *folder,
                      const char *remarks);
/* Comment lines on the types of a table's columns. */
void columns_describe(Text *text, const Field *x);
