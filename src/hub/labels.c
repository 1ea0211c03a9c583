#include "hub/labels.h"

#include "base/table.h"

#include <stdlib.h>
#include <string.h>

/* ImageNet has two classes called "crane". */
static void make_distinct(Arena *arena, Names *names)
{
    Table seen = {.arena = arena};
    for (int i = 0; i < names->count; i++)
        while (table_intern(&seen, names->items[i], strlen(names->items[i]), i) != i)
            names->items[i] = arena_format(arena, "%s (%d)", names->items[i], i);
}

HubLabels hub_labels(const HubModel *model)
{
    const Json *config = model->config;
    const Json *listed = json_get(config, "id2label");
    listed = listed ? listed : json_get(config, "label_names");
    int count = json_count(listed);
    const char **names = ARENA_ARRAY(model->arena, const char *, count);
    for (int i = 0; i < count; i++) {
        const Json *label = &listed->items[i];
        long index = label->key ? strtol(label->key, NULL, 10) : i;
        if (index >= 0 && index < count)
            names[index] = json_string(label, NULL);
    }
    for (int i = 0; i < count; i++)
        names[i] = names[i] ? names[i] : arena_format(model->arena, "%d", i);
    HubLabels labels = {count, {names, count, count}};
    make_distinct(model->arena, &labels.names);
    if (!count)
        labels.count = json_integer(json_get(config, "num_classes"),
                                    json_integer(json_get(config, "num_labels"), 2));
    return labels;
}
