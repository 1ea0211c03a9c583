#include "base/arena.h"

#include "base/numbers.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALL_ALIGN = 16, LARGE_ALIGN = 64, BLOCK_BYTES = 64 << 10 };

/* Under AddressSanitizer every allocation is a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BELOW = 0 };
#else
enum { SHARED_BELOW = BLOCK_BYTES / 4 };
#endif

struct ArenaBlock {
    ArenaBlock *previous;
    void (*release)(void *record);
};

static char *block_memory(ArenaBlock *block)
{
    return (char *)block + (LARGE_ALIGN - (uintptr_t)block % LARGE_ALIGN);
}

_Noreturn static void out_of_memory(void)
{
    fputs("nntrain: out of memory\n", stderr);
    _Exit(STATUS_SYSTEM);
}

void *arena_try_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - LARGE_ALIGN)
        return NULL;
    ArenaBlock *block = calloc(1, bytes + LARGE_ALIGN);
    if (!block)
        return NULL;
    block->previous = arena->blocks;
    arena->blocks = block;
    return block_memory(block);
}

static char *own_block(Arena *arena, size_t count, size_t size)
{
    char *memory = arena_try_alloc(arena, count, size);
    if (!memory)
        out_of_memory();
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes + 1 > SHARED_BELOW ||
        bytes == SIZE_MAX)
        return own_block(arena, count, size);
    bytes = (size_t)round_up((int64_t)bytes, SMALL_ALIGN);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        arena->next = own_block(arena, 1, BLOCK_BYTES);
        arena->end = arena->next + BLOCK_BYTES;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *arena_alloc_owner(Arena *arena, size_t size, void (*release)(void *record))
{
    void *record = own_block(arena, 1, size);
    arena->blocks->release = release;
    return record;
}

void arena_free(Arena *arena)
{
    ArenaBlock *block = arena->blocks;
    *arena = (Arena){0}; /* First, since an arena may live in its own memory. */
    while (block) {
        ArenaBlock *previous = block->previous;
        if (block->release)
            block->release(block_memory(block));
        free(block);
        block = previous;
    }
}

void arena_adopt(Arena *arena, Arena *other)
{
    ArenaBlock **last = &other->blocks;
    while (*last)
        last = &(*last)->previous;
    *last = arena->blocks;
    arena->blocks = other->blocks;
    *other = (Arena){0};
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *text)
{
    return arena_substring(arena, text, strlen(text));
}

char *arena_substring(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, 1, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, 1, size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void *vec_grow(Arena *arena, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        out_of_memory();
    *capacity = count ? 2 * count : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity, size);
    return count ? memcpy(grown, items, (size_t)count * size) : grown;
}
