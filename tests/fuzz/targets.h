/* Fuzz targets: one for each parser of ours. A target aborts if an input breaks a promise, such as
 * that what was accepted can be read to its end, or written out and read again. */
#pragma once

#include "base/file.h"

/* The input is as file_read gives it. Returns whether it was accepted; if not, fills the error. */
typedef bool FuzzFunction(Arena *arena, Bytes input, Error *error);

typedef struct {
    const char *name; /* also that of its folder in tests/fuzz/corpus */
    FuzzFunction *function;
} FuzzTarget;

/* Ends with a NULL name. */
extern const FuzzTarget fuzz_targets[];

/* Runs a target on a copy of the bytes, and returns whether it accepted them. */
bool fuzz_run(const FuzzTarget *target, const void *bytes, size_t size);

#define PROMISE(condition) ((condition) ? (void)0 : BUG("a broken promise: %s", #condition))

FuzzFunction fuzz_config, fuzz_expression, fuzz_quantity, fuzz_program, fuzz_sweep;
FuzzFunction fuzz_cell, fuzz_dataset, fuzz_draft, fuzz_image_set, fuzz_published, fuzz_series,
    fuzz_text_column;
FuzzFunction fuzz_cifar, fuzz_csv, fuzz_fields, fuzz_gzip, fuzz_idx, fuzz_image, fuzz_json,
    fuzz_npy, fuzz_npz, fuzz_safetensors, fuzz_tfevents, fuzz_tokenizer;
FuzzFunction fuzz_arguments, fuzz_launcher, fuzz_progress, fuzz_report, fuzz_run_log, fuzz_summary;
