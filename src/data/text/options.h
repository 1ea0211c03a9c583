/* The `data.text` section of a config. */
#pragma once

#include "config/options.h"
#include "data/field.h"

typedef struct {
    const Tree *tree;
    int window;
    Tokens tokens;  /* TOKENS_NONE to go by the files */
    int vocabulary; /* 0 if it is not given */
    int stride;
} TextOptions;

extern const Schema text_options_schema;

/* Refuses the keys of `data` that mean nothing for a text. */
bool text_options_check(const Tree *data, Error *error);
