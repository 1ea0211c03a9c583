#include "config/slips.h"

#include "base/numbers.h"
#include "base/suggest.h"

#include <ctype.h>
#include <string.h>

#define NO_BREAK_SPACE "\xC2\xA0"
#define SLIP_NO_BREAK "it holds a no-break space, as text copied from a web page may: retype it"

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* The byte after the word that `text` starts with; '\0' if it starts with none. */
static const char *after_word(const char *text)
{
    if (!isalpha((unsigned char)*text))
        return "";
    while (is_word_byte(*text))
        text++;
    return text;
}

static bool has_tight_colon(const char *text)
{
    const char *end = after_word(text);
    return end[0] == ':' && end[1] && !isspace((unsigned char)end[1]);
}

static bool has_equals(const char *text)
{
    const char *end = after_word(text);
    return end[strspn(end, " ")] == '=';
}

static bool has_subscript(const char *line)
{
    for (const char *at = line; *at; at++)
        if (at[1] == '[' && (is_word_byte(*at) || *at == ')' || *at == '('))
            return true;
    return false;
}

const char *slip_in_line(const char *line, bool in_brackets)
{
    size_t indent = strspn(line, " \t-");
    if (memchr(line, '\t', indent))
        return "YAML does not allow a tab here: indent with spaces";
    if (strncmp(line, "```", 3) == 0)
        return "this is a Markdown fence, not YAML: remove the lines that start with ```";
    if (strstr(line, NO_BREAK_SPACE))
        return SLIP_NO_BREAK;
    if (has_tight_colon(line + indent))
        return SLIP_COLON;
    if (has_equals(line + indent))
        return "YAML writes 'key: value', not 'key = value'";
    if (in_brackets && has_subscript(line))
        return SLIP_QUOTES;
    if (strstr(line, ": *") || strstr(line, "[*") || strstr(line, ", *") || strstr(line, "- *") ||
        strstr(line, "[!"))
        return SLIP_PATTERN;
    return NULL;
}

bool slip_is_decimal_comma(const char *text)
{
    const char *comma = strchr(text, ',');
    return comma && comma > text && isdigit((unsigned char)comma[-1]) &&
           isdigit((unsigned char)comma[1]) && !text[strspn(text, "0123456789,.+-eE")];
}

const char *slip_in_scalar(const char *text)
{
    if (strstr(text, NO_BREAK_SPACE))
        return "; " SLIP_NO_BREAK;
    if (strstr(text, "\u201C") || strstr(text, "\u2018"))
        return "; it holds typographic quotes: use \" or '";
    if (strstr(text, "\u2013") || strstr(text, "\u2212"))
        return "; it holds a typographic dash: use -";
    if (has_tight_colon(text))
        return "; " SLIP_COLON;
    if (has_equals(text))
        return "; YAML writes 'key: value', not 'key = value'";
    if (strstr(text, "..") && isdigit((unsigned char)strstr(text, "..")[2]))
        return "; 'nntrain sweep --trials N' draws from a range, written 'log(A..B)' or "
               "'uniform(A..B)'";
    if (!slip_is_decimal_comma(text))
        return "";
    if (strcspn(text, ".eE") < strcspn(text, ","))
        return "; a list goes in brackets, and 'nntrain sweep' tries several values in turn";
    return "; " SLIP_COMMA;
}

const char *slip_from_pytorch(const char *word)
{
    static const char inferred[] = "; leave it out, since a layer works out the size of its input";
    static const char in_memory[] = "; leave it out, since the data is read once, before step 1";
    static const struct {
        const char *word, *advice;
    } habits[] = {
        {"in_features", inferred},
        {"in_channels", inferred},
        {"num_features", inferred},
        {"num_channels", inferred},
        {"num_embeddings", inferred},
        {"normalized_shape", inferred},
        {"input_size", inferred},
        {"d_model", inferred},
        {"embed_dim", inferred},
        {"batch_first", "; leave it out, since a sample is always [steps, channels]"},
        {"inplace", "; leave it out, since memory is reused wherever it can be"},
        {"num_workers", in_memory},
        {"pin_memory", in_memory},
        {"ReduceLROnPlateau", "; that is a callback here: callbacks.reduce_lr"},
    };
    for (int i = 0; i < COUNT_OF(habits); i++)
        if (words_alike(word, habits[i].word))
            return habits[i].advice;
    return "";
}
