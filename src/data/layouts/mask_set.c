#include "data/layouts/mask_set.h"

#include "data/images/mask_file.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/names.h"
#include "data/layouts/roles.h"

#include <string.h>

bool mask_set_is_possible(const DataContext *cx)
{
    return cx->spec->images.labels != LABELS_FOLDERS &&
           !data_spec_field(cx->spec, "y")->selection.count;
}

int mask_set_split_of(Arena *arena, const MaskSet *set, const char *path)
{
    int split = -1;
    const char *at = path_below(path, set->root);
    for (const char *slash = NULL; (slash = strchr(at, '/')); at = slash + 1) {
        int own = name_role(arena, arena_substring(arena, at, (size_t)(slash - at))).split;
        split = own < 0 ? split : own;
    }
    return split;
}

static void read_split_list(const DataContext *cx, const char *path, SplitId split, Table *splits)
{
    Csv list;
    if (!list_read(cx, path, &list, &(Error){0}))
        return;
    for (int64_t row = 0; row < list.row_count; row++) {
        const char *line = list.rows[row].cells;
        const char *name =
            path_name(cx->scratch, arena_substring(cx->scratch, line, strcspn(line, " ")));
        name = picture_name(name) ? path_stem(cx->scratch, name) : name;
        table_intern(splits, name, strlen(name), (int)split);
    }
}

/* From each picture's name without its ending to its split. Empty if there are no such lists. */
static Table read_split_lists(const DataContext *cx, const char *home, const char *masks_folder)
{
    /* The first list that has a name decides, so trainval.txt gives only what val.txt leaves. */
    static const struct {
        const char *name;
        SplitId split;
    } lists[] = {{"val.txt", SPLIT_VAL},
                 {"train.txt", SPLIT_TRAIN},
                 {"trainval.txt", SPLIT_TRAIN},
                 {"test.txt", SPLIT_TEST}};
    const char *places[] = {path_join(cx->scratch, home, "ImageSets/Segmentation"), masks_folder,
                            path_join(cx->scratch, home, "splits"), home};
    Table splits = {.arena = cx->scratch};
    for (int place = 0; place < COUNT_OF(places) && !splits.count; place++) {
        for (int i = 0; places[place] && i < COUNT_OF(lists); i++)
            read_split_list(cx, path_join(cx->scratch, places[place], lists[i].name),
                            lists[i].split, &splits);
        if (splits.count)
            context_note(cx, "the splits are listed in %s", places[place]);
    }
    return splits;
}

void mask_set_add(const DataContext *cx, MaskSet *set, const char *home, const char *masks_folder,
                  Names pictures, Pairs pairs)
{
    bool has_splits = mask_set_split_of(cx->scratch, set, pictures.items[0]) >= 0;
    Table listed = has_splits ? (Table){0} : read_split_lists(cx, home, masks_folder);
    int unlisted = 0;
    for (int i = 0; i < pictures.count; i++) {
        if (!pairs.partners[i])
            continue;
        Arena arena = {0};
        const char *stem = path_stem(&arena, pictures.items[i]);
        int split = listed.count
                        ? table_get(&listed, stem, strlen(stem))
                        : (int)split_or_train(mask_set_split_of(&arena, set, pictures.items[i]));
        arena_free(&arena);
        unlisted += split == TABLE_ABSENT;
        if (split == TABLE_ABSENT)
            continue;
        VEC_PUSH(cx->scratch, set->x[split], pictures.items[i]);
        VEC_PUSH(cx->scratch, set->y[split], pairs.partners[i]);
    }
    if (unlisted)
        context_note(cx, "left out %d image%s that no split lists", unlisted, plural(unlisted));
}

void mask_set_finish(const DataContext *cx, const MaskSet *set, Found *found)
{
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!set->x[split].count)
            continue;
        found_add_images(cx, found, split, "x", set->root, set->x[split])->is_paired = true;
        found_add_images(cx, found, split, "y", set->root, set->y[split])->are_masks =
            masks_are_plausible(set->y[split]);
    }
}
