/* Tables of data sets: some files, a config, and what comes of them. */
#pragma once

#include "data/dataset.h"

typedef struct {
    const char *why;
    const char *config; /* the members of `data`, in YAML's flow style */
    /* For each field, its name, shape and classes, then what the network sees in each split:
     *     x[2] train 1 2 3 4; y[] (a, b) train 0 1
     * then "; note: ..." for each note. Only this much of the start must match, if it ends in
     * "...". After " ~", in place of the notes, is a part of one. After '!', instead, a part of the
     * error. */
    const char *wanted;
    const char *files[12]; /* names, each before its content as test_data_file takes it */
    bool regression;       /* y is not used as labels */
} DataCase;

#define CASE(reason, members, result, ...)                                                         \
    {                                                                                              \
        .why = (reason), .config = (members), .wanted = (result), .files = { __VA_ARGS__ }         \
    }
#define REGRESSION(reason, members, result, ...)                                                   \
    {                                                                                              \
        .why = (reason), .config = (members), .wanted = (result), .files = {__VA_ARGS__},          \
        .regression = true                                                                         \
    }

/* Writes a case's files in a folder of their own, and moves there. */
void case_enter(Arena *arena, const DataCase *row);
DataSpec *case_spec(Arena *arena, const char *members, Error *error);
bool case_load(Arena *arena, const DataCase *row, DataRequest request, Dataset *dataset,
               Error *error);
/* Compares with a `wanted`. `dataset` is NULL after an error. */
void case_compare(Arena *arena, const Dataset *dataset, const Error *error, const char *wanted);
/* Enters, loads and compares. Returns whether it loaded. */
bool case_check(Arena *arena, const DataCase *row, DataRequest request, Dataset *dataset);

/* Also checks that each data set loads the same from its saved description. */
void cases_check(Arena *arena, const DataCase *rows, int count);
