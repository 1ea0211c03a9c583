/* What the compiler knows of a device: plain numbers, so that a plan needs no device at hand. */
#pragma once

#include <stdbool.h>

typedef enum { PRECISION_FP32, PRECISION_TF32, PRECISION_BF16 } Precision;
typedef enum { ENGINE_AUTO, ENGINE_LIBRARY, ENGINE_RESIDENT } Engine;

typedef struct {
    Precision precision; /* of products; all else is fp32 */
    Engine engine;
    int architecture; /* 90 for sm_90; 0 for the CPU */
    int processors;   /* streaming multiprocessors */
    int shared_bytes; /* the most shared memory that one block may have */
    int block_rows;   /* the rows that a resident block takes; 0 leaves that to the compiler */
    /* The log2 of how many times more cycles a multiprocessor takes than an H100's does: for a byte
     * of device memory, and for a product on tensor cores. */
    double memory_lag, tensor_lag;
} Target;

Target target_cpu(void);
/* An H100, for planning where there is no GPU to ask. */
Target target_typical_gpu(Precision precision, Engine engine);

/* Sets those two, for a card of the target's architecture and multiprocessors. */
void target_set_rates(Target *target, double clock_hertz, double memory_bytes_per_second);

/* Whether it has wgmma, which only Hopper does. */
bool target_has_warpgroups(const Target *target);

const char *precision_name(Precision precision);
const char *engine_name(Engine engine);
