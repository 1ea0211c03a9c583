/* Reading a model from a config. */
#pragma once

#include "model/model.h"

/* An entry of `networks`. */
extern const Schema network_schema;

/* Reads the config's `model`, `networks` and `outputs`. */
bool model_read(Config *config, PatternList freeze, Model *model, Error *error);
