/* Tables named by split: train.csv and test.csv, X_train.csv with y_train.csv, fraudTrain.csv, or
 * adult.data and adult.test as the UCI repository has them. Also X.csv with y.csv. */
#include "data/layouts/layout.h"
#include "data/layouts/names.h"
#include "data/layouts/roles.h"

#include <string.h>

/* Each is tried only if those before it find no training table. */
typedef enum { NAMING_PLAIN, NAMING_LOOSE, NAMING_NO_SPLIT, NAMING_COUNT } Naming;

static bool is_named(const char *name, const char *ending)
{
    const char *at = strrchr(name, '.');
    if (at && strcmp(at, ".gz") == 0)
        at = memrchr(name, '.', (size_t)(at - name));
    size_t length = strlen(ending);
    return at && strncmp(at, ending, length) == 0 && (!at[length] || at[length] == '.');
}

/* Its split is -1 if the file is none of the set's tables. Beside folders, a train.txt is more
 * likely a list of their files. */
static Role table_role(Arena *arena, const Listing *listing, const char *name, Naming naming)
{
    Role role = role_of(name);
    if (is_named(name, ".test") || is_named(name, ".tes") || is_named(name, ".tst"))
        return (Role){.split = SPLIT_TEST};
    if ((role.split < 0 && is_named(name, ".data")) || is_named(name, ".train") ||
        is_named(name, ".tra") || is_named(name, ".trn"))
        return (Role){.split = SPLIT_TRAIN};
    bool is_text = is_named(name, ".txt") && (role.field || !listing->folders.count);
    if (!role_is_table(name) && !(naming == NAMING_LOOSE && is_text))
        role.split = -1;
    else if (naming == NAMING_LOOSE)
        role.split = name_role(arena, name).split;
    else if (naming == NAMING_NO_SPLIT)
        role.split = role.field && !role.other_words ? SPLIT_TRAIN : -1;
    return role;
}

/* The table whose name says least else, so train.csv and not train_sample.csv. */
typedef struct {
    const char *path, *rival;
    int other_words;
} Choice;

typedef struct {
    Choice inputs, labels;
} SplitTables;

static void choose(const DataContext *cx, const Listing *listing, Naming naming,
                   SplitTables *splits)
{
    memset(splits, 0, SPLIT_COUNT * sizeof *splits);
    VEC_EACH (name, listing->files) {
        Role role = table_role(cx->scratch, listing, *name, naming);
        if (role.split < 0)
            continue;
        bool is_labels = role.field && strcmp(role.field, "y") == 0;
        Choice *choice = is_labels ? &splits[role.split].labels : &splits[role.split].inputs;
        const char *path = listing_path(cx->scratch, listing, *name);
        if (!choice->path || (!role.other_words && choice->other_words))
            *choice = (Choice){path, NULL, role.other_words};
        else if (choice->other_words || !role.other_words)
            choice->rival = path;
    }
}

static bool add_split(const DataContext *cx, SplitId split, SplitTables tables, bool in_pairs,
                      Found *found)
{
    Choice x = tables.inputs.path ? tables.inputs : tables.labels;
    Choice y = tables.inputs.path ? tables.labels : (Choice){0};
    const Choice *unclear = x.rival ? &x : &y;
    if (unclear->rival)
        return role_rivals(unclear->path, unclear->rival, split, cx->error);
    if (x.path && (in_pairs || y.path))
        source_add(cx, &found->sources, split, "x", x.path);
    else if (x.path)
        VEC_PUSH(cx->scratch, found->nested, (Nested){x.path, (int)split});
    if (y.path)
        source_add(cx, &found->sources, split, "y", y.path);
    return true;
}

static bool is_chosen(const SplitTables *splits, const char *path)
{
    for (const SplitTables *split = splits; split < splits + SPLIT_COUNT; split++)
        if ((split->inputs.path && !strcmp(split->inputs.path, path)) ||
            (split->labels.path && !strcmp(split->labels.path, path)))
            return true;
    return false;
}

/* A competition's example of a submission is plainly no data. */
static void note_unused(const DataContext *cx, const Listing *listing, const SplitTables *splits)
{
    Names unused = {0};
    VEC_EACH (name, listing->files)
        if (role_is_table(*name) && !strcasestr(*name, "submission") &&
            !is_chosen(splits, listing_path(cx->scratch, listing, *name)))
            VEC_PUSH(cx->scratch, unused, *name);
    if (unused.count && !cx->spec->splits[SPLIT_VAL] && !cx->spec->splits[SPLIT_TEST])
        context_note(cx, "%s: passed over %s; data.val and data.test can name a split's file",
                     listing->path, names_text(cx->scratch, unused));
}

bool split_tables_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                         Found *found)
{
    for (Naming naming = 0; naming < NAMING_COUNT; naming++) {
        SplitTables splits[SPLIT_COUNT];
        choose(cx, listing, naming, splits);
        const SplitTables *train = &splits[SPLIT_TRAIN];
        /* A split's own folder has only that split's tables. */
        for (SplitId split = 0; !may_descend && !train->inputs.path && split < SPLIT_COUNT; split++)
            train = splits[split].inputs.path && splits[split].labels.path ? &splits[split] : train;
        bool in_pairs = train->inputs.path && train->labels.path;
        bool is_whole = naming == NAMING_PLAIN ? train->inputs.path || train->labels.path
                        : naming == NAMING_LOOSE
                            ? train->inputs.path && (in_pairs || !listing->folders.count)
                            : in_pairs;
        for (SplitId split = 0; is_whole && split < SPLIT_COUNT; split++)
            if (!add_split(cx, split, splits[split], in_pairs, found))
                return false;
        if (is_whole) {
            note_unused(cx, listing, splits);
            break;
        }
    }
    return true;
}
