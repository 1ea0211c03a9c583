#include "formats/tfevents.h"
#include "base/numbers.h"
#include "support/test.h"

/* They take one, two and six bytes in a record. */
static const int64_t steps[] = {1, 127, 128, (int64_t)1 << 40};

/* `ends` gets the file's length after its version, and after each step. */
static Bytes make_log(Arena *arena, size_t *ends)
{
    Text file = {.arena = arena};
    tfevents_put_version(&file, 1.5);
    ends[0] = file.length;
    for (int i = 0; i < COUNT_OF(steps); i++) {
        Text summary = {.arena = arena};
        tfevents_add_scalar(&summary, "loss", 0.25F);
        tfevents_put_summary(&file, 1.5, steps[i], &summary);
        ends[i + 1] = file.length;
    }
    return (Bytes){(const uint8_t *)file.bytes, file.length};
}

TEST(a_log_is_cut_at_a_step)
{
    size_t ends[COUNT_OF(steps) + 1];
    Bytes log = make_log(arena, ends);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        CHECK_INT(tfevents_length_at(log, steps[i] - 1), ends[i]);
        CHECK_INT(tfevents_length_at(log, steps[i]), ends[i + 1]);
    }
}

TEST(a_log_is_cut_before_a_tear_or_a_changed_byte)
{
    size_t ends[COUNT_OF(steps) + 1];
    Bytes log = make_log(arena, ends);
    for (size_t at = 0, whole = 0; at < log.size; at++) {
        test_context("byte %zu", at);
        for (int i = 0; i < COUNT_OF(ends); i++)
            whole = ends[i] <= at ? ends[i] : whole;
        CHECK_INT(tfevents_length_at((Bytes){log.data, at}, INT64_MAX), whole);
        uint8_t *changed = arena_copy(arena, log.data, log.size);
        changed[at] ^= 0x80;
        CHECK_INT(tfevents_length_at((Bytes){changed, log.size}, INT64_MAX), whole);
    }
}
