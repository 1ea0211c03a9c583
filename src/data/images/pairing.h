/* Which file of one field goes with which of another, as a mask does with its picture. */
#pragma once

#include "data/source.h"

typedef struct {
    const char **partners; /* for each picture, or NULL where it has none */
    int count;             /* of pairs */
} Pairs;

/* Matches by name, whatever the endings, the leading zeros, and the words that all the names of one
 * side have or that only say what they are: 7.jpg goes with 007_mask.png. */
Pairs pairs_find(Arena *arena, Names pictures, Names others);
/* Whether so many are paired that the two belong together. */
static inline bool pairs_suffice(Pairs pairs, Names pictures, Names others)
{
    return 2 * pairs.count > min64(pictures.count, others.count);
}
/* Says how many files of either side have no partner, and are left out. */
void pairs_note(const DataContext *cx, Pairs pairs, Names pictures, Names others);
/* Fills the error for files that do not pair, and is false. */
bool pairs_refuse(const DataContext *cx, Names pictures, Names others);

/* Where x and another field are both folders of images, puts the other's in the order of x's. */
bool pairing_apply(const DataContext *cx, FieldLoads loads);
