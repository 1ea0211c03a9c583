/* A path may hold any bytes, and YAML only Unicode. So in double quotes, the private-use characters
 * from RAW_BYTE_BASE + 0x80 to RAW_BYTE_BASE + 0xFF stand for the single bytes 0x80 to 0xFF. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RAW_BYTE_BASE = 0xEF00 };

static inline bool is_raw_byte(uint32_t character)
{
    return character >= RAW_BYTE_BASE + 0x80 && character <= RAW_BYTE_BASE + 0xFF;
}
