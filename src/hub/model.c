#include "hub/model.h"

#include "config/build.h"
#include "hub/settings.h"

#include <stdlib.h>
#include <string.h>

#define ACTIVATION_MARK "ACTIVATION"

enum { MOST_SHOWN_BYTES = 200 };

bool hub_refuse(const HubModel *model, const char *file, const char *key, const Json *value,
                Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "%s has %s: %.*s, which would change the result and which nntrain lacks",
                     path_join(model->arena, model->folder, file), key, MOST_SHOWN_BYTES,
                     settings_text(model->arena, value));
}

static bool is_empty(const Json *value)
{
    return !value || value->kind == JSON_FALSE ||
           ((value->kind == JSON_OBJECT || value->kind == JSON_ARRAY) && !value->count);
}

/* Whether a setting, or any item of it, is the wanted value or any of a list of them. */
static bool is_wanted(Arena *arena, const Json *value, const Tree *wanted)
{
    for (int i = 0; i < wanted->count; i++)
        if (is_wanted(arena, value, wanted->items[i]))
            return true;
    for (int i = 0; value && value->kind == JSON_ARRAY && i < value->count; i++)
        if (is_wanted(arena, &value->items[i], wanted))
            return true;
    if (wanted->text && strcmp(wanted->text, "absent") == 0)
        return is_empty(value);
    return value && wanted->text &&
           strcmp(json_string(value, settings_text(arena, value)), wanted->text) == 0;
}

static bool holds(const HubModel *model, const Tree *when)
{
    for (int i = 0; when && i < when->count; i++) {
        const Tree *wanted = when->items[i];
        if (!wanted->key ||
            !is_wanted(model->arena, settings_get(model->arena, model->config, wanted->key),
                       wanted))
            return false;
    }
    return true;
}

static bool check_needs(const HubModel *model, Error *error)
{
    /* These would change a model of any architecture. */
    static const char *const unwanted[] = {"quantization_config", "auto_map", "pruned_heads",
                                           "add_cross_attention"};
    for (int i = 0; i < COUNT_OF(unwanted); i++) {
        const Json *value = settings_get(model->arena, model->config, unwanted[i]);
        if (!is_empty(value))
            return hub_refuse(model, HUB_CONFIG, unwanted[i], value, error);
    }
    const Tree *needs = model->architecture.needs;
    for (int i = 0; needs && needs->kind == TREE_MAP && i < needs->count; i++) {
        const Tree *wanted = needs->items[i];
        const Json *value = settings_get(model->arena, model->config, wanted->key);
        if (value && !is_wanted(model->arena, value, wanted))
            return hub_refuse(model, HUB_CONFIG, wanted->key, value, error);
    }
    return true;
}

static bool names_setting(const Tree *settings, const char *key)
{
    for (int i = 0; settings && i < settings->count; i++)
        if (names_setting(settings->items[i], key))
            return true;
    return settings && settings->text && strcmp(settings->text, key) == 0;
}

/* timm hands `model_args` to the model's constructor, so any one of them may change the result. */
static bool check_timm_arguments(const HubModel *model, Error *error)
{
    /* The tensors' shapes must agree with the first three, and the others act only in training. */
    static const char *const harmless[] = {"num_classes", "in_chans", "img_size", "drop_rate",
                                           "drop_path_rate"};
    const Json *arguments = json_get(model->config, "model_args");
    for (int i = 0; i < json_count(arguments) && arguments->kind == JSON_OBJECT; i++) {
        const Json *argument = &arguments->items[i];
        const char *key = arena_format(model->arena, "model_args.%s", argument->key);
        bool is_known = tree_get(model->architecture.needs, key) ||
                        names_setting(model->architecture.var_settings, key);
        for (int k = 0; k < COUNT_OF(harmless); k++)
            is_known |= strcmp(argument->key, harmless[k]) == 0;
        if (!is_known)
            return hub_refuse(model, HUB_CONFIG, key, argument, error);
    }
    return true;
}

static bool take_activation(HubModel *model, Error *error)
{
    static const char gelu_tanh[] = "{type: gelu, approximate: tanh}";
    /* transformers' name, and our layer. */
    static const char *const layers[][2] = {
        {"gelu", "gelu"},
        {"gelu_python", "gelu"},
        {"gelu_new", gelu_tanh},
        {"gelu_fast", gelu_tanh},
        {"gelu_pytorch_tanh", gelu_tanh},
        {"relu", "relu"},
        {"silu", "silu"},
        {"swish", "silu"},
        {"mish", "mish"},
        {"tanh", "tanh"},
    };
    const ActivationSetting *activation = model->architecture.activation;
    if (!activation)
        return true;
    const Json *value = settings_get(model->arena, model->config, activation->setting);
    const char *name = value ? json_string(value, "") : activation->usual;
    for (int i = 0; i < COUNT_OF(layers); i++)
        if (strcmp(name, layers[i][0]) == 0)
            model->activation = layers[i][1];
    return model->activation || hub_refuse(model, HUB_CONFIG, activation->setting, value, error);
}

