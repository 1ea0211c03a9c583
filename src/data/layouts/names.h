/* What the name of a file or a folder says about its place in a data set. */
#pragma once

#include "base/file.h"

/* Lower-case words and numbers, the numbers without leading zeros: "JPEGImages_007" gives jpeg,
 * images and 7. A split's name is also cut from what is known to follow it, as in "trainannot". */
Names name_words(Arena *arena, const char *name);

typedef enum {
    WORD_OTHER,
    WORD_NUMBER,
    WORD_SPLIT,
    WORD_PICTURES,
    WORD_MASKS,
    WORD_FILLER
} WordKind;

WordKind word_kind(const char *word);

typedef struct {
    int split;       /* a SplitId, or -1 */
    bool evaluation; /* the split is called that, which is `val` unless there is another */
    bool pictures;   /* it has a word such as "images" */
    bool masks;      /* or such as "annotations", and is not a class such as "without_mask" */
    int other_count; /* of the words that say nothing known */
    const char *others;
} NameRole;

NameRole name_role(Arena *arena, const char *name);
/* Whether any set could have a folder or file of that name, such as "images": it is no label. */
bool name_is_generic(Arena *arena, const char *name);
