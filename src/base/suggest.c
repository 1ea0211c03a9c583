#include "base/suggest.h"

#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with their neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int64_t best = i + j;
            if (i && j) {
                best = min64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min64(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = min64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (int)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    const char *word = suggestion->word;
    int word_length = (int)strnlen(word, LONGEST_WORD + 1);
    int length = (int)strnlen(candidate, LONGEST_WORD + 1);
    if (word_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    int distance = edit_distance(word, word_length, candidate, length);
    int longer = (int)max64(word_length, length);
    int shorter = (int)min64(word_length, length);
    bool slip = distance <= (longer + 1) / 3;
    /* Other tools' names often contain ours: kernel_size, conv2d. */
    bool part = shorter >= 3 && (strcasestr(word, candidate) || strcasestr(candidate, word));
    if ((slip || part) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion)
{
    return suggestion->best ? arena_format(arena, "; did you mean '%s'?", suggestion->best) : "";
}

const char *suggest(Arena *arena, const char *word, const char *const *candidates, int count)
{
    Suggestion suggestion = {.word = word};
    for (int i = 0; i < count; i++)
        suggestion_offer(&suggestion, candidates[i]);
    return suggestion_text(arena, &suggestion);
}

static const char *skip_separators(const char *text)
{
    while (*text == '_' || *text == '-')
        text++;
    return text;
}

bool words_alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (!same_letter(*a, *b))
            return false;
        if (!*a)
            return true;
    }
}