void hub_model_put_layers(const HubModel *model, const char *layers, Text *text)
{
    for (const char *mark; model->activation && (mark = strstr(layers, ACTIVATION_MARK));
         layers = mark + strlen(ACTIVATION_MARK))
        text_printf(text, "%.*s%s", (int)(mark - layers), layers, model->activation);
    text_puts(text, layers);
}

/* `keys` is the setting that gives the var, or a list of which the first that is there does. */
static bool take_var(HubModel *model, const Tree *keys, Error *error)
{
    for (int i = 0; i < (keys->text ? 1 : keys->count); i++) {
        const char *key = keys->text ? keys->text : keys->items[i]->text;
        const Json *value = key ? settings_get(model->arena, model->config, key) : NULL;
        if (!value)
            continue;
        if (value->kind != JSON_NUMBER)
            return hub_refuse(model, HUB_CONFIG, key, value, error);
        Tree *var = tree_new_like(model->arena, TREE_SCALAR, keys);
        var->text = arena_string(model->arena, number_text(value->number).text);
        model->vars = tree_with_entry(model->arena, model->vars, var);
        break;
    }
    return true;
}

static bool take_vars(HubModel *model, const Member *member, Error *error)
{
    const Tree *settings = model->architecture.var_settings;
    model->vars = tree_get(model->architecture.root, "vars");
    for (int i = 0; member->vars && member->vars->kind == TREE_MAP && i < member->vars->count; i++)
        model->vars = tree_with_entry(model->arena, model->vars, member->vars->items[i]);
    for (int i = 0; settings && settings->kind == TREE_MAP && i < settings->count; i++)
        if (!take_var(model, settings->items[i], error))
            return false;
    return true;
}

int64_t hub_model_size(const HubModel *model, const char *var, int64_t otherwise)
{
    const Tree *value = tree_get(model->vars, var);
    int64_t size = value && value->text ? strtoll(value->text, NULL, 10) : 0;
    return size > 0 ? size : otherwise;
}

/* transformers names a model's class, and timm counts its classes. */
static const Head *find_head(const HubModel *model)
{
    const Architecture *architecture = &model->architecture;
    const char *class = architecture->classifier.transformers_class;
    if (class ? is_wanted(model->arena, json_get(model->config, "architectures"),
                          &(Tree){.text = class})
              : json_integer(json_get(model->config, "num_classes"), 1) > 0)
        return &architecture->classifier;
    for (int i = 0; i < architecture->heads.count; i++)
        if (holds(model, architecture->heads.items[i].when))
            return &architecture->heads.items[i];
    return NULL;
}

/* A member goes by the first value that its `when` has. */
static void put_name(Text *names, const Tree *when)
{
    while (when->count)
        when = when->items[0];
    if (when->text)
        text_printf(names, "%s%s", names->length ? ", " : "", when->text);
}

static bool refuse_unknown(const HubModel *model, const Text *known, Error *error)
{
    const Json *name = json_get(model->config, "model_type");
    name = name ? name : json_get(model->config, "architecture");
    return error_set(error, STATUS_INPUT,
                     "%s has the architecture %.*s, which is not one of %s; --architecture takes a "
                     "file that describes another",
                     model->folder, MOST_SHOWN_BYTES,
                     name ? settings_text(model->arena, name) : "(none is named)",
                     text_string(known));
}

bool hub_model_describe(HubModel *model, ArchitectureFiles architectures, Error *error)
{
    Arena *arena = model->arena;
    Text known = {.arena = arena};
    VEC_EACH (file, architectures) {
        if (!architecture_read(arena, *file, &model->architecture, error))
            return false;
        for (int i = 0; i < model->architecture.members.count; i++) {
            const Member *member = &model->architecture.members.items[i];
            if (holds(model, member->when)) {
                model->head = find_head(model);
                return check_needs(model, error) && check_timm_arguments(model, error) &&
                       take_activation(model, error) && take_vars(model, member, error);
            }
            put_name(&known, member->when);
        }
    }
    return refuse_unknown(model, &known, error);
}

bool hub_model_open(Arena *arena, const char *path, ArchitectureFiles architectures,
                    HubModel *model, Error *error)
{
    *model = (HubModel){.arena = arena};
    if (!hub_locate(arena, path, &model->folder, error) ||
        !hub_read_json(arena, model->folder, HUB_CONFIG, &model->config, error))
        return false;
    if (!model->config)
        return error_set(error, STATUS_INPUT,
                         "%s has no " HUB_CONFIG ", so it is not the folder of one published model",
                         model->folder);
    return hub_model_describe(model, architectures, error);
}
