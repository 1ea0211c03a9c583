/* Lists of distinct words, such as classes and categories: making them, and finding words in them.
 *
 * Two words are alike if they differ only in case, spaces, Unicode form or a final full stop, or if
 * they spell the same number. */
#pragma once

#include "base/table.h"
#include "data/context.h"

/* Copies the words, and sorts them: by value if each is a number in its shortest spelling. */
Classes classes_sorted(Arena *arena, Names words);

/* The distinct words that are used at least `least` times, sorted, in the caller's arena. `uses`
 * counts the uses of each word. A word that is a rare spelling of a common one counts as that one,
 * with a note. */
Classes vocabulary_make(const DataContext *cx, Names words, const int64_t *uses, int64_t least);

typedef struct {
    const Classes *classes;
    Table exact, alike; /* the second is filled when it is first needed */
} WordIndex;

WordIndex word_index(Arena *arena, const Classes *classes);
/* The place of the word, or else of the only one that is alike; or -1. */
int word_find(WordIndex *index, const char *word);
/* What all words that are alike have in common. */
const char *word_key(Arena *arena, const char *word);

/* 1 for yes, true and their like, 0 for their opposites, and -1 for any other word. */
int word_truth(const char *word);
