/* Where each of a model's tensors is in a file, as a Naming says. Tensors are split and joined by
 * rows, which lie along the model's first axis. */
#pragma once

#include "formats/safetensors.h"
#include "hub/naming.h"
#include "ir/state.h"

/* Rows that a tensor of the model and one of the file have in common. */
typedef struct {
    const char *name; /* as naming_in_file gives it */
    int tensor;       /* its index in the file, or TABLE_ABSENT */
    /* These count elements, in the model's order. They are set only if the binding fits. */
    int64_t in_model, in_file, count;
} Piece;

typedef struct {
    const Slot *slot;
    VEC(Piece) pieces;
    bool transposed;
    bool fits; /* every piece is in the file, and the shapes agree */
} Binding;

typedef VEC(Binding) Bindings;

/* One for each of the slots, in their order. */
Bindings bindings_make(Arena *arena, const Naming *naming, const Slot *const *slots, int count,
                       const Safetensors *file);
/* For a binding that fits: fills `tensor`, in the slot's file order, from the file. */
void binding_read(const Binding *binding, const Safetensors *file, float *tensor);
/* The reverse, into `in_file`, which has the elements of each of the file's tensors by its index.
 */
void binding_write(const Binding *binding, const Safetensors *file, const float *tensor,
                   float *const *in_file);
