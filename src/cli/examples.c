#include "cli/examples.h"

#include <string.h>

/* scripts/make/install.mk defines EXAMPLE_FILES as EXAMPLE("path") for each file. Each becomes its
 * path, a NUL, its size in four bytes and its content. An empty path ends them. */
#define EXAMPLE(path) ".asciz \"" path "\"\n.4byte 2f - 1f\n1: .incbin \"" path "\"\n2:\n"

__asm__(".pushsection .rodata\n"
        ".global examples_archive\n"
        ".hidden examples_archive\n"
        "examples_archive:\n" EXAMPLE_FILES ".byte 0\n"
        ".popsection\n");

extern const char examples_archive[];

Examples examples_list(Arena *arena)
{
    Examples examples = {0};
    for (const char *path = examples_archive; *path;) {
        uint32_t size = 0;
        const char *after_path = path + strlen(path) + 1;
        memcpy(&size, after_path, sizeof size);
        const char *content = after_path + sizeof size;
        VEC_PUSH(arena, examples, (Example){path, {(const uint8_t *)content, size}});
        path = content + size;
    }
    return examples;
}
