/* The teams of threads that compute a reduction, within a warp or over a grid. Those of a resident
 * block are in block_teams.c. */
#include "base/numbers.h"
#include "compile/gpu/mapping.h"

#include <inttypes.h>

/* The least power of two that is at least `value`, but no more than `most`. */
static int power_of_two(int64_t value, int most)
{
    int power = 1;
    while (power < value && power < most)
        power *= 2;
    return power;
}

int64_t teams_columns(const Teams *teams)
{
    return ceil_div(teams->reduction.inner, teams->lanes);
}

int64_t teams_count(const Teams *teams)
{
    const Reduction *reduction = &teams->reduction;
    return (reduction->over_batch ? 1 : teams->rows) * reduction->outer *
           ceil_div(reduction->inner, (int64_t)teams->across * teams->lanes);
}

int64_t teams_terms(const Teams *teams)
{
    const Reduction *reduction = &teams->reduction;
    return (reduction->over_batch ? teams->rows : 1) *
           (reduction->inner == 1 ? reduction->extent / teams->lanes : reduction->extent);
}

int teams_threads(const Teams *teams)
{
    return (int)round_up(teams_count(teams) * teams->across * teams->down, WARP_THREADS);
}

Teams teams_of_resident_block(Teams teams)
{
    teams.across = power_of_two(teams_columns(&teams), WARP_THREADS);
    teams.down = RESIDENT_THREADS / teams.across;
    return teams;
}

int teams_shared_bytes(const Teams *teams, int results)
{
    int warps = teams->across * teams->down / WARP_THREADS;
    return results * teams->across * teams->lanes * warps * (int)sizeof(float);
}

void map_warp_teams(Mapping *mapping, int64_t threads)
{
    Teams *teams = &mapping->teams;
    int64_t groups = (teams->reduction.over_batch ? 1 : teams->rows) * teams->reduction.outer;
    int64_t columns = teams_columns(teams);
    int64_t terms = teams_terms(teams);
    int64_t across = max64(ceil_div(groups * columns * WARP_THREADS, threads), 4);
    /* One thread adds a few terms sooner than several could trade them, unless that leaves most of
     * a whole GPU idle. */
    bool alone = terms <= FEW_TERMS && columns > 1 &&
                 (threads <= RESIDENT_THREADS || groups * columns * 2 >= threads);
    teams->across = power_of_two(alone ? columns : min64(across, columns), WARP_THREADS);
    teams->down = alone ? 1 : power_of_two(terms, WARP_THREADS / teams->across);
    /* Four threads along a line still read whole sectors of 32 bytes. */
    while (columns == 1 && teams->down > 4 && groups * teams->down > threads)
        teams->down /= 2;
    teams->splits = 1;
    mapping->threads = teams_threads(teams);
}

/* Teams that are each a whole block of a grid. */
static void map_whole_blocks(Mapping *mapping)
{
    Teams *teams = &mapping->teams;
    int64_t columns = teams_columns(teams);
    teams->across = power_of_two(columns, teams->lanes < 4 ? WARP_THREADS : 8);
    /* Narrower teams waste fewer threads past the last column. */
    while (teams->across * teams->lanes > 32 && round_up(columns, teams->across) * 7 > columns * 8)
        teams->across /= 2;
    teams->down = GRID_THREADS / teams->across;
    mapping->threads = (int)(teams_count(teams) * GRID_THREADS);
}

void map_counters(Compiler *c, Mapping *mapping, int64_t count)
{
    if (mapping->counters)
        return;
    mapping->counter = c->plan->counters;
    mapping->counters = (int)round_up(count, ACCESS_BYTES / sizeof(unsigned));
    c->plan->counters += mapping->counters;
}

void map_splits(Compiler *c, Mapping *mapping, int64_t sums, Shape partials)
{
    mapping->workspace = compiler_add_buffer(c, (Buffer){SPACE_SCRATCH, .shape = partials});
    map_counters(c, mapping, sums);
}

int map_grid_reduction(Compiler *c, Mapping *mapping, int results, bool may_split)
{
    Teams *teams = &mapping->teams;
    int64_t terms = teams_terms(teams);
    int64_t enough_blocks = blocks_at_once(&c->plan->target, GRID_THREADS, c->registers);
    map_warp_teams(mapping, enough_blocks * GRID_THREADS);
    if (!teams->reduction.over_batch && (terms <= max64(FEW_TERMS, 8 * (int64_t)teams->down) ||
                                         mapping->threads >= enough_blocks * GRID_THREADS))
        return 0;

    map_whole_blocks(mapping);
    int64_t count = teams_count(teams);
    if (may_split)
        teams->splits = (int)clamp64(terms / teams->down / 4, 1, max64(1, enough_blocks / count));
    mapping->threads *= teams->splits;
    if (teams->splits > 1)
        map_splits(c, mapping, count,
                   SHAPE(count, teams->splits, (int64_t)results * teams->across * teams->lanes));
    return teams_shared_bytes(teams, results);
}

void map_product_teams(Mapping *mapping)
{
    const Teams *teams = &mapping->teams;
    mapping->lanes = teams->down > 1 || teams->reduction.inner == 1 ? 1 : teams->lanes;
}

const char *teams_type(Arena *arena, const Teams *teams, int results, uint64_t largest)
{
    const Reduction *r = &teams->reduction;
    return arena_format(arena,
                        "Reduction<%d, %d, %" PRId64 ", %" PRId64 ", %" PRId64
                        ", %d, %d, %d, %d, %d, %" PRIu64 "U, %d, %d>",
                        r->over_batch ? 1 : teams->rows, r->over_batch ? teams->rows : 1, r->outer,
                        r->extent, r->inner, teams->lanes, teams->across, teams->down,
                        teams->splits, results, largest, teams->stores, teams->burst);
}
