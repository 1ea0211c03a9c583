#include "base/mapping.h"

#include "base/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_MAPPINGS = 64, WINDOW_BYTES = 128 << 10, MOST_WINDOWS = 128 };

/* From 48 to 80 TiB, which is below the heap, and far from where a process of limited size has its
 * other mappings. Each slot has its own stretch. */
static const uintptr_t first_stretch = (uintptr_t)48 << 40;
static const int64_t stretch_bytes = (int64_t)512 << 30;

typedef struct {
    char *start;
    int64_t size;
    int protection;
    int descriptor; /* from which windows are mapped; -1 if the file is mapped whole */
    int slot;
    const char *name;
} Mapping;

/* A signal handler has no other way to find these. */
static struct {
    Mapping *_Atomic mappings[MOST_MAPPINGS];
    char *_Atomic windows[MOST_WINDOWS];
    atomic_uint windows_opened;
    struct sigaction before_segv, before_bus;
} all;

static const Mapping *mapping_at(const void *address)
{
    for (int i = 0; i < MOST_MAPPINGS; i++) {
        const Mapping *mapping = all.mappings[i];
        if (mapping && (uintptr_t)address - (uintptr_t)mapping->start < (uint64_t)mapping->size)
            return mapping;
    }
    return NULL;
}

/* Takes the place of the oldest window. A thread that still uses that one simply faults again. */
static bool open_window(const Mapping *mapping, const char *address)
{
    int64_t offset = (address - mapping->start) / WINDOW_BYTES * WINDOW_BYTES;
    char *window = mapping->start + offset;
    char *oldest = atomic_exchange(&all.windows[all.windows_opened++ % MOST_WINDOWS], window);
    if (oldest)
        munmap(oldest, WINDOW_BYTES);
    return mmap(window, WINDOW_BYTES, mapping->protection, MAP_SHARED | MAP_FIXED,
                mapping->descriptor, offset) == window;
}

_Noreturn static void give_up(const char *name, const char *cause)
{
    const char *const parts[] = {"nntrain: ", name, cause};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    _Exit(STATUS_SYSTEM);
}

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    const Mapping *mapping = fault->si_code > 0 ? mapping_at(fault->si_addr) : NULL;
    if (mapping && number == SIGBUS)
        give_up(mapping->name,
                ": the file was cut short while it was in use, or its disk failed\n");
    if (!mapping || fault->si_code != SEGV_MAPERR) {
        sigaction(number, number == SIGBUS ? &all.before_bus : &all.before_segv, NULL);
        raise(number);
    } else if (!open_window(mapping, fault->si_addr)) {
        give_up(mapping->name, ": out of memory\n");
    }
}

static void catch_faults(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, &all.before_segv);
    sigaction(SIGBUS, &action, &all.before_bus);
}

static void release(void *record)
{
    Mapping *mapping = record;
    if (mapping->slot >= 0)
        all.mappings[mapping->slot] = NULL;
    if (mapping->start)
        munmap(mapping->start, (size_t)mapping->size);
    if (mapping->descriptor >= 0)
        close(mapping->descriptor);
}

static bool take_slot(Mapping *mapping)
{
    for (int i = 0; i < MOST_MAPPINGS && mapping->slot < 0; i++) {
        Mapping *none = NULL;
        if (atomic_compare_exchange_strong(&all.mappings[i], &none, mapping))
            mapping->slot = i;
    }
    return mapping->slot >= 0;
}

static bool needs_windows(int64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           size > memory_available() / 4;
}

/* Checks that the slot's stretch of addresses exists on this machine, and is free. */
static void *prepare_windows(Mapping *mapping, int descriptor, int64_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is chosen, not derived. */
    void *start = (void *)(first_stretch + (uintptr_t)(mapping->slot * stretch_bytes));
    void *probe = mmap(start, WINDOW_BYTES, PROT_NONE, MAP_SHARED, descriptor, 0);
    if (probe != MAP_FAILED)
        munmap(probe, WINDOW_BYTES);
    if (probe == start && size <= stretch_bytes)
        mapping->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return mapping->descriptor >= 0 ? start : MAP_FAILED;
}

void *mapping_open(Arena *arena, int descriptor, int64_t size, bool writable, const char *name,
                   Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_faults);
    const char *own_name = arena_string(arena, name);
    Mapping *mapping = arena_alloc_owner(arena, sizeof *mapping, release);
    *mapping = (Mapping){.protection = PROT_READ | (writable ? PROT_WRITE : 0),
                         .descriptor = -1,
                         .slot = -1,
                         .name = own_name};
    if (!take_slot(mapping)) {
        error_fill(error, STATUS_INPUT, "%s: past the limit of %d files that do not fit in memory",
                   name, MOST_MAPPINGS);
        return NULL;
    }
    void *start = needs_windows(size)
                      ? prepare_windows(mapping, descriptor, size)
                      : mmap(NULL, (size_t)size, mapping->protection, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) {
        error_fill(error, STATUS_INPUT, "%s: does not fit in memory, and cannot be mapped", name);
        return NULL;
    }
    mapping->start = start;
    mapping->size = size;
    return start;
}

bool mapping_is_read_only(const void *address)
{
    const Mapping *mapping = mapping_at(address);
    return mapping && !(mapping->protection & PROT_WRITE);
}
