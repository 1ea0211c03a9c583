#include "hub/texts.h"

#include "base/numbers.h"
#include "hub/settings.h"
#include "hub/tokenizer.h"

#include <string.h>

#define SENTENCE_SETTINGS "sentence_bert_config.json"

enum { USUAL_CONTEXT = 512 };

static bool read_pooling(const HubModel *model, SentenceEmbedding *embedding, Error *error)
{
    static const char file[] = "1_Pooling/config.json";
    static const char *const modes[][2] = {
        [POOL_MEAN] = {"mean", "pooling_mode_mean_tokens"},
        [POOL_FIRST] = {"cls", "pooling_mode_cls_token"},
        [POOL_LAST] = {"lasttoken", "pooling_mode_lasttoken"},
        [POOL_MAX] = {"max", "pooling_mode_max_tokens"},
    };
    const Json *settings = NULL;
    if (!hub_read_json(model->arena, model->folder, file, &settings, error))
        return false;
    for (int i = 0; i < json_count(settings) && settings->kind == JSON_OBJECT; i++) {
        const Json *setting = &settings->items[i];
        if (strncmp(setting->key, "pooling_mode", strlen("pooling_mode")) != 0 ||
            setting->kind == JSON_FALSE)
            continue;
        Pooling found = POOL_NONE;
        for (Pooling mode = POOL_MEAN; mode <= POOL_MAX; mode++)
            if (!strcmp(json_string(setting, ""), modes[mode][0]) ||
                !strcmp(setting->key, modes[mode][1]))
                found = mode;
        if (!found || embedding->pooling)
            return hub_refuse(model, file, setting->key, setting, error);
        embedding->pooling = found;
    }
    return embedding->pooling ||
           error_set(error, STATUS_INPUT, "%s/%s is missing, or names no pooling", model->folder,
                     file);
}

/* sentence-transformers lists what it does with the states of the tokens. */
static bool read_modules(const HubModel *model, SentenceEmbedding *embedding, Error *error)
{
    static const char *const kinds[] = {".Transformer", ".Pooling", ".Normalize"};
    const Json *modules = NULL;
    if (!hub_read_json(model->arena, model->folder, "modules.json", &modules, error))
        return false;
    for (int i = 0; i < json_count(modules); i++) {
        const Json *type = json_get(json_at(modules, i), "type");
        if (i >= COUNT_OF(kinds) || !path_ends_with(json_string(type, ""), kinds[i]))
            return hub_refuse(model, "modules.json", "the module", type, error);
    }
    embedding->unit_length = json_count(modules) == COUNT_OF(kinds);
    return json_count(modules) < 2 || read_pooling(model, embedding, error);
}

/* These change a text before it is tokenized. */
static bool check_texts_unchanged(const HubModel *model, Error *error)
{
    static const char *const settings[][2] = {
        {SENTENCE_SETTINGS, "do_lower_case"},
        {"config_sentence_transformers.json", "default_prompt_name"},
    };
    for (int i = 0; i < COUNT_OF(settings); i++) {
        const Json *file = NULL;
        if (!hub_read_json(model->arena, model->folder, settings[i][0], &file, error))
            return false;
        const Json *value = settings_get(model->arena, file, settings[i][1]);
        if (value && value->kind != JSON_FALSE)
            return hub_refuse(model, settings[i][0], settings[i][1], value, error);
    }
    return true;
}

bool hub_sentence_embedding(const HubModel *model, SentenceEmbedding *embedding, Error *error)
{
    *embedding = (SentenceEmbedding){0};
    return check_texts_unchanged(model, error) && read_modules(model, embedding, error);
}

/* NULL unless the value is an id, or a list of ids. Some models have -1 for none. */
static const Json *as_ids(const Json *value)
{
    bool is_list = json_count(value) && value->kind == JSON_ARRAY;
    for (int i = 0; i < (is_list ? value->count : 1); i++)
        if (json_integer(is_list ? json_at(value, i) : value, -1) < 0)
            return NULL;
    return value;
}

bool hub_text_input(const HubModel *model, TextInput *input, Error *error)
{
    const Json *sentence = NULL;
    const Json *tokenizer = NULL;
    const Json *generation = NULL;
    if (!hub_read_json(model->arena, model->folder, SENTENCE_SETTINGS, &sentence, error) ||
        !hub_read_json(model->arena, model->folder, HUB_TOKENIZER_SETTINGS, &tokenizer, error) ||
        !hub_read_json(model->arena, model->folder, "generation_config.json", &generation, error))
        return false;
    int64_t context = hub_model_size(model, "context", USUAL_CONTEXT);
    /* Later versions of sentence-transformers leave the length to the tokenizer. */
    const Json *length = settings_get(model->arena, sentence, "max_seq_length");
    if (sentence && !length)
        length = json_get(tokenizer, "model_max_length");
    const Json *ends = as_ids(json_get(generation, "eos_token_id"));
    *input = (TextInput){clamp64(json_integer(length, context), 1, context),
                         ends ? ends : as_ids(json_get(model->config, "eos_token_id"))};
    return true;
}
