#include "hub/architecture.h"

#include "config/build.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN_BYTES = 200 };

static const Option member_options[] = {
    OPTION(Member, when, TREE, "The settings by which it is known.", .required = true),
    OPTION(Member, vars, TREE, "The vars in which it differs."),
};

static const Schema member_schema = SCHEMA("member", Member, member_options, .help = "");

static const Option head_options[] = {
    OPTION(Head, when, TREE, "The settings by which it is known."),
    OPTION(Head, gives, CHOICE, "What its result is.", .required = true,
           .choices = CHOICES("features", "scores", "next_token")),
    OPTION(Head, layers, TREE, "Its layers."),
    OPTION(Head, outputs, TREE, "The config's `outputs`."),
};

static const Schema head_schema = SCHEMA("head", Head, head_options, .help = "");

static const Option classifier_options[] = {
    OPTION(Head, class, STRING, "Its name under `architectures` in config.json."),
    OPTION(Head, layers, TREE, "Its layers. The last is `head`, with `labels` units.",
           .required = true),
};

static const Schema classifier_schema = SCHEMA("classifier", Head, classifier_options, .help = "");

static const Option hub_options[] = {
    OPTION(Architecture, reads, CHOICE, "What its input is.", .required = true,
           .choices = CHOICES("photos", "text")),
    OPTION(Architecture, members, STRUCTS, "The models that it describes.", .required = true,
           .schema = &member_schema),
    OPTION_NAMED("vars", Architecture, var_settings, TREE, "The setting that gives each var."),
    OPTION(Architecture, needs, TREE,
           "The values that other settings must have, if they are given."),
    OPTION(Architecture, classifier, STRUCT, "The head that gives a class.", .required = true,
           .schema = &classifier_schema),
    OPTION(Architecture, heads, STRUCTS, "The other heads.", .schema = &head_schema),
    OPTION(Architecture, lr, STRING, "The learning rate for fine-tuning.", .fallback = "1e-4"),
    OPTION(Architecture, head_lr, STRING, "That of a new head.", .fallback = "1e-3"),
    OPTION(Architecture, lora, STRING, "The layers to adapt where memory is short."),
};

static const Schema hub_schema = SCHEMA("hub", Architecture, hub_options, .help = "");

/* A draft copies these two sections line by line, to keep their anchors and comments. */
static bool check_sections(const Tree *root, Error *error)
{
    static const char *const keys[] = {"model", "weights"};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const Tree *section = tree_get(root, keys[i]);
        if (!section || !section->count || section->position.line == section->key_position.line)
            return error_at(error, tree_position(root, keys[i]),
                            "an architecture needs '%s:' on a line of its own, and its items below",
                            keys[i]);
    }
    return true;
}

static bool read_architecture(Arena *arena, ArchitectureFile file, Architecture *architecture,
                              Error *error)
{
    Config *config = ARENA_NEW(arena, Config);
    if (!config_parse(config, arena, file.path, file.text, (Overrides){0}, error) ||
        !check_sections(config->root, error))
        return false;
    const Tree *hub = tree_get(config->root, "hub");
    if (!hub || !tree_get(config->root, "vars"))
        return error_at(error, config->root->position, "an architecture needs 'hub' and 'vars'");
    if (!options_read(config, &hub_schema, hub, architecture, error))
        return false;
    architecture->path = file.path;
    architecture->text = file.text;
    architecture->root = config->root;
    architecture->classifier.gives = HEAD_CLASSES;
    return true;
}

