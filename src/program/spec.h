/* The top level of a config: all that can be read before the data is known. */
#pragma once

#include "base/file.h"
#include "config/options.h"
#include "hub/naming.h"
#include "model/model.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } DeviceKind;

typedef struct {
    DeviceKind kind;
    int ordinal; /* the N of cuda:N; else -1 */
} DeviceSpec;

typedef struct {
    const Tree *tree;
    const char *file;
    PatternList match; /* empty selects every tensor */
    Naming naming;
} WeightsSpec;

typedef enum { MONITOR_AUTO, MONITOR_MIN, MONITOR_MAX } MonitorMode;

/* As written. Program.monitor is what it comes to. */
typedef struct {
    const Tree *tree;
    const char *metric; /* or NULL */
    MonitorMode mode;
} MonitorSpec;

/* Limits that were left out are 0. Program.total_steps is what they come to. */
typedef struct {
    const Tree *tree;
    int64_t epochs, steps;
    int batch_size;
    bool shuffle, drop_last;
    Interval time_limit; /* in seconds, or INTERVAL_NONE */
    int accumulate;
    double ema; /* the decay; 0 for none */
} TrainSpec;

typedef struct {
    Config *config;
    ConfigOptions loader;

    const char *name; /* fit to be a folder's name */
    int64_t seed;
    const char *device_name; /* as written */
    DeviceSpec device;
    int precision, engine;      /* a Precision and an Engine (compile/target.h) */
    int threads;                /* 0 for every core */
    const WeightsSpec *weights; /* or NULL */
    PatternList freeze;
    const LoraSpec *lora; /* or NULL */
    MonitorSpec monitor;
    TrainSpec train;
    VariantList test_augment;

    /* Left for their owners to read. Each may be NULL. */
    const Tree *data, *callbacks;
    const Tree *model, *networks, *loss, *metrics, *outputs, *phases, *optimizer, *class_weights;

    Names labels;       /* the names that are used as labels, for DataRequest.labels */
    Names lookups;      /* likewise for DataRequest.lookups */
    Names chances;      /* for DataRequest.chances */
    Names images;       /* and for DataRequest.images */
    int ranks;          /* not from the config: set above 1 to build for a data-parallel job */
    bool only_predicts; /* likewise: set to build no graphs of training and evaluation */
    bool of_format_1;   /* likewise: set for a run that began in that format; see estimates.h */
} Spec;

/* Every top-level key. */
extern const Schema spec_schema;

/* Refuses unknown top-level keys. The config must outlive the Spec, which lives in its arena. */
bool spec_read(Config *config, Spec *spec, Error *error);
