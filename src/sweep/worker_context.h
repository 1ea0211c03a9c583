/* What the tasks of one worker have in common. All of it may be used from any thread. */
#pragma once

#include "sweep/capacity.h"
#include "sweep/channel.h"
#include "sweep/data_cache.h"
#include "sweep/snapshot.h"
#include "sweep/task.h"
#include "train/device.h"
#include "train/experiment.h"

typedef struct {
    WorkerOptions options;
    ConfigSnapshot config;
    CudaShare *gpus;
    DataCache data;
    CapacityCache capacities;
    Channel channel;
    pthread_mutex_t sending;
} WorkerContext;

void worker_send_line(WorkerContext *shared, const char *line);
void worker_send(WorkerContext *shared, const Reply *reply);
/* device_start for one task. On the CPU, `at_once` tasks share the cores. */
void worker_start_device(WorkerContext *shared, Device *device, const Spec *spec, int at_once);
/* Gives an experiment that has been read its data, which stays until the experiment's arena is
 * freed. `run` is NULL, unless the experiment continues one. */
bool worker_lend_data(WorkerContext *shared, Experiment *experiment, Names overrides,
                      const CheckpointInfo *run, Error *error);
