/* What `make test` does with the fuzz targets, on any compiler: each file of the corpus, and then
 * the same seeded mutations of it every time. */
#include "base/numbers.h"
#include "base/random.h"
#include "fuzz/targets.h"
#include "support/test.h"

#include <string.h>

enum { MUTATIONS = 150, GROWTH = 16 };

/* Cuts, repeats or overwrites a few bytes. There is room for GROWTH more. */
static size_t mutate(uint8_t *bytes, size_t size, RandomBlock random)
{
    static const char special[] = "\0\1\x7F\x80\xFF\n\t \"',.-09:;[]{}()*&e";
    size_t at = random.word[1] % size;
    size_t span = (size_t)min64(1 + random.word[2] % GROWTH, (int64_t)(size - at));
    switch (random.word[0] % 6) {
    case 0:
        return at;
    case 1:
        memmove(bytes + at, bytes + at + span, size - at - span);
        return size - span;
    case 2:
        memmove(bytes + at + span, bytes + at, size - at);
        return size + span;
    case 3:
        bytes[at] ^= 1U << random.word[3] % 8;
        return size;
    default:
        memset(bytes + at, special[random.word[3] % (sizeof special - 1)], span % 4 ? 1 : span);
        return size;
    }
}

static bool replay(Arena *arena, const FuzzTarget *target, const char *path)
{
    Bytes seed = {0};
    Error error;
    CHECK_OK(file_read(arena, path, FILE_NO_LIMIT, &seed, &error), error);
    uint8_t *bytes = arena_alloc(arena, 1, seed.size + GROWTH);
    for (uint32_t i = 0; seed.size && i < MUTATIONS; i++) {
        memcpy(bytes, seed.data, seed.size);
        fuzz_run(target, bytes, mutate(bytes, seed.size, random_block(seed.size, 0, i, 0)));
    }
    return fuzz_run(target, seed.data, seed.size);
}

TEST(the_corpus_and_its_mutations_break_no_promise)
{
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        const char *folder = path_join(arena, "tests/fuzz/corpus", target->name);
        Names names = {0};
        Error error;
        CHECK_OK(folder_list(arena, folder, &names, &error), error);
        CHECK(names.count > 0);
        VEC_EACH (name, names) {
            test_context("%s/%s", folder, *name);
            CHECK_INT(replay(arena, target, path_join(arena, folder, *name)),
                      strncmp(*name, "bad-", strlen("bad-")) != 0);
        }
    }
}
