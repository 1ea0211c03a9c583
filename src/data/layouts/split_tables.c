/* Tables named by split: train.csv and test.csv, X_train.csv with y_train.csv, or adult.data and
 * adult.test as the UCI repository has them. */
#include "data/layouts/layout.h"
#include "data/layouts/roles.h"

#include <string.h>

static bool is_named(const char *name, const char *ending)
{
    const char *at = strrchr(name, '.');
    if (at && strcmp(at, ".gz") == 0)
        at = memrchr(name, '.', (size_t)(at - name));
    size_t length = strlen(ending);
    return at && strncmp(at, ending, length) == 0 && (!at[length] || at[length] == '.');
}

static Role table_role(const char *name)
{
    if (is_named(name, ".test"))
        return (Role){.split = SPLIT_TEST};
    Role role = role_of(name);
    if (role.split < 0 && is_named(name, ".data"))
        return (Role){.split = SPLIT_TRAIN};
    return role_is_table(name) ? role : (Role){.split = -1};
}

bool split_tables_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                         Found *found)
{
    (void)may_descend;
    Names inputs[SPLIT_COUNT] = {0};
    Names labels[SPLIT_COUNT] = {0};
    VEC_EACH (name, listing->files) {
        Role role = table_role(*name);
        Names *list = role.field && strcmp(role.field, "y") == 0 ? labels : inputs;
        if (role.split >= 0)
            VEC_PUSH(cx->scratch, list[role.split], listing_path(cx->scratch, listing, *name));
    }
    bool in_pairs = inputs[SPLIT_TRAIN].count && labels[SPLIT_TRAIN].count;
    if (!inputs[SPLIT_TRAIN].count && !labels[SPLIT_TRAIN].count)
        return true;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        Names x = inputs[split].count ? inputs[split] : labels[split];
        Names y = inputs[split].count ? labels[split] : (Names){0};
        const char **rivals = x.count > 1 ? x.items : y.count > 1 ? y.items : NULL;
        if (rivals)
            return role_rivals(rivals[0], rivals[1], split, cx->error);
        if (x.count && (in_pairs || y.count))
            source_add(cx, &found->sources, split, "x", x.items[0]);
        else if (x.count)
            VEC_PUSH(cx->scratch, found->nested, (Nested){x.items[0], (int)split});
        if (y.count)
            source_add(cx, &found->sources, split, "y", y.items[0]);
    }
    return true;
}