const char *architecture_section(Arena *arena, const Architecture *architecture, const char *key)
{
    int first = tree_get(architecture->root, key)->key_position.line + 1;
    Text text = {.arena = arena};
    const char *line = architecture->text;
    for (int number = 1; *line; number++) {
        int length = (int)strcspn(line, "\r\n");
        if (number >= first && length && !strchr(" -#", *line))
            break;
        if (number >= first && length)
            text_printf(&text, "%.*s\n", length, line);
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return text_string(&text);
}

const Json *hub_setting(Arena *arena, const Json *json, const char *path)
{
    while (json && *path) {
        size_t length = strcspn(path, ".");
        json = json_get(json, arena_substring(arena, path, length));
        path += length + (path[length] == '.');
    }
    return json && json->kind != JSON_NULL ? json : NULL;
}

static const char *json_text(Arena *arena, const Json *value)
{
    Text text = {.arena = arena};
    json_put_value(&(JsonWriter){.text = &text}, NULL, value);
    return text_string(&text);
}

bool hub_refuse(const HubModel *model, const char *file, const char *key, const Json *value,
                Error *error)
{
    return error_set(error, STATUS_INPUT,
                     "%s has %s: %.*s, which would change the result and which nntrain lacks",
                     path_join(model->arena, model->folder, file), key, MOST_SHOWN_BYTES,
                     json_text(model->arena, value));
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
    return value && wanted->text &&
           strcmp(json_string(value, json_text(arena, value)), wanted->text) == 0;
}

static bool holds(const HubModel *model, const Tree *when)
{
    for (int i = 0; when && i < when->count; i++) {
        const Tree *wanted = when->items[i];
        if (!wanted->key ||
            !is_wanted(model->arena, hub_setting(model->arena, model->config, wanted->key), wanted))
            return false;
    }
    return true;
}

static bool is_empty(const Json *value)
{
    return !value || value->kind == JSON_FALSE ||
           ((value->kind == JSON_OBJECT || value->kind == JSON_ARRAY) && !value->count);
}

static bool check_needs(const HubModel *model, Error *error)
{
    /* These would change a model of any architecture. */
    static const char *const unwanted[] = {"quantization_config", "auto_map", "pruned_heads",
                                           "add_cross_attention"};
    for (int i = 0; i < COUNT_OF(unwanted); i++) {
        const Json *value = hub_setting(model->arena, model->config, unwanted[i]);
        if (!is_empty(value))
            return hub_refuse(model, HUB_CONFIG, unwanted[i], value, error);
    }
    const Tree *needs = model->architecture.needs;
    for (int i = 0; needs && needs->kind == TREE_MAP && i < needs->count; i++) {
        const Tree *wanted = needs->items[i];
        const Json *value = hub_setting(model->arena, model->config, wanted->key);
        bool is_unwanted = wanted->text && strcmp(wanted->text, "absent") == 0;
        if (is_unwanted ? !is_empty(value) : value && !is_wanted(model->arena, value, wanted))
            return hub_refuse(model, HUB_CONFIG, wanted->key, value, error);
    }
    return true;
}

/* `keys` is the setting that gives the var, or a list of which the first that is there does. */
static bool take_var(HubModel *model, const Tree *keys, Error *error)
{
    for (int i = 0; i < (keys->text ? 1 : keys->count); i++) {
        const char *key = keys->text ? keys->text : keys->items[i]->text;
        const Json *value = key ? hub_setting(model->arena, model->config, key) : NULL;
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
    const char *class = architecture->classifier.class;
    if (class ? is_wanted(model->arena, json_get(model->config, "architectures"),
                          &(Tree){.text = class})
              : json_integer(json_get(model->config, "num_classes"), 1) > 0)
        return &architecture->classifier;
    for (int i = 0; i < architecture->heads.count; i++)
        if (holds(model, architecture->heads.items[i].when))
            return &architecture->heads.items[i];
    return NULL;
}

static bool refuse_unknown(const HubModel *model, const Text *known, Error *error)
{
    const Json *name = json_get(model->config, "model_type");
    name = name ? name : json_get(model->config, "architecture");
    return error_set(error, STATUS_INPUT,
                     "%s has the architecture %.*s, which is not one of %s; --architecture takes a "
                     "file that describes another",
                     model->folder, MOST_SHOWN_BYTES,
                     name ? json_text(model->arena, name) : "(none is named)", text_string(known));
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
    Text known = {.arena = arena};
    VEC_EACH (file, architectures) {
        if (!read_architecture(arena, *file, &model->architecture, error))
            return false;
        for (int i = 0; i < model->architecture.members.count; i++) {
            const Member *member = &model->architecture.members.items[i];
            if (holds(model, member->when)) {
                model->head = find_head(model);
                return check_needs(model, error) && take_vars(model, member, error);
            }
            if (member->when->count && member->when->items[0]->text)
                text_printf(&known, "%s%s", known.length ? ", " : "", member->when->items[0]->text);
        }
    }
    return refuse_unknown(model, &known, error);
}
