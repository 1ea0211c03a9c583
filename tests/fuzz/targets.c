#include "fuzz/targets.h"

#include <stdlib.h>
#include <string.h>

const FuzzTarget fuzz_targets[] = {
    {"arguments", fuzz_arguments},
    {"cell", fuzz_cell},
    {"cifar", fuzz_cifar},
    {"config", fuzz_config},
    {"csv", fuzz_csv},
    {"dataset", fuzz_dataset},
    {"draft", fuzz_draft},
    {"expression", fuzz_expression},
    {"fields", fuzz_fields},
    {"gzip", fuzz_gzip},
    {"idx", fuzz_idx},
    {"image", fuzz_image},
    {"image_set", fuzz_image_set},
    {"json", fuzz_json},
    {"launcher", fuzz_launcher},
    {"npy", fuzz_npy},
    {"npz", fuzz_npz},
    {"program", fuzz_program},
    {"progress", fuzz_progress},
    {"published", fuzz_published},
    {"quantity", fuzz_quantity},
    {"report", fuzz_report},
    {"run_log", fuzz_run_log},
    {"safetensors", fuzz_safetensors},
    {"series", fuzz_series},
    {"summary", fuzz_summary},
    {"sweep", fuzz_sweep},
    {"text_column", fuzz_text_column},
    {"tfevents", fuzz_tfevents},
    {"tokenizer", fuzz_tokenizer},
    {0},
};

bool fuzz_run(const FuzzTarget *target, const void *bytes, size_t size)
{
    /* Not from the arena, whose slack would hide a read just past the end. */
    void *copy = NULL;
    PROMISE(posix_memalign(&copy, 64, size + 1) == 0);
    memcpy(copy, bytes, size);
    ((char *)copy)[size] = '\0';

    Arena arena = {0};
    Error error = {0};
    bool accepted = target->function(&arena, (Bytes){copy, size}, &error);
    if (!accepted && (error.status != STATUS_INPUT || !error.message[0]))
        BUG("bad input must be refused as such, but got status %d: %s", error.status,
            error.message);
    arena_free(&arena);
    free(copy);
    return accepted;
}
