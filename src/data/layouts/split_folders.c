/* Folders named by split: train and test, Training and Validation, seg_train, train2017. */
#include "data/layouts/image_sources.h"
#include "data/layouts/names.h"
#include "data/layouts/roles.h"

#include <string.h>

enum { FEW_FOLDERS = 3 };

typedef struct {
    const char *name; /* NULL if there is no such folder */
    NameRole role;
    const char *rival; /* another whose name says as little, or NULL */
} Choice;

/* Of the folders for a split, the one whose name says least else. Beyond one word, it must be what
 * the training folder's says, since "test_tube_rack" is a class. */
static Choice choose(Arena *arena, const Listing *listing, SplitId split, bool evaluation,
                     const Choice *train)
{
    Choice choice = {0};
    VEC_EACH (name, listing->folders) {
        NameRole role = name_role(arena, *name);
        bool is_alike =
            !train || role.other_count <= 1 || strcmp(role.others, train->role.others) == 0;
        if (role.split != (int)split || role.evaluation != evaluation || !is_alike)
            continue;
        int lead = choice.role.other_count + choice.role.masks - role.other_count - role.masks;
        if (!choice.name || lead > 0)
            choice = (Choice){*name, role, NULL};
        else if (!lead)
            choice.rival = *name;
    }
    return choice;
}

/* With no other split, "train" may be a class, beside "bus" and "car". It is none if it is the only
 * folder, or has classes of its own that the few beside it lack. */
static bool stands_alone(const DataContext *cx, const Listing *listing, const Choice *train)
{
    if (listing->folders.count == 1)
        return train->role.other_count <= 1;
    if (listing->folders.count > FEW_FOLDERS || train->role.other_count ||
        cx->spec->images.labels == LABELS_FOLDERS)
        return false;
    VEC_EACH (name, listing->folders)
        if ((subfolders_of(cx->scratch, listing_path(cx->scratch, listing, *name)).count > 1) !=
            (*name == train->name))
            return false;
    return true;
}

/* Among many classes, "bullet_train" and "test_tube" are two more. */
static bool are_splits(const DataContext *cx, const Listing *listing, const Choice *choices)
{
    const Choice *train = &choices[SPLIT_TRAIN];
    const Choice *other = choices[SPLIT_VAL].name ? &choices[SPLIT_VAL] : &choices[SPLIT_TEST];
    if (!other->name)
        return stands_alone(cx, listing, train);
    return !train->role.other_count || strcmp(train->role.others, other->role.others) == 0 ||
           listing->folders.count <= FEW_FOLDERS;
}

bool split_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    Choice choices[SPLIT_COUNT] = {0};
    Choice *train = &choices[SPLIT_TRAIN];
    *train = choose(cx->scratch, listing, SPLIT_TRAIN, false, NULL);
    if (!may_descend || !train->name)
        return true;
    choices[SPLIT_VAL] = choose(cx->scratch, listing, SPLIT_VAL, false, train);
    choices[SPLIT_TEST] = choose(cx->scratch, listing, SPLIT_TEST, false, train);
    Choice *vacant = choices[SPLIT_VAL].name ? &choices[SPLIT_TEST] : &choices[SPLIT_VAL];
    if (!vacant->name && cx->spec->images.labels != LABELS_FOLDERS)
        *vacant = choose(cx->scratch, listing, SPLIT_VAL, true, train);
    if (!are_splits(cx, listing, choices))
        return true;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!choices[split].name)
            continue;
        const char *path = listing_path(cx->scratch, listing, choices[split].name);
        if (choices[split].rival)
            return role_rivals(path, listing_path(cx->scratch, listing, choices[split].rival),
                               split, cx->error);
        VEC_PUSH(cx->scratch, found->nested, (Nested){path, (int)split});
        if (choices[split].role.evaluation)
            context_note(cx, "%s is taken as the %s split", path, split_name(split));
    }
    return true;
}
