#include "data/layouts/names.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/split.h"

#include <ctype.h>
#include <string.h>

/* Each list has a space on both sides of every word. */
static const char *const split_words[SPLIT_COUNT] = {
    [SPLIT_TRAIN] = " train training trainval ",
    [SPLIT_VAL] = " val valid validation validate dev eval evaluation ",
    [SPLIT_TEST] = " test testing ",
};
static const char picture_words[] =
    " image images img imgs picture pictures pics photo photos "
    "frame frames input inputs original originals rgb jpg jpeg sat ";
static const char mask_words[] =
    " mask masks annot annots annotation annotations ann label labels "
    "gt truth truths groundtruth seg segs segmentation segmentations "
    "trimap trimaps manual target targets anno gts semantic outline outlines matte mattes ";
static const char filler_words[] =
    " set sets data dataset dir folder all png ground unknown "
    "unlabeled unlabelled predict prediction pred to dsc dscn dscf dcim pxl screenshot ";
static const char class_words[] = " with without no non not ";

static bool is_among(const char *word, size_t length, const char *words)
{
    for (const char *at = words + 1; *at; at += strcspn(at, " ") + 1)
        if (strncmp(at, word, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

static int split_of(const char *word, size_t length)
{
    for (int split = 0; split < SPLIT_COUNT; split++)
        if (is_among(word, length, split_words[split]))
            return split;
    return -1;
}

WordKind word_kind(const char *word)
{
    size_t length = strlen(word);
    return isdigit((unsigned char)*word)           ? WORD_NUMBER
           : split_of(word, length) >= 0           ? WORD_SPLIT
           : is_among(word, length, picture_words) ? WORD_PICTURES
           : is_among(word, length, mask_words)    ? WORD_MASKS
           : is_among(word, length, filler_words)  ? WORD_FILLER
                                                   : WORD_OTHER;
}

/* Bytes beyond ASCII count as lower-case letters. */
static bool is_lower(char c)
{
    return islower((unsigned char)c) || (unsigned char)c >= 0x80;
}

static size_t word_length(const char *at)
{
    size_t length = strspn(at, "0123456789");
    if (length)
        return length;
    while (isupper((unsigned char)at[length]))
        length++;
    if (length > 1 && is_lower(at[length]))
        return length - 1; /* the last capital starts the next word */
    while (is_lower(at[length]))
        length++;
    return length;
}

static void add_word(Arena *arena, Names *words, const char *at, size_t length)
{
    for (; length > 1 && *at == '0'; length--)
        at++;
    char *word = arena_substring(arena, at, length);
    for (char *c = word; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (size_t cut = strlen("val"); cut < length && cut <= strlen("validation"); cut++) {
        if (split_of(word, cut) >= 0 && word_kind(word + cut) > WORD_SPLIT) {
            VEC_PUSH(arena, *words, arena_substring(arena, word, cut));
            word += cut;
            break;
        }
    }
    VEC_PUSH(arena, *words, word);
}

Names name_words(Arena *arena, const char *name)
{
    Names words = {0};
    while (*name) {
        size_t length = word_length(name);
        if (length)
            add_word(arena, &words, name, length);
        name += length ? length : 1;
    }
    return words;
}

/* These say too little to stand alone, where they may be classes: imagesTr, DUTS-TE, x_train. */
static void expand_abbreviations(Names words)
{
    static const char *const meanings[][2] = {
        {"tr", "train"}, {"te", "test"}, {"ts", "test"}, {"x", "images"}, {"y", "masks"}};
    for (int i = 0; words.count > 1 && i < words.count; i++) {
        bool is_beside_split = words.count == 2 && word_kind(words.items[!i]) == WORD_SPLIT;
        for (int k = 0; k < COUNT_OF(meanings); k++)
            if (strcmp(words.items[i], meanings[k][0]) == 0 &&
                (meanings[k][0][1] ? i > 0 : is_beside_split))
                words.items[i] = meanings[k][1];
    }
}

NameRole name_role(Arena *arena, const char *name)
{
    NameRole role = {.split = -1};
    Text others = {.arena = arena};
    bool is_class = false;
    Names words = name_words(arena, name);
    expand_abbreviations(words);
    VEC_EACH (word, words) {
        WordKind kind = word_kind(*word);
        if (kind == WORD_SPLIT) {
            role.split = split_of(*word, strlen(*word));
            role.evaluation = strncmp(*word, "eval", strlen("eval")) == 0;
        } else if (kind == WORD_OTHER) {
            role.other_count++;
            text_printf(&others, " %s", *word);
        }
        role.pictures |= kind == WORD_PICTURES;
        role.masks |= kind == WORD_MASKS;
        is_class |= is_among(*word, strlen(*word), class_words);
    }
    role.masks &= !is_class;
    role.others = text_string(&others);
    return role;
}

bool name_is_generic(Arena *arena, const char *name)
{
    NameRole role = name_role(arena, name);
    return role.pictures || (!role.other_count && !role.masks && isalpha((unsigned char)*name));
}
