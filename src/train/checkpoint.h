/* A checkpoint: one safetensors file with the state's tensors in PyTorch's layouts, and in its
 * metadata all else that resuming, evaluating and predicting need. docs/runs.md has the format. */
#pragma once

#include "formats/safetensors.h"
#include "ir/state.h"
#include "train/migrate.h"
#include "train/progress.h"

/* The metadata. */
typedef struct {
    const char *config;      /* resolved, as YAML */
    const char *fields;      /* from fields_to_json */
    const char *data;        /* dataset_checksum, in hexadecimal */
    const char *fingerprint; /* of the build and the back end: equal ones give equal bits */
    const char *tuning;      /* the back end's */
    const char *progress;    /* from progress_to_json */
    const char *began;       /* the format of the release that trained the run's first step */
    const char *holdout;     /* from holdout_hash; empty if the run did not record it */
    const char *sources;     /* from sources_record */
    const char *origin;      /* from hub_origin_record; NULL if there is none */
    const char *lineage;     /* from lineage_record; empty if the run did not record it */
} CheckpointInfo;

int checkpoint_began(const CheckpointInfo *info);

typedef struct {
    const char *path;
    Safetensors file;
    CheckpointInfo info;
    Progress progress;
} Checkpoint;

/* Writes atomically, and refuses a state that is not finite. */
bool checkpoint_write(const char *path, const CheckpointInfo *info, const StateTable *state,
                      const float *values, Error *error);

/* The file that a user's path stands for: itself, or a run directory's last.safetensors, or its
 * best if it has only that. */
bool checkpoint_locate(Arena *arena, const char *path, const char **file, Error *error);
/* Whether `path` is a folder that has either. */
bool checkpoint_is_in(Arena *arena, const char *path);
/* Reads a file and verifies it. On failure, `damaged` (which may be NULL) says whether the fault is
 * certainly in its bytes, and not in the disk, the permissions or the age of this program. */
bool checkpoint_read(Arena *arena, const char *path, Checkpoint *checkpoint, bool *damaged,
                     Error *error);

/* Whether a safetensors file claims to be a checkpoint. */
bool checkpoint_recognize(const Safetensors *file);
/* Verifies the `path` and `file` of a checkpoint, migrates it, and fills in the rest. */
bool checkpoint_open(Arena *arena, Checkpoint *checkpoint, bool *damaged, Error *error);
/* Equal for files whose tensors are, whatever their metadata. */
const char *checkpoint_tensor_checksum(Arena *arena, const Safetensors *file);
