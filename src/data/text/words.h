/* Text as words. A word is a run of letters and digits, in lower case. Any other character but a
 * space is a word by itself, and so is each character of a script that writes no spaces. In a
 * number of three digits or more each digit becomes 0, so that all years, say, are one word. */
#pragma once

#include "base/file.h"
#include "base/table.h"
#include "data/field.h"
#include "formats/tokenizer/types.h"

/* How often each word occurs in some texts. It starts with only its table's arena set. */
typedef struct {
    Table places;
    Names words;
    VEC(int64_t) uses;
} WordCounts;

/* The text must be UTF-8. */
void words_count(WordCounts *counts, const char *text, int64_t times);
/* The commonest words, at most `most` of them, and none that is used less than `least` times. Class
 * 0 is "", which stands for every other word, and the rest are in the order of strcmp. */
Classes words_choose(Arena *arena, const WordCounts *counts, int64_t least, int most);
/* Appends the ids of a text, by such a vocabulary. */
void words_encode(Arena *arena, const Classes *vocabulary, Bytes text, TokenIds *ids);
