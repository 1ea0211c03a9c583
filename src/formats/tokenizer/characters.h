/* Reading a text one character at a time. */
#pragma once

#include <stdbool.h>
#include <utf8proc.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

/* UTF-8 that need not end in a NUL. */
typedef struct {
    const char *text;
    size_t size;
} Span;

/* Reads the first character, and gives its size. A byte that is not UTF-8 reads as U+FFFD. */
size_t span_character(Span span, int32_t *character);

static inline Span span_after(Span span, size_t size)
{
    return (Span){span.text + size, span.size - size};
}

/* Unicode's White_Space. */
bool character_is_space(int32_t character);
/* Exact only in telling marks, punctuation and invisible characters from the rest. */
utf8proc_category_t character_category_for_bert(int32_t character);
/* Exact only in telling letters and numbers from the rest. */
utf8proc_category_t character_category_for_bpe(int32_t character);
