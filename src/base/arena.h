/* Memory that is freed all at once. An Arena starts as {0}, and belongs to one thread at a time. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *blocks;
    char *next, *end;
} Arena;

/* Zeroed memory for `count` items, aligned to 16 bytes, or to 64 from 64 KiB up. For bookkeeping:
 * if even that cannot be had, the process ends with one message and STATUS_SYSTEM. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t count, size_t size);
/* The same for sizes that a user's input decides, aligned to 64 bytes: NULL if there is no room. */
void *arena_try_alloc(Arena *arena, size_t count, size_t size);
/* arena_alloc for a record of something else that the arena owns, such as a library's handle or a
 * mapped file. arena_free calls `release` with the record. */
__attribute__((returns_nonnull)) void *arena_alloc_owner(Arena *arena, size_t size,
                                                         void (*release)(void *record));
void arena_free(Arena *arena);
/* Moves all of `other`'s memory into `arena`, and leaves `other` empty. */
void arena_adopt(Arena *arena, Arena *other);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

void *arena_copy(Arena *arena, const void *bytes, size_t size);
char *arena_string(Arena *arena, const char *text);
char *arena_substring(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2, 3) char *arena_format(Arena *arena, const char *format, ...);

/* A growing array in an arena. It starts as {0}. A push may move the items. */
#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count, capacity;                                                                       \
    }

/* The item must not be computed by code that pushes to the same vector. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    do {                                                                                           \
        (vec).items = vec_grow(arena, (vec).items, (vec).count, &(vec).capacity,                   \
                               sizeof(__typeof__(*(vec).items)));                                  \
        (vec).items[(vec).count] = __VA_ARGS__;                                                    \
        (vec).count++;                                                                             \
    } while (0)

/* Declares `item` as a pointer to each item in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec).items) *item = (vec).items; item && item < (vec).items + (vec).count;   \
         item++)

__attribute__((returns_nonnull)) void *vec_grow(Arena *arena, void *items, int count, int *capacity,
                                                size_t size);
