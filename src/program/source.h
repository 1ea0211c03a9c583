/* What a program's graphs are built from. Only this folder looks inside. */
#pragma once

#include "model/schedule.h"
#include "program/inputs.h"
#include "program/objective.h"

typedef struct ProgramSource {
    const Spec *spec;
    Model model;
    Inputs inputs;
    Objective objective;
    Pace pace;

    /* Everything in the config, lowered once for inference. That makes the model's tensors, which
     * are the first `model_slots` of the state, and finds what the losses compare each value with.
     */
    Lowering *survey;
    const Value *survey_meters;
    int model_slots;
    bool *neglected; /* for each of those, whether it is neither frozen nor ever updated */
    int *raw_slots;  /* for each of those, the slot of its raw weights under `ema`; else 0 */
} ProgramSource;
