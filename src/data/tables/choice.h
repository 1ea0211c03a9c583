/* Finding the columns that a config names, in a table or a matrix. What is not there is a problem
 * (context_problem). */
#pragma once

#include "data/source.h"

/* One name or index; -1 if there is no such column. */
int choice_column(const DataContext *cx, const Source *source, const Tree *choice);

/* The columns of `column` or `columns`, in order. A glob, or a list that starts with a `!`, passes
 * over those that are `taken`, which may be NULL. Sets `listed`, unless it is NULL, for the columns
 * that are named outright. */
Columns choice_columns(const DataContext *cx, const Source *source, const FieldSpec *options,
                       const bool *taken, bool *listed);
/* Whether the options ask for a column, by its name or by a glob that is not just `*`. */
bool choice_asks_for(const DataContext *cx, const Source *source, const FieldSpec *options,
                     int column);

/* The columns that a key of data.types stands for, which may be none. */
Columns choice_of_key(const DataContext *cx, const Source *source, const char *key, bool *is_glob);

/* Leaves a matrix with only the columns that the field's options pick. */
bool choice_cut_matrix(const DataContext *cx, const FieldLoad *load, Source *source);
