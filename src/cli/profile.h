/* What `bench --profile` shows: where a step's time goes, by launch and by layer. */
#pragma once

#include "base/json.h"
#include "compile/plan.h"

typedef struct {
    const char *layer;  /* or several, where their work is fused */
    const char *engine; /* "cuDNN", "cuBLASLt", "fused", "resident" or "cpu" */
    const char *work;
    double seconds;
} ProfileRow;

typedef struct {
    VEC(ProfileRow) launches; /* on the CPU, steps */
    VEC(ProfileRow) layers;   /* only with `layer` and `seconds`, the slowest first */
    bool on_gpu;
    double seconds, library_seconds;
} Profile;

/* `seconds` is what BackendOps.profile gave for the plan. */
Profile profile_describe(Arena *arena, const Plan *plan, const double *seconds);
void profile_print(Arena *arena, const Profile *profile);
/* As the member "profile". */
void profile_put_json(JsonWriter *json, const Profile *profile);
