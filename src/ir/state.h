/* The state table: every tensor that outlives a step. All of a program's graphs share one, and its
 * contents, one flat array of floats, are what a checkpoint holds. */
#pragma once

#include "base/table.h"
#include "ir/shape.h"

typedef enum {
    SLOT_PARAMETER, /* a weight of the model */
    SLOT_STATISTIC, /* part of the model, but not learned by gradient: a running mean */
    SLOT_OPTIMIZER, /* needed only to go on training */
    SLOT_TRANSIENT, /* zero between optimizer steps, so never saved */
} SlotRole;

typedef enum { INIT_CONSTANT, INIT_UNIFORM, INIT_NORMAL } InitKind;

/* `mean`, plus `spread` times a uniform number in (-1, 1) or a standard normal one. */
typedef struct {
    InitKind kind;
    double mean, spread;
    /* If not 0, a weight [out, ..., in] has so many groups of outputs. The first `in` of each group
     * then start by copying one input each, through the middle tap, and the rest as above. */
    int identity_groups;
    bool through_last_tap; /* in place of the middle one, for a causal filter */
} Init;

typedef struct {
    const char *name;
    SlotRole role;
    Shape shape;
    Init init;
    bool is_adapter; /* a factor of LoRA's, which an export merges into its matrix */
    bool filter;     /* [a, taps..., b] in memory, and [a, b, taps...] in files, as in PyTorch */
    int64_t offset;  /* in floats, a multiple of STATE_ALIGN; set by state_add */
} Slot;

enum { STATE_ALIGN = 64 };

/* Starts as state_table(arena). */
typedef struct {
    VEC(Slot) slots;
    int64_t floats; /* the length of the flat array */
    Table names;
} StateTable;

StateTable state_table(Arena *arena);
/* The slot's index, or -1. */
int state_find(const StateTable *state, const char *name);
/* Adds a slot whose name is new, and returns its index. Copies the name. */
int state_add(StateTable *state, Slot slot);

/* Puts the slot's initial value in the flat array. It is a function of the seed and its name. */
void slot_initialize(const Slot *slot, uint64_t seed, float *values);

static inline bool slot_is_of_model(const Slot *slot)
{
    return slot->role == SLOT_PARAMETER || slot->role == SLOT_STATISTIC;
}

Shape slot_file_shape(const Slot *slot);
/* Copy one slot between the flat array and the order that files use. */
void slot_to_file_order(const Slot *slot, const float *values, float *tensor);
void slot_from_file_order(const Slot *slot, const float *tensor, float *values);
