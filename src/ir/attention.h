/* Scaled dot-product attention. With H heads, G key heads and a head size of D, it relates
 *
 *   queries [steps, H * D]   pairs [keys, 2 * G * D]   length []   y [steps, H * D]
 *
 * A row of `pairs` holds a step's keys and then its values, and head h reads key head h / (H / G).
 * In self-attention one tensor [steps, (H + 2 * G) * D] is both operands, just as one projection
 * gives it. Keys from `length` on are hidden, and `length` is at least 1. All are batched. */
#pragma once

#include <stdint.h>

enum { ATTENTION_DRAWS = 4 };

typedef struct {
    int heads, key_heads, head_size;
    int key_start; /* the column of the first key: H * D in self-attention, and otherwise 0 */
    int causal;    /* 1 if step i also sees no key after i */
    float scale;   /* of the dot products */
    /* The weight of head h, step i and key j is dropped if element (h * steps + i) * pitch + j of
     * the random stream is below `dropout`. The rest are scaled up. The pitch is the keys, rounded
     * up to ATTENTION_DRAWS, so that no block of random numbers straddles two steps. */
    float dropout;
    uint32_t stream;
} Attention;

/* The operands of attention, and the further ones of its gradient. The last two are [H, steps]: the
 * logarithm of each softmax's denominator, and the sum over a head of dy * y. */
enum {
    ATTENTION_QUERIES,
    ATTENTION_PAIRS,
    ATTENTION_LENGTH,
    ATTENTION_DY,
    ATTENTION_LOG_TOTAL,
    ATTENTION_DELTA
};
