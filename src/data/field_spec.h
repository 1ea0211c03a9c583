/* The options of one field, under `data.fields` in a config. */
#pragma once

#include "config/options.h"
#include "data/field.h"
#include "formats/picture_options.h"

typedef enum { CELL_TOKENS_AUTO, CELL_TOKENS_WORDS, CELL_TOKENS_BYTES } CellTokens;

typedef struct {
    const Tree *tree; /* NULL for a field that the config does not describe */
    IntList shape;
    double scale; /* 0 if it is not given */
    NumberList mean, std;
    int bins;
    CellTokens tokens;
    int vocabulary; /* 0 if it is not given */
    Framing framing;
    bool standardize, transpose, invert;
    const char *void_label; /* or NULL */
    const Tree *class_tree, *column, *columns;

    /* Worked out from the trees. */
    const char *name;
    Classes classes;
    VEC(const Tree *) selection; /* the scalars of `column` or `columns` */
} FieldSpec;

extern const Schema field_schema;

/* `tree` is one entry of `fields`, whose key is the field's name. */
bool field_spec_read(Config *config, const Tree *tree, FieldSpec *field, Error *error);
