#include "train/mark_filter.h"

#include "base/numbers.h"
#include "base/table.h"

#include <math.h>
#include <string.h>

enum { BITS_A_MARK = 16, LEAST_BITS = 1 << 17, PROBES = 8 };
enum { BITS_A_DIGIT = 6 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static uint64_t place_of(uint64_t mark, int probe, size_t length)
{
    return hash_bytes((uint64_t)probe, &mark, sizeof mark) % (length * BITS_A_DIGIT);
}

void mark_filter_put(JsonWriter *json, const char *key, Marks marks)
{
    int64_t bits = max64(marks.count * BITS_A_MARK, LEAST_BITS);
    size_t length = (size_t)bits / BITS_A_DIGIT;
    Arena arena = {0};
    uint8_t *text = ARENA_ARRAY(&arena, uint8_t, length + 1);
    for (int64_t i = 0; i < marks.count; i++) {
        for (int probe = 0; probe < PROBES; probe++) {
            uint64_t place = place_of(marks.items[i], probe, length);
            text[place / BITS_A_DIGIT] |= (uint8_t)(1 << place % BITS_A_DIGIT);
        }
    }
    for (size_t i = 0; i < length; i++)
        text[i] = (uint8_t)digits[text[i]];
    json_put_string(json, key, (const char *)text);
    arena_free(&arena);
}

bool mark_filter_knows(const Json *filter, Marks marks, double chance)
{
    const uint8_t *text = (const uint8_t *)json_string(filter, "");
    size_t length = strlen((const char *)text);
    if (!length)
        return false;
    uint8_t values[UINT8_MAX + 1] = {0};
    for (int i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = (uint8_t)i;
    double ones = 0;
    for (size_t i = 0; i < length; i++)
        ones += __builtin_popcount(values[text[i]]);
    double matches = 0;
    for (int64_t i = 0; i < marks.count; i++) {
        bool is_known = true;
        for (int probe = 0; is_known && probe < PROBES; probe++) {
            uint64_t place = place_of(marks.items[i], probe, length);
            is_known = values[text[place / BITS_A_DIGIT]] >> place % BITS_A_DIGIT & 1;
        }
        matches += is_known;
    }
    /* A count of chance matches passes this bound less than once in a million times. */
    double expected =
        (double)marks.count * (chance + pow(ones / (double)(length * BITS_A_DIGIT), PROBES));
    return matches > expected + 5 * sqrt(expected) + 3;
}
