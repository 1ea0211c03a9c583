/* What kind a character is, to the `tokenizers` package. Its tables are of Unicode 8 for BERT and
 * of Unicode 16 for BPE, so each has a list of the ranges in which it differs from utf8proc. */
#include "formats/tokenizer/characters.h"

#include "base/numbers.h"

typedef struct {
    int32_t first, last;
    utf8proc_category_t category;
} Range;

#define RANGE(first, last, category) {first, last, UTF8PROC_CATEGORY_##category},
static const Range bert_ranges[] = {
#include "formats/tokenizer/bert_categories.def"
};
static const Range bpe_ranges[] = {
#include "formats/tokenizer/bpe_categories.def"
};

static utf8proc_category_t category_of(int32_t character, const Range *ranges, int count)
{
    for (int i = 0; i < count && character >= ranges[i].first; i++)
        if (character <= ranges[i].last)
            return ranges[i].category;
    return utf8proc_category(character);
}

utf8proc_category_t character_category_for_bert(int32_t character)
{
    return category_of(character, bert_ranges, COUNT_OF(bert_ranges));
}

utf8proc_category_t character_category_for_bpe(int32_t character)
{
    return category_of(character, bpe_ranges, COUNT_OF(bpe_ranges));
}

bool character_is_space(int32_t character)
{
    enum { NEXT_LINE = 0x85 };
    utf8proc_category_t category = utf8proc_category(character);
    return (character >= '\t' && character <= '\r') || character == NEXT_LINE ||
           (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

size_t span_character(Span span, int32_t *character)
{
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)span.text, (utf8proc_ssize_t)span.size, character);
    if (size > 0)
        return (size_t)size;
    *character = REPLACEMENT_CHARACTER;
    return 1;
}
