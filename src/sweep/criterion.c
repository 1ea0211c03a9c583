#include "sweep/criterion.h"

#include "base/numbers.h"
#include "train/settings.h"

#include <math.h>
#include <string.h>

static bool is_under_any(const char *key, const char *const *sections)
{
    while (*sections && !setting_is_under(key, *sections))
        sections++;
    return *sections != NULL;
}

static bool changes_loss(Arena *arena, const Config *config, const char *key)
{
    static const char *const sections[] = {"loss", "phases", "class_weights", "data.fields.y",
                                           NULL};
    static const char *const users[] = {"loss", "phases", "class_weights"};
    const char *name = setting_defined_name(arena, key);
    const Tree *outputs = tree_get(config->root, "outputs");
    bool changes = is_under_any(key, sections);
    for (int i = 0; name && i < COUNT_OF(users); i++) {
        const Tree *user = tree_get(config->root, users[i]);
        changes |= setting_uses_var(arena, config, user, name);
        for (int k = 0; outputs && k < outputs->count; k++)
            changes |= setting_mentions(user, outputs->items[k]->key) &&
                       setting_uses_var(arena, config, outputs->items[k], name);
    }
    return changes;
}

static void warn_of_other_samples(const Coordinator *coordinator)
{
    static const char *const sections[] = {
        "data.holdout",        "data.holdout_group", "data.holdout_time", "data.val",
        "data.series.horizon", "data.series.splits", "data.text.tokens",  "data.tokenizer",
        "data.path",           "data.missing",       "data.stratify",     NULL};
    VEC_EACH (axis, coordinator->trials.axes)
        if (axis->varies && is_under_any(axis->key, sections))
            sink_warn(coordinator->options->sink,
                      "%s changes the samples that are scored, so the best score may only be of "
                      "the easiest ones",
                      axis->key);
}

/* Takes the monitor of a new run with those overrides, unless that run would be refused. */
static bool adopt_monitor(Coordinator *coordinator, Names overrides, Error *error)
{
    Reply reply;
    if (!coordinator_ask(coordinator, (Task){TASK_CHECK, .folder = "", .words = overrides}, &reply,
                         error))
        return false;
    if (reply.demands.metric) {
        coordinator->results.ranked_by.metric = reply.demands.metric;
        coordinator->results.maximize = reply.demands.maximize;
    }
    return true;
}

static bool ranks_by_loss(const Coordinator *coordinator)
{
    return strcmp(coordinator->results.ranked_by.metric, "loss") == 0;
}

/* With no `monitor`, a config is steered by its first metric if that has a direction. */
static bool rank_by_a_metric(Coordinator *coordinator, Names overrides, const char *key,
                             Error *error)
{
    EventSink sink = coordinator->options->sink;
    VEC_PUSH(coordinator->arena, overrides, "monitor=null");
    if (!adopt_monitor(coordinator, overrides, error))
        return false;
    if (ranks_by_loss(coordinator))
        sink_warn(sink,
                  "the trials are ranked by a loss that %s changes; to compare them fairly, "
                  "add a metric, as in 'metrics=[mae]'",
                  key);
    else
        sink_note(sink, "%s changes the loss, so the trials are ranked by %s", key,
                  coordinator->results.ranked_by.metric);
    return true;
}

bool criterion_settle(Coordinator *coordinator, Error *error)
{
    Arena *arena = coordinator->arena;
    if (coordinator->results.unscored)
        sink_warn(coordinator->options->sink,
                  "with no val or test split the trials have no scores to be ranked by; "
                  "data.holdout=0.2 makes one, and callbacks.evaluate.split=train needs none");
    warn_of_other_samples(coordinator);
    Names overrides = trials_overrides(arena, &coordinator->trials, 0);
    /* The trials of 0.1.0 go on minimising a metric of one's own, but need not be ranked so. */
    if (coordinator->elders && !adopt_monitor(coordinator, overrides, error))
        return false;
    if (coordinator->results.unscored || !ranks_by_loss(coordinator))
        return true;
    Config config = {0};
    if (!snapshot_load(coordinator->workers->config, &config, arena, overrides, error))
        return false;
    VEC_EACH (axis, coordinator->trials.axes)
        if (axis->varies && changes_loss(arena, &config, axis->key))
            return rank_by_a_metric(coordinator, overrides, axis->key, error);
    return true;
}

void criterion_warn(const Coordinator *coordinator, const Summary *summary)
{
    EventSink sink = coordinator->options->sink;
    ScoreName by = coordinator->results.ranked_by;
    const RankedSetting *first = summary->settings.items;
    if (coordinator->results.unscored)
        return;
    if (first->is_whole && !isfinite(first->merit))
        sink_warn(
            sink,
            "no setting has a finite %s %s in all its runs, so none is the best; rank them by "
            "another value with monitor=NAME",
            by.split, by.metric);
    else if (coordinator->trials.count > 1 && strcmp(by.split, "test") == 0)
        sink_warn(sink, "the test split chooses the best trial, so the winner's score is "
                        "optimistic; data.holdout or --folds makes a val split");
}
