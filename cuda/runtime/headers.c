#include "runtime/headers.h"

#include <string.h>

/* cuda/cuda.mk defines DEVICE_HEADERS as HEADER("path", "name") for each file. Each becomes its
 * name and its text, with a NUL after each. An empty name ends them. */
#define HEADER(path, name) ".asciz \"" name "\"\n.incbin \"" path "\"\n.byte 0\n"

__asm__(".pushsection .rodata\n"
        ".global device_header_archive\n"
        ".hidden device_header_archive\n"
        "device_header_archive:\n" DEVICE_HEADERS ".byte 0\n"
        ".popsection\n");

extern const char device_header_archive[];

DeviceHeaders device_headers(Arena *arena)
{
    DeviceHeaders headers = {0};
    for (const char *name = device_header_archive; *name;) {
        const char *text = name + strlen(name) + 1;
        VEC_PUSH(arena, headers.names, name);
        VEC_PUSH(arena, headers.texts, text);
        name = text + strlen(text) + 1;
    }
    return headers;
}
