/* Picks the back end. A GPU's context takes tenths of a second to start, so it does that on another
 * thread, while the data loads and the program is built. */
#pragma once

#include "backend/backend.h"
#include "base/threads.h"
#include "program/spec.h"
#include "train/event.h"

/* Starts as {0}, and must not move. */
typedef struct {
    DeviceSpec wanted;
    Position position; /* of the config's `device` */
    Precision precision;
    Engine engine;
    int threads;
    const World *world;

    Background opening;
    Backend *backend;
    Error problem; /* why there is no GPU */
    bool is_busy;  /* there is one, but it cannot be had now */
} Device;

void device_start(Device *device, const Spec *spec);
/* The same for one rank, which takes its own GPU or its share of the cores. */
void device_start_rank(Device *device, const Spec *spec, const World *world);
/* Waits for the back end, and says where it is not what the config asked for. A busy GPU is an
 * error, even under `device: auto`. */
bool device_finish(Device *device, EventSink sink, Backend **backend, Error *error);
void device_close(Device *device);
