#include "hub/tokenizer.h"

#include "base/numbers.h"
#include "hub/folder.h"
#include "hub/settings.h"
#include "hub/token_lists.h"

#include <string.h>

/* Sets an option of a stage, if the stage is of that type and the settings give a value. */
static const Json *with_option(Arena *arena, const Json *tokenizer, const char *stage_name,
                               const char *type, const char *option, const Json *value)
{
    const Json *stage = json_get(tokenizer, stage_name);
    if (!value || strcmp(json_string(json_get(stage, "type"), ""), type) != 0)
        return tokenizer;
    return settings_with(arena, tokenizer, stage_name, settings_with(arena, stage, option, value));
}

/* A class that is not any one model's has no settings of its own. */
static const Json *with_settings(Arena *arena, const Json *tokenizer, const Json *settings)
{
    static const struct {
        const char *setting, *stage, *type, *option;
    } overrides[] = {
        {"do_lower_case", "normalizer", "BertNormalizer", "lowercase"},
        {"strip_accents", "normalizer", "BertNormalizer", "strip_accents"},
        {"tokenize_chinese_chars", "normalizer", "BertNormalizer", "handle_chinese_chars"},
        {"add_prefix_space", "pre_tokenizer", "ByteLevel", "add_prefix_space"},
    };
    const char *class = json_string(json_get(settings, "tokenizer_class"), "");
    if (!strcmp(class, "PreTrainedTokenizerFast") || !strcmp(class, "TokenizersBackend"))
        return tokenizer;
    for (int i = 0; i < COUNT_OF(overrides); i++)
        tokenizer = with_option(arena, tokenizer, overrides[i].stage, overrides[i].type,
                                overrides[i].option, json_get(settings, overrides[i].setting));
    return tokenizer;
}

/* People add a token for padding and leave the model as it was, with no vector for it. */
static const Json *without_tokens_from(Arena *arena, const Json *tokenizer, int64_t size)
{
    const Json *added = json_get(tokenizer, "added_tokens");
    VEC(Json) kept = {0};
    for (int i = 0; i < json_count(added); i++)
        if (json_integer(json_get(json_at(added, i), "id"), -1) < size)
            VEC_PUSH(arena, kept, added->items[i]);
    return settings_with(arena, tokenizer, "added_tokens", SETTING_LIST(kept.items, kept.count));
}

bool hub_read_tokenizer(Arena *arena, const char *path, const Tokenizer **tokenizer, Error *error)
{
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind != FILE_FOLDER)
        return tokenizer_read(arena, path, tokenizer, error);
    const char *folder = NULL;
    const Json *config = NULL;
    const Json *settings = NULL;
    const Json *json = NULL;
    if (!hub_locate(arena, path, &folder, error) ||
        !hub_read_json(arena, folder, HUB_CONFIG, &config, error) ||
        !hub_read_json(arena, folder, HUB_TOKENIZER_SETTINGS, &settings, error) ||
        !hub_read_json(arena, folder, HUB_TOKENIZER, &json, error))
        return false;
    const char *source = json ? path_join(arena, folder, HUB_TOKENIZER) : folder;
    if (!json && !token_lists_read(arena, folder, settings, &json, error))
        return false;
    json = without_tokens_from(arena, with_settings(arena, json, settings),
                               json_integer(json_get(config, "vocab_size"), INT64_MAX));
    return tokenizer_from_json(arena, json, tokenizer, error) || error_prefix(error, "%s", source);
}
