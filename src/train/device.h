/* Picks the back end. A GPU's context takes tenths of a second to start, so it does that on another
 * thread, while the data loads and the program is built. */
#pragma once

#include "backend/sharing.h"
#include "base/threads.h"
#include "program/spec.h"
#include "train/event.h"

/* Where a process stands among those of its machine. */
typedef struct {
    int index;        /* from 0; it decides the GPU */
    int threads;      /* its share of the cores, unless the config gives their number; 0 for all */
    CudaShare *share; /* if the process runs many models; else NULL */
} DevicePlace;

/* Starts as {0}, and must not move. */
typedef struct {
    DeviceSpec wanted;
    Position position; /* of the config's `device` */
    Precision precision;
    Engine engine;
    DevicePlace place;

    Background opening;
    Backend *backend;
    Error problem; /* why there is no GPU */
    bool is_busy;  /* there is one, but it cannot be had now */
} Device;

void device_start(Device *device, const Spec *spec);
/* The same for one rank, which takes its own GPU or its share of the cores. */
void device_start_rank(Device *device, const Spec *spec, const World *world);
/* The same for a trial of a sweep. If it names a GPU it gets that one, whatever its place. */
void device_start_at(Device *device, const Spec *spec, DevicePlace place);
/* Waits for the back end, and says where it is not what the config asked for. A busy GPU is an
 * error, even under `device: auto`. */
bool device_finish(Device *device, EventSink sink, Backend **backend, Error *error);
void device_close(Device *device);
