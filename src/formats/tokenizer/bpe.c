/* GPT-2's tokenizer. A word starts as its bytes, and neighbours are merged in the order in which
 * the merges were learned. */
#include "formats/tokenizer/parts.h"

#include <string.h>

/* A printable byte stands for itself. The others, in order, have the characters from 256 on. */
static int byte_of(int32_t character)
{
    enum { LOW_UNPRINTABLE = 33, DELETE = 127, HIGH_UNPRINTABLE = 34, SOFT_HYPHEN = 173 };
    if (character < BYTE_VALUES)
        return character;
    int place = character - BYTE_VALUES;
    if (place < LOW_UNPRINTABLE)
        return place;
    place -= LOW_UNPRINTABLE;
    if (place < HIGH_UNPRINTABLE)
        return DELETE + place;
    return place == HIGH_UNPRINTABLE ? SOFT_HYPHEN : -1;
}

Span bpe_token_bytes(Arena *arena, const char *token)
{
    Span rest = {token, strlen(token)};
    char *bytes = arena_alloc(arena, rest.size + 1, 1);
    size_t size = 0;
    while (rest.size) {
        int32_t character;
        rest = span_after(rest, span_character(rest, &character));
        if (character <= ' ' || byte_of(character) < 0)
            return (Span){0};
        bytes[size++] = (char)byte_of(character);
    }
    return (Span){bytes, size};
}

/* A token of the word in hand, in a list from which merged ones are unlinked. */
typedef struct {
    int32_t id; /* NO_TOKEN once it is part of the one before */
    int previous, next;
} Symbol;

/* A merge of the symbol at `place` with the next, if they are still as they were. */
typedef struct {
    int rank, place;
} Candidate;

/* The heap keeps a long word from costing the square of its length. */
typedef struct {
    Encoding *encoding;
    const Bpe *bpe;
    VEC(Symbol) symbols;
    VEC(Candidate) heap;
} Merger;

static bool is_earlier(Candidate a, Candidate b)
{
    return a.rank != b.rank ? a.rank < b.rank : a.place < b.place;
}

static int rank_at(const Merger *merger, int place)
{
    const Symbol *symbols = merger->symbols.items;
    if (place < 0 || symbols[place].next == merger->symbols.count)
        return TABLE_ABSENT;
    int32_t pair[] = {symbols[place].id, symbols[symbols[place].next].id};
    return table_get(&merger->bpe->ranks, pair, sizeof pair);
}

static void offer(Merger *merger, int place)
{
    Candidate candidate = {rank_at(merger, place), place};
    if (candidate.rank == TABLE_ABSENT)
        return;
    int at = merger->heap.count;
    VEC_PUSH(merger->encoding->scratch, merger->heap, candidate);
    Candidate *heap = merger->heap.items;
    for (; at && is_earlier(candidate, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = candidate;
}

static Candidate take_earliest(Merger *merger)
{
    Candidate *heap = merger->heap.items;
    int count = --merger->heap.count;
    Candidate earliest = heap[0];
    int at = 0;
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
    return earliest;
}

static void merge_all(Merger *merger)
{
    Symbol *symbols = merger->symbols.items;
    for (int place = 0; place < merger->symbols.count; place++)
        offer(merger, place);
    while (merger->heap.count) {
        Candidate merge = take_earliest(merger);
        if (rank_at(merger, merge.place) != merge.rank)
            continue;
        Symbol *left = &symbols[merge.place];
        Symbol *right = &symbols[left->next];
        left->id = merger->bpe->merged[merge.rank];
        left->next = right->next;
        right->id = NO_TOKEN;
        if (left->next < merger->symbols.count)
            symbols[left->next].previous = merge.place;
        offer(merger, left->previous);
        offer(merger, merge.place);
    }
}

/* A byte that the vocabulary lacks is dropped. */
static void encode_word(Merger *merger, Span word)
{
    Encoding *encoding = merger->encoding;
    int32_t whole = merger->bpe->takes_whole_words
                        ? table_get(&encoding->tokenizer->ids, word.text, word.size)
                        : TABLE_ABSENT;
    if (whole != TABLE_ABSENT) {
        VEC_PUSH(encoding->arena, *encoding->ids, whole);
        return;
    }
    merger->symbols.count = 0;
    for (size_t i = 0; i < word.size; i++) {
        int place = merger->symbols.count;
        int32_t id = merger->bpe->of_byte[(uint8_t)word.text[i]];
        if (id != NO_TOKEN)
            VEC_PUSH(encoding->scratch, merger->symbols, (Symbol){id, place - 1, place + 1});
    }
    merge_all(merger);
    VEC_EACH (symbol, merger->symbols)
        if (symbol->id != NO_TOKEN)
            VEC_PUSH(encoding->arena, *encoding->ids, symbol->id);
}

static Span with_space_before(Arena *arena, Span text)
{
    Text spaced = {.arena = arena};
    text_puts(&spaced, " ");
    text_append(&spaced, text.text, text.size);
    return (Span){spaced.bytes, spaced.length};
}

void bpe_encode(Encoding *encoding, Span text)
{
    const Bpe *bpe = encoding->tokenizer->bpe;
    Merger merger = {.encoding = encoding, .bpe = bpe};
    while (text.size) {
        Span stretch = {text.text, bpe_stretch_size(bpe->digits, text)};
        text = span_after(text, stretch.size);
        if (bpe->adds_space && stretch.text[0] != ' ')
            stretch = with_space_before(encoding->scratch, stretch);
        while (stretch.size) {
            Span word = {stretch.text, bpe_word_size(bpe->words, stretch)};
            encode_word(&merger, word);
            stretch = span_after(stretch, word.size);
        }
    }
}
