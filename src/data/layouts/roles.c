#include "data/layouts/roles.h"

#include "data/field.h"

#include <string.h>
#include <strings.h>

static const char separators[] = "-_. ";

static const char *const split_words[SPLIT_COUNT] = {
    [SPLIT_TRAIN] = "train training",
    [SPLIT_VAL] = "val valid validation dev",
    [SPLIT_TEST] = "test testing t10k",
};
static const char x_words[] = "x image images img imgs features inputs";
static const char y_words[] = "y label labels target targets";
static const char format_words[] = "gz npy npz csv tsv txt arff bin idx idx1 idx2 idx3 idx4 ubyte";

static bool is_among(const char *word, size_t length, const char *words)
{
    while (*words) {
        size_t span = strcspn(words, separators);
        if (span == length && strncasecmp(word, words, length) == 0)
            return true;
        words += span + strspn(words + span, separators);
    }
    return false;
}

static int split_of_word(const char *word, size_t length)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (is_among(word, length, split_words[split]))
            return split;
    return -1;
}

Role role_of(const char *name)
{
    Role role = {.split = -1};
    /* numpy.savez(file, x, y) */
    if (strcmp(name, "arr_0") == 0 || strcmp(name, "arr_1") == 0)
        return (Role){.split = -1, .field = path_ends_with(name, "0") ? "x" : "y"};
    if (strcmp(name, "data") == 0)
        return (Role){.split = -1, .field = "x"};
    for (const char *word = name; *word; word += strspn(word, separators)) {
        size_t length = strcspn(word, separators);
        if (split_of_word(word, length) >= 0)
            role.split = split_of_word(word, length);
        else if (is_among(word, length, y_words))
            role.field = "y";
        else if (is_among(word, length, x_words))
            role.field = role.field ? role.field : "x"; /* "image_labels" are labels */
        else if (!is_among(word, length, format_words))
            role.other_words++;
        word += length;
    }
    return role;
}

bool role_is_table(const char *name)
{
    return path_ends_with(name, ".csv") || path_ends_with(name, ".csv.gz") ||
           path_ends_with(name, ".tsv") || path_ends_with(name, ".tsv.gz") ||
           path_ends_with(name, ".arff");
}

bool role_rivals(const char *one, const char *other, SplitId split, Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "both %s and %s could be for '%s'; name the files under data.%s", one, other,
                     split_name(split), split_name(split));
}

bool role_names_field(const char *key, const char *field)
{
    Role role = role_of(key);
    if (role.field && strcmp(role.field, field) == 0)
        return role.other_words == 0 || strcmp(key, field) == 0;
    /* Any other field goes by its own name, with the split's before or after it. */
    const char *rest = key + strcspn(key, separators);
    const char *last = strrchr(key, '_');
    if (*rest && split_of_word(key, (size_t)(rest - key)) >= 0)
        return strcmp(rest + 1, field) == 0;
    if (last && split_of_word(last + 1, strlen(last + 1)) >= 0)
        return strlen(field) == (size_t)(last - key) && strncmp(key, field, strlen(field)) == 0;
    return strcmp(key, field) == 0;
}

const NpzMember *role_find_member(Npz npz, SplitId split, const char *field)
{
    const NpzMember *found = NULL;
    int count = 0;
    VEC_EACH (member, npz) {
        if (!role_names_field(member->key, field))
            continue;
        if (role_of(member->key).split == (int)split)
            return member;
        found = member;
        count++;
    }
    if (npz.count == 1)
        return npz.items;
    return count == 1 ? found : NULL;
}

const char *role_member_keys(Arena *arena, Npz npz)
{
    Names keys = {0};
    VEC_EACH (member, npz)
        VEC_PUSH(arena, keys, member->key);
    return classes_text(arena, &(Classes){.count = keys.count, .names = keys.items});
}
