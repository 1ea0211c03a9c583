/* The stages of a tokenizer. A text is cut at its added tokens. Each stretch between them is
 * normalised and split into words, and each word is spelled with the vocabulary. */
#pragma once

#include "base/table.h"
#include "formats/tokenizer/characters.h"
#include "formats/tokenizer/types.h"

enum { BYTE_VALUES = 256, NO_TOKEN = -1 };

/* A token that is found whole, before the text is split into words. */
typedef struct {
    Span content;
    int32_t id;
    bool takes_left, takes_right; /* the white space on that side */
} AddedToken;

/* By their first byte, the longest first. */
typedef struct {
    VEC(AddedToken) starting[BYTE_VALUES];
} AddedTokens;

typedef struct {
    bool composes; /* NFC */
    bool cleans, spaces_ideographs, strips_accents, lowercases;
} Normalizer;

typedef enum { DIGITS_UNSPLIT, DIGITS_IN_RUNS, DIGITS_SINGLY } DigitSplit;
/* Each is named for the model that brought it in. */
typedef enum { WORDS_UNSPLIT, WORDS_GPT2, WORDS_LLAMA3, WORDS_QWEN2 } WordPattern;

typedef struct {
    int32_t of_byte[BYTE_VALUES]; /* NO_TOKEN for a byte that the vocabulary lacks */
    Table ranks;                  /* from a pair of ids to the place of their merge */
    int32_t *merged;              /* by rank */
    bool takes_whole_words;       /* a word that is a token is not built up by merges */
    bool adds_space;              /* before a text that starts without one */
    DigitSplit digits;
    WordPattern words;
} Bpe;

typedef struct {
    const char *prefix; /* of a piece that continues a word */
    int32_t unknown;
    int64_t longest_word; /* in characters; a longer one is unknown */
} WordPiece;

struct Tokenizer {
    const Json *json;
    Table ids;    /* from a token's bytes */
    Span *tokens; /* by id; for BPE the bytes themselves, and not the file's stand-ins */
    int size;
    size_t longest_token;

    AddedTokens raw, normalized; /* found before, and after, the text is normalised */
    Normalizer normalizer;
    const Bpe *bpe; /* one of these two is NULL */
    const WordPiece *word_piece;
    TokenIds before, after; /* round a model's whole input */
};

/* One call of tokenizer_encode. */
typedef struct {
    const Tokenizer *tokenizer;
    Arena *arena, *scratch; /* for the ids, and for all else */
    TokenIds *ids;
} Encoding;

Span normalize_text(Arena *arena, const Normalizer *normalizer, Span text);

/* Each splits a normalised stretch into words, and appends their ids. */
void bpe_encode(Encoding *encoding, Span text);
void word_piece_encode(Encoding *encoding, Span text);

/* The pattern that a regular expression spells; WORDS_UNSPLIT if it is none of them. */
WordPattern bpe_word_pattern(const char *regex);
/* Where numbers are set apart, the size of a text's first number, or of the stretch before it. */
size_t bpe_stretch_size(DigitSplit digits, Span text);
/* The size of the first word of such a stretch. */
size_t bpe_word_size(WordPattern pattern, Span text);

/* A byte-level vocabulary spells each byte as a printable character. Gives the bytes of a token,
 * or a NULL text if it is not spelled so. */
Span bpe_token_bytes(Arena *arena, const char *token);
