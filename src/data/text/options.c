#include "data/text/options.h"

#include <string.h>

_Static_assert(TOKENS_CHARACTERS == 1 && TOKENS_BYTES == 2 && TOKENS_IDS == 3,
               "the choices of tokens follow Tokens");

static const Option text_options[] = {
    OPTION_SOURCE(TextOptions, tree),
    OPTION(TextOptions, window, INT, "The tokens in a sample, and so the most that the model sees.",
           .required = true, .range = "[2, 1048576]"),
    OPTION(TextOptions, tokens, CHOICE,
           "What a token is. auto is `ids` for .bin and .npy files, which hold numbers from a "
           "tokenizer, and otherwise `characters`.",
           .fallback = "auto", .choices = CHOICES("auto", "characters", "bytes", "ids")),
    OPTION(TextOptions, vocabulary, INT,
           "How many different ids there are. The default is one more than the largest. For "
           "characters it only stands in for a text that is absent, in `check` and `bench`.",
           .range = "[2, 16777216]"),
    OPTION(
        TextOptions, stride, INT,
        "The tokens from one training window to the next. Windows of val and test do not overlap.",
        .fallback = "1", .range = "[1, inf)"),
};

const Schema text_options_schema = SCHEMA(
    "text", TextOptions, text_options,
    .help = "Reads the files as one text. x is a window of its tokens, and y the tokens that "
            "follow them.",
    .shorthand = "window");

bool text_options_check(const Tree *data, Error *error)
{
    static const char *const keys[] = {"text",    "tokenizer", "path",         "fallback",
                                       "train",   "val",       "test",         "limit",
                                       "holdout", "encoding",  "device_memory"};
    for (int i = 0; i < data->count; i++) {
        const Tree *entry = data->items[i];
        bool applies = false;
        for (int k = 0; k < COUNT_OF(keys); k++)
            applies |= strcmp(entry->key, keys[k]) == 0;
        if (!applies)
            return error_at(error, entry->key_position,
                            "'%s' does nothing for a text; remove it, or 'text'", entry->key);
        if (entry->kind == TREE_MAP && strcmp(entry->key, "text") != 0 &&
            strcmp(entry->key, "tokenizer") != 0)
            return error_at(error, entry->position,
                            "'%s' must be a file or a folder, since a text gives both x and y",
                            entry->key);
    }
    return true;
}
