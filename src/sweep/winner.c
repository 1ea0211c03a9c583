#include "sweep/winner.h"

#include "config/resolved.h"
#include "train/experiment.h"
#include "train/run_dir.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const RankedSetting *winner_of(const Summary *summary)
{
    const RankedSetting *best = summary->settings.items;
    bool is_ranked = summary->settings.count == 1 || isfinite(best->merit);
    return is_ranked && best->is_whole && !best->pruned_at ? best : NULL;
}

Names winner_runs(Arena *arena, const Trials *trials, const RankedSetting *setting)
{
    Names names = {0};
    for (int i = 0; i < trials->repeats; i++)
        VEC_PUSH(arena, names,
                 trials_name(arena, trials, trials_repeat(trials, setting->trial, i)));
    return names;
}

/* The first line has a hash of the rest, which shows if that has been edited. */
static const char *heading(Arena *arena, const char *config)
{
    return arena_format(arena, "# The best setting of an nntrain sweep, text %08" PRIx32 "\n",
                        (uint32_t)hash_bytes(0, config, strlen(config)));
}

bool winner_config_is_own(const char *path)
{
    Arena arena = {0};
    const char *text = run_file_text(&arena, path);
    const char *newline = strchr(text, '\n');
    const char *wanted = newline ? heading(&arena, newline + 1) : "#";
    bool is_own = strncmp(text, wanted, strlen(wanted)) == 0;
    arena_free(&arena);
    return is_own;
}

/* Without its folds the winner trains on every row, unless its config cannot do without `val`. */
static bool replace_folds(Config *config, int folds, bool has_own_val, Error *error)
{
    const Tree *data = tree_get(config->root, "data");
    const Tree *callbacks = tree_get(config->root, "callbacks");
    const Tree *split = tree_get(tree_get(callbacks, "evaluate"), "split");
    bool needs_val = tree_get(data, "holdout_group") || tree_get(callbacks, "early_stop") ||
                     tree_get(callbacks, "reduce_lr") ||
                     (split && split->text && !strcmp(split->text, "val"));
    bool has_val = has_own_val || tree_get(data, "holdout");
    return config_amend(config, FOLDS_KEY "=null", error) &&
           config_amend(config, FOLD_KEY "=null", error) &&
           (has_val || !needs_val ||
            config_amend(config, arena_format(config->arena, "data.holdout=%.4g", 1.0 / folds),
                         error));
}

static bool write_config(Arena *arena, ConfigSnapshot given, Names overrides, bool has_own_val,
                         const char *path, Error *error)
{
    Experiment *trial = ARENA_NEW(arena, Experiment);
    Experiment *winner = ARENA_NEW(arena, Experiment);
    if (!snapshot_load(given, &trial->config, arena, overrides, error) ||
        !config_copy(&winner->config, arena, &trial->config, error) ||
        !experiment_read(trial, error) ||
        (trial->data.folds &&
         !replace_folds(&winner->config, trial->data.folds, has_own_val, error)) ||
        !experiment_read(winner, error))
        return false;
    const char *config = config_resolved(&winner->config);
    const char *text = arena_format(arena, "%s%s", heading(arena, config), config);
    return file_write(path, text, strlen(text), error);
}

static bool write_list(Arena *arena, const Summary *summary, const RankedSetting *winner,
                       const char *path, Error *error)
{
    const SweepResults *results = summary->results;
    Trials keys = {0};
    VEC_EACH (axis, results->trials->axes)
        if (!(axis->repeats && axis->varies) && strcmp(axis->key, FOLDS_KEY) != 0)
            VEC_PUSH(arena, keys.axes, *axis);
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    trials_put(&json, "overrides", &keys, winner->trial);
    json_put_string(&json, "split", results->ranked_by.split);
    json_put_string(&json, "metric", results->ranked_by.metric);
    json_put_string(&json, "mode", results->maximize ? "max" : "min");
    json_put_float(&json, "value",
                   (float)spread_mean(summary_spread(summary, winner, results->ranked_by)));
    json_begin_array(&json, "runs");
    Names names = winner_runs(arena, results->trials, winner);
    VEC_EACH (name, names)
        json_put_string(&json, NULL, *name);
    json_end_array(&json);
    json_end_object(&json);
    text_puts(&text, "\n");
    return file_write(path, text.bytes, text.length, error);
}

bool winner_write(Arena *arena, const Summary *summary, ConfigSnapshot config, bool has_own_val,
                  const char *out, Error *error)
{
    const RankedSetting *winner = winner_of(summary);
    const char *list_path = path_join(arena, out, WINNER_LIST);
    const char *config_path = path_join(arena, out, WINNER_CONFIG);
    if (!winner)
        return run_file_remove(config_path, error) && run_file_remove(list_path, error);
    return write_list(arena, summary, winner, list_path, error) &&
           write_config(arena, config,
                        trials_overrides(arena, summary->results->trials, winner->trial),
                        has_own_val, config_path, error);
}

bool winner_read(Arena *arena, const char *out, Winner *winner)
{
    const char *text = run_file_text(arena, path_join(arena, out, WINNER_LIST));
    const Json *list = NULL;
    *winner = (Winner){0};
    if (!json_parse(arena, text, strlen(text), &list, &(Error){0}) || !json_get(list, "overrides"))
        return false;
    const Json *names = json_get(list, "runs");
    for (int i = 0; i < json_count(names); i++)
        VEC_PUSH(arena, winner->runs, path_join(arena, out, json_string(json_at(names, i), "")));
    winner->ranked_by = (Watch){strcmp(json_string(json_get(list, "mode"), ""), "max") == 0,
                                json_string(json_get(list, "split"), NULL),
                                json_string(json_get(list, "metric"), NULL)};
    return winner->runs.count > 0;
}
