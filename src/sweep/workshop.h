/* What the tasks of one worker have in common. All of it may be used from any thread. */
#pragma once

#include "sweep/channel.h"
#include "sweep/crowds.h"
#include "sweep/data_cache.h"
#include "sweep/task.h"
#include "train/device.h"
#include "train/experiment.h"

typedef struct {
    WorkerOptions options;
    CudaShare *gpus;
    DataCache data;
    Crowds crowds;
    Channel channel;
    pthread_mutex_t sending, reading_config;
} Workshop;

void workshop_send(Workshop *workshop, const Reply *reply);
/* Reads the sweep's config with a trial's overrides. */
bool workshop_read_config(Workshop *workshop, Arena *arena, Names overrides, Config *config,
                          Error *error);
/* device_start for one task. On the CPU, `at_once` tasks share the cores. */
void workshop_start_device(Workshop *workshop, Device *device, const Spec *spec, int at_once);
/* Gives an experiment that has been read its data, which stays until the experiment's arena is
 * freed. `run` is NULL, unless the experiment continues one. */
bool workshop_lend_data(Workshop *workshop, Experiment *experiment, Names overrides,
                        const CheckpointInfo *run, Error *error);
