/* Splitting a text into the words that BPE spells one by one. A tokenizer.json describes that with
 * a regular expression, of which only a few are in use. Each is written out here as a function. */
#include "base/numbers.h"
#include "formats/tokenizer/parts.h"

#include <string.h>
#include <strings.h>

typedef enum { CLASS_LETTER, CLASS_NUMBER, CLASS_SPACE, CLASS_OTHER, CLASS_END } CharacterClass;

/* Of the character that starts at that byte, which `size` gets the bytes of. */
static CharacterClass class_at(Span text, size_t at, size_t *size)
{
    if (at == text.size)
        return CLASS_END;
    int32_t character;
    *size = span_character(span_after(text, at), &character);
    utf8proc_category_t category = character_category_for_bpe(character);
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO)
        return CLASS_LETTER;
    if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO)
        return CLASS_NUMBER;
    return character_is_space(character) ? CLASS_SPACE : CLASS_OTHER;
}

/* Where a run of at most so many characters of one class ends. */
static size_t run_end(Span text, size_t start, CharacterClass class, size_t most)
{
    for (size_t size = 0; most && class_at(text, start, &size) == class; most--)
        start += size;
    return start;
}

/* A run of white space leaves its last character to the word that follows. */
static size_t spaces_size(Span text)
{
    size_t last = 0;
    size_t end = 0;
    for (size_t size = 0; class_at(text, end, &size) == CLASS_SPACE; end += size)
        last = end;
    return end < text.size && last ? last : end;
}

static size_t contraction_size(Span text, bool in_any_case)
{
    /* The last has the long s, which Unicode folds to an s. */
    static const char *const endings[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'\u017f"};
    for (int i = 0; text.text[0] == '\'' && i < COUNT_OF(endings) - !in_any_case; i++) {
        size_t size = strlen(endings[i]);
        if (text.size >= size &&
            !(in_any_case ? strncasecmp : strncmp)(text.text, endings[i], size))
            return size;
    }
    return 0;
}

/* A word is a contraction's ending, or a run of one class with perhaps a space before it. */
static size_t gpt2_word_size(Span text)
{
    size_t size = contraction_size(text, false);
    if (size)
        return size;
    size_t start = text.size > 1 && text.text[0] == ' ';
    CharacterClass class = class_at(text, start, &size);
    return class == CLASS_SPACE ? spaces_size(text) : run_end(text, start, class, SIZE_MAX);
}

static bool is_line_end(char byte)
{
    return byte == '\r' || byte == '\n';
}

/* Letters may follow any one mark, numbers come a few digits at a time, and line ends stay with
 * the marks or spaces before them. */
static size_t llama3_word_size(Span text, size_t most_digits)
{
    size_t size = contraction_size(text, true);
    if (size)
        return size;
    CharacterClass first = class_at(text, 0, &size);
    CharacterClass second = class_at(text, size, &(size_t){0});
    if (first == CLASS_NUMBER)
        return run_end(text, 0, first, most_digits);
    if (first == CLASS_LETTER || (second == CLASS_LETTER && !is_line_end(text.text[0])))
        return run_end(text, size, CLASS_LETTER, SIZE_MAX);
    if (first == CLASS_OTHER || (second == CLASS_OTHER && text.text[0] == ' ')) {
        size_t end = run_end(text, size, CLASS_OTHER, SIZE_MAX);
        while (end < text.size && is_line_end(text.text[end]))
            end++;
        return end;
    }
    size_t end = run_end(text, 0, CLASS_SPACE, SIZE_MAX);
    while (end && !is_line_end(text.text[end - 1]))
        end--;
    return end ? end : spaces_size(text);
}

size_t bpe_word_size(WordPattern pattern, Span text)
{
    if (pattern == WORDS_UNSPLIT)
        return text.size;
    return pattern == WORDS_GPT2 ? gpt2_word_size(text)
                                 : llama3_word_size(text, pattern == WORDS_LLAMA3 ? 3 : 1);
}

WordPattern bpe_word_pattern(const char *regex)
{
#define LLAMA3_WITH(digits)                                                                        \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits                           \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
    static const char *const regexes[] = {
        [WORDS_GPT2] =
            "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
        [WORDS_LLAMA3] = LLAMA3_WITH("\\p{N}{1,3}"),
        [WORDS_QWEN2] = LLAMA3_WITH("\\p{N}"),
    };
    for (WordPattern pattern = WORDS_GPT2; pattern <= WORDS_QWEN2; pattern++)
        if (strcmp(regex, regexes[pattern]) == 0)
            return pattern;
    return WORDS_UNSPLIT;
}

size_t bpe_stretch_size(DigitSplit digits, Span text)
{
    if (digits == DIGITS_UNSPLIT)
        return text.size;
    size_t end = run_end(text, 0, CLASS_NUMBER, digits == DIGITS_SINGLY ? 1 : SIZE_MAX);
    if (end)
        return end;
    for (size_t size = 0; end < text.size && class_at(text, end, &size) != CLASS_NUMBER;)
        end += size;
    return end;
}
