#include "sweep/search.h"

#include "train/experiment.h"

#include <math.h>

/* How near to the ends of the ranges they are tried. The ends themselves are never drawn. */
static const double margin = 1e-6;

static bool has_whole_ends(Range range)
{
    return range.kind && range.low == floor(range.low) && range.high == floor(range.high);
}

/* One setting, with each range that far along and each list at its first value. */
static Names setting_at(Arena *arena, const Trials *trials, double share)
{
    Names overrides = {0};
    VEC_EACH (axis, trials->axes)
        VEC_PUSH(arena, overrides,
                 arena_format(arena, "%s=%s", axis->key,
                              axis->range.kind ? range_value(arena, axis->range, share)
                                               : axis->values.items[0]));
    return overrides;
}

static bool try_setting(Coordinator *coordinator, Names overrides, Reply *reply, Error *error)
{
    return coordinator_ask(coordinator, (Task){TASK_CHECK, .folder = "", .words = overrides}, reply,
                           error);
}

/* Only the config's readers know which keys take whole numbers. So a range between two whole
 * numbers is taken for one of whole numbers, unless a fraction turns out to be allowed there. */
static bool find_whole_ranges(Coordinator *coordinator, Error *error)
{
    Arena *arena = coordinator->arena;
    Trials *trials = &coordinator->trials;
    VEC_EACH (axis, trials->axes)
        axis->range.is_whole = has_whole_ends(axis->range);
    /* A key may rule out both ends of a range such as 0 to 1, so those are settled first. */
    for (int is_wide = 0; is_wide <= 1; is_wide++) {
        VEC_EACH (axis, trials->axes) {
            Range *range = &axis->range;
            if (!range->is_whole || (range->high - range->low > 1) != is_wide)
                continue;
            Names overrides = setting_at(arena, trials, 0.45);
            double fraction = floor((range->low + range->high) / 2) + 0.375;
            VEC_PUSH(arena, overrides, arena_format(arena, "%s=%.17g", axis->key, fraction));
            Reply reply;
            if (!try_setting(coordinator, overrides, &reply, error))
                return false;
            range->is_whole = reply.status != STATUS_OK;
        }
    }
    return true;
}

/* A range that reaches too far is refused even if no draw lands there, since a later one might. */
static bool check_ranges(Coordinator *coordinator, Error *error)
{
    Arena *arena = coordinator->arena;
    const Trials *trials = &coordinator->trials;
    for (int end = 0; end < 2; end++) {
        Names overrides = setting_at(arena, trials, end ? 1 - margin : margin);
        Text ranges = {.arena = arena};
        VEC_EACH (axis, trials->axes)
            if (axis->range.kind)
                text_printf(&ranges, "%s%s=%s", ranges.length ? " and " : "", axis->key,
                            axis->values.items[0]);
        Reply reply = {0};
        if (ranges.length && !try_setting(coordinator, overrides, &reply, error))
            return false;
        if (reply.status)
            return error_set(error, (Status)reply.status, "%s (at the %s end of %s)", reply.message,
                             end ? "high" : "low", text_string(&ranges));
    }
    return true;
}

static bool read_seed(const Coordinator *coordinator, uint64_t *seed, Error *error)
{
    Arena arena = {0};
    Experiment experiment = {0};
    Names overrides = setting_at(&arena, &coordinator->trials, 0.5);
    bool ok =
        snapshot_load(coordinator->workers->config, &experiment.config, &arena, overrides, error) &&
        experiment_read(&experiment, error);
    *seed = (uint64_t)experiment.spec.seed;
    arena_free(&arena);
    return ok;
}

bool search_draw(Coordinator *coordinator, Error *error)
{
    const SweepOptions *options = coordinator->options;
    Trials *trials = &coordinator->trials;
    uint64_t seed = 0;
    if (!find_whole_ranges(coordinator, error) || !check_ranges(coordinator, error) ||
        !read_seed(coordinator, &seed, error) ||
        !trials_draw(coordinator->arena, trials, options->draws, seed, error))
        return false;
    if (trials->count / trials->repeats < options->draws)
        sink_note(options->sink, "there are only %d different settings, so all of them are tried",
                  trials->count / trials->repeats);
    return true;
}
