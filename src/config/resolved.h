/* The resolved config: what was written, with overrides and defaults filled in and paths made
 * absolute, so that training from it repeats the run. */
#pragma once

#include "config/config.h"

/* As YAML. Call it once every part has been read: a part that has not is copied as it stands.
 * If defaults would take it past a config's limits, the items of lists go without theirs. */
const char *config_resolved(const Config *config);

/* Records a default that code worked out, such as the run's name, for a key that `map` lacks.
 * Returns it as a scalar, to be read if it has defaults of its own; NULL if the key is there. */
const Tree *config_note_default(Config *config, const Tree *map, const char *key, const char *text);

typedef struct {
    const char *path;           /* as an override names it: "optimizer.lr", "model.conv1.filters" */
    const char *before, *after; /* as one line of YAML; NULL where the key is absent */
} ConfigChange;

typedef VEC(ConfigChange) ConfigChanges;

/* What differs between two resolved configs. Numbers are compared by value. */
bool config_diff(Arena *arena, const char *before, const char *after, ConfigChanges *changes,
                 Error *error);
