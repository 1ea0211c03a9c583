/* Folders named by split: train and test, Training and Validation, seg_train, train2017. */
#include "data/images/words.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/roles.h"

#include <string.h>

enum { FEW_FOLDERS = 3 };

typedef struct {
    const char *name; /* NULL if there is no such folder */
    NameRole role;
} Choice;

/* Of the folders for a split, the one whose name says least else. Beyond one word, it must be what
 * the training folder's says, since "test_tube_rack" is a class. */
static bool choose(const DataContext *cx, const Listing *listing, SplitId split, bool evaluation,
                   const Choice *train, Choice *choice)
{
    const char *rival = NULL;
    VEC_EACH (name, listing->folders) {
        NameRole role = name_role(cx->scratch, *name);
        bool is_alike =
            !train || role.other_count <= 1 || strcmp(role.others, train->role.others) == 0;
        if (role.split != (int)split || role.evaluation != evaluation || !is_alike)
            continue;
        int lead = choice->name ? choice->role.other_count + choice->role.masks - role.other_count -
                                      role.masks
                                : 1;
        rival = lead > 0 ? NULL : lead == 0 ? *name : rival;
        if (lead > 0)
            *choice = (Choice){*name, role};
    }
    return !rival || role_rivals(listing_path(cx->scratch, listing, choice->name),
                                 listing_path(cx->scratch, listing, rival), split, cx->error);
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
    if (!train->name)
        return false;
    if (!other->name)
        return stands_alone(cx, listing, train);
    return !train->role.other_count || strcmp(train->role.others, other->role.others) == 0 ||
           listing->folders.count <= FEW_FOLDERS;
}

bool split_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    Choice choices[SPLIT_COUNT] = {0};
    Choice evaluation = {0};
    Choice *train = &choices[SPLIT_TRAIN];
    if (!may_descend)
        return true;
    if (!choose(cx, listing, SPLIT_TRAIN, false, NULL, train))
        return false;
    if (!train->name)
        return true;
    if (!choose(cx, listing, SPLIT_VAL, false, train, &choices[SPLIT_VAL]) ||
        !choose(cx, listing, SPLIT_TEST, false, train, &choices[SPLIT_TEST]) ||
        !choose(cx, listing, SPLIT_VAL, true, train, &evaluation))
        return false;
    Choice *vacant = choices[SPLIT_VAL].name ? &choices[SPLIT_TEST] : &choices[SPLIT_VAL];
    if (!vacant->name && cx->spec->images.labels != LABELS_FOLDERS)
        *vacant = evaluation;
    if (!are_splits(cx, listing, choices))
        return true;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        if (!choices[split].name)
            continue;
        const char *path = listing_path(cx->scratch, listing, choices[split].name);
        VEC_PUSH(cx->scratch, found->nested, (Nested){path, (int)split});
        if (choices[split].role.evaluation)
            context_note(cx, "%s is taken as the %s split", path, split_name(split));
    }
    return true;
}
