#include "hub/architecture.h"

#include "base/text.h"

#include <string.h>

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
    OPTION(Head, transformers_class, STRING, "Its name under `architectures` in config.json."),
    OPTION(Head, layers, TREE, "Its layers. The last is `head`, with `labels` units.",
           .required = true),
};

static const Schema classifier_schema = SCHEMA("classifier", Head, classifier_options, .help = "");

static const Option activation_options[] = {
    OPTION(ActivationSetting, setting, STRING, "The setting that names it.", .required = true),
    OPTION_NAMED("default", ActivationSetting, usual, STRING, "Its name where that is absent.",
                 .required = true),
};

static const Schema activation_schema =
    SCHEMA("activation", ActivationSetting, activation_options, .help = "");

static const Option hub_options[] = {
    OPTION(Architecture, reads, CHOICE, "What its input is.", .required = true,
           .choices = CHOICES("photos", "text")),
    OPTION(Architecture, members, STRUCTS, "The models that it describes.", .required = true,
           .schema = &member_schema),
    OPTION_NAMED("vars", Architecture, var_settings, TREE, "The setting that gives each var."),
    OPTION(Architecture, activation, POINTER, "What ACTIVATION stands for in the layers.",
           .schema = &activation_schema),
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

bool architecture_read(Arena *arena, ArchitectureFile file, Architecture *architecture,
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
