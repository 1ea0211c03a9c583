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
    /* How much slower than an H100's a multiprocessor is, as the log2 of the ratio of their cycles:
     * for a byte of device memory, and for a product on tensor cores. */
    double memory_lag, tensor_lag;
    bool avoids_clusters; /* the card may have them, but the toolkit cannot compile our use of them
                           */
} Target;

Target target_cpu(void);
/* An H100, for planning where there is no GPU to ask. */
Target target_typical_gpu(Precision precision, Engine engine);

/* Sets the two lags. The target must have its architecture and its multiprocessors. */
void target_set_rates(Target *target, double clock_hertz, double memory_bytes_per_second);

/* The bytes in one element of a product's operands: 2 under bf16, and else 4. */
int target_operand_bytes(const Target *target);
/* How many of those elements make a chunk, which is the 16 bytes that a thread loads at once. */
int target_chunk_elements(const Target *target);
/* Their type in device code. */
const char *target_operand_type(const Target *target);
/* Whether a kernel can start while the one before is running. */
bool target_overlaps_launches(const Target *target);
/* Whether it has wgmma, which only Hopper does. */
bool target_has_warpgroups(const Target *target);

const char *precision_name(Precision precision);
const char *engine_name(Engine engine);
