#include "model/optimizer_spec.h"

#include "config/resolved.h"

static const OptimizerKind *const kinds[] = {
#define OPTIMIZER(name) &name##_optimizer,
#include "model/optimizers/list.def"
#undef OPTIMIZER
};

static const Schema *schema_at(int index)
{
    return index < COUNT_OF(kinds) ? &kinds[index]->schema : NULL;
}

/* A group is a variant too. Its types are the optimizer's, after one that leaves the type alone. */
typedef struct {
    PatternList match;
    Variant schedule;
} GroupCommon;

static const Option group_options[] = {
    OPTION(GroupCommon, match, PATTERNS, "The tensors in the group.", .required = true),
    OPTION(GroupCommon, schedule, VARIANT, "Their own schedule.", .variants = &schedule_variants),
};

static const Schema group_schema =
    SCHEMA("group", GroupCommon, group_options, .help = "Tensors with settings of their own.");

static const Option inherited_options[] = {
    OPTION(Rates, lr, NUMBER, "Their learning rate, which follows the schedule too.",
           .range = "[0, 1e30]"),
    OPTION(Rates, weight_decay, NUMBER, "Their weight decay, whatever their shape.",
           .range = "[0, 1e30]"),
};

static const Schema inherited_schema =
    SCHEMA("inherited", Rates, inherited_options,
           .help = "The type and options that the tensors would have had without the group.");

static const Schema *group_schema_at(int index)
{
    return index == 0 ? &inherited_schema : schema_at(index - 1);
}

static const Variants group_variants = {
    .name = "group", .at = group_schema_at, .common = &group_schema, .fallback = "inherited"};

/* NULL if the group has no type of its own. */
static const OptimizerKind *group_kind(const Variant *group)
{
    return group->index ? kinds[group->index - 1] : NULL;
}

typedef struct {
    double clip_norm;
    Variant schedule;
    VariantList groups;
} OptimizerCommon;

static const Option common_options[] = {
    OPTION(OptimizerCommon, clip_norm, NUMBER,
           "Scale the gradients down where their joint norm is above this.", .range = "(0, 1e30]"),
    OPTION(OptimizerCommon, schedule, VARIANT, "How the learning rate changes.",
           .variants = &schedule_variants),
    OPTION(
        OptimizerCommon, groups, VARIANTS,
        "Exceptions. A tensor takes each setting from the first group that matches it and has one.",
        .variants = &group_variants),
};

static const Schema common_schema = SCHEMA("optimizer", OptimizerCommon, common_options,
                                           .help = "Options that every optimizer takes.");

const Variants optimizer_variants = {
    .name = "optimizer", .at = schema_at, .common = &common_schema, .fallback = "adam"};

static bool check_options(const OptimizerKind *kind, const Variant *variant, Error *error)
{
    return !kind || !kind->check || kind->check(variant->options, variant->tree, error);
}

/* Otherwise the error would be of an unknown option, though the optimizer has one of that name. */
static bool check_untyped_groups(const Tree *groups, Error *error)
{
    for (int i = 0; groups && i < (groups->kind == TREE_LIST ? groups->count : 1); i++) {
        const Tree *group = groups->kind == TREE_LIST ? groups->items[i] : groups;
        for (int k = 0; !tree_get(group, "type") && k < COUNT_OF(kinds); k++) {
            const Schema *schema = &kinds[k]->schema;
            for (int option = RATES_OPTION_COUNT; option < schema->count; option++) {
                const Tree *own = tree_get(group, schema->options[option].name);
                if (own)
                    return error_at(error, own->key_position,
                                    "a group that sets '%s' is an optimizer of its own, so give it "
                                    "a 'type' and its 'lr'",
                                    own->key);
            }
        }
    }
    return true;
}

bool optimizer_read(Config *config, const Tree *tree, Variant *optimizer, Error *error)
{
    if (!tree)
        tree = config_note_default(config, config->root, "optimizer", optimizer_variants.fallback);
    if (!check_untyped_groups(tree_get(tree, "groups"), error) ||
        !options_read_variant(config, &optimizer_variants, tree, optimizer, error))
        return false;
    VariantList groups = ((const OptimizerCommon *)optimizer->common)->groups;
    for (int i = 0; i < groups.count; i++)
        if (!check_options(group_kind(&groups.items[i]), &groups.items[i], error))
            return false;
    return check_options(kinds[optimizer->index], optimizer, error);
}

bool optimizer_check_groups(const Variant *optimizer, const char *const *names, int count,
                            Error *error)
{
    VariantList groups = ((const OptimizerCommon *)optimizer->common)->groups;
    for (int i = 0; i < groups.count; i++) {
        const Variant *group = &groups.items[i];
        const GroupCommon *common = group->common;
        if (!names_check_patterns(&common->match, names, count, tree_position(group->tree, "match"),
                                  error))
            return false;
        if (!group_kind(group) && !common->schedule.schema && !tree_get(group->tree, "lr") &&
            !tree_get(group->tree, "weight_decay"))
            return error_at(error, group->tree->position,
                            "this group sets nothing; give it 'lr', 'weight_decay', 'type' or "
                            "'schedule', or remove it (to keep tensors out of another group, add "
                            "'!NAME' to its 'match')");
    }
    return true;
}

double optimizer_clip_norm(const Variant *optimizer)
{
    return ((const OptimizerCommon *)optimizer->common)->clip_norm;
}

static void take_kind(TensorSettings *settings, const OptimizerKind *kind, const void *options,
                      const Slot *tensor)
{
    settings->kind = kind;
    settings->options = options;
    settings->rates = *(const Rates *)options;
    if (tensor->shape.rank < 2)
        settings->rates.weight_decay = 0;
}

TensorSettings optimizer_settings(const Variant *optimizer, const Slot *tensor)
{
    const OptimizerCommon *common = optimizer->common;
    TensorSettings settings = {.schedule = &common->schedule};
    take_kind(&settings, kinds[optimizer->index], optimizer->options, tensor);
    for (int i = common->groups.count - 1; i >= 0; i--) {
        const Variant *group = &common->groups.items[i];
        const GroupCommon *own = group->common;
        const Rates *rates = group->options;
        if (!patterns_select(&own->match, tensor->name))
            continue;
        if (group_kind(group))
            take_kind(&settings, group_kind(group), group->options, tensor);
        if (tree_get(group->tree, "lr"))
            settings.rates.lr = rates->lr;
        if (tree_get(group->tree, "weight_decay"))
            settings.rates.weight_decay = rates->weight_decay;
        if (own->schedule.schema)
            settings.schedule = &own->schedule;
    }
    return settings;
}

double optimizer_rate(const Variant *optimizer, const Pace *pace, int64_t step)
{
    const OptimizerCommon *common = optimizer->common;
    return schedule_rate_at(&common->schedule, pace, step, ((const Rates *)optimizer->options)->lr);
}

bool optimizer_rates_agree(const Variant *optimizer, const Pace *one, const Pace *other,
                           int64_t step)
{
    VariantList groups = ((const OptimizerCommon *)optimizer->common)->groups;
    bool agree = optimizer_rate(optimizer, one, step) == optimizer_rate(optimizer, other, step);
    for (int i = 0; i < groups.count; i++) {
        const Variant *schedule = &((const GroupCommon *)groups.items[i].common)->schedule;
        agree &=
            schedule_rate_at(schedule, one, step, 1) == schedule_rate_at(schedule, other, step, 1);
    }
    return agree;
}
