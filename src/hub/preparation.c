#include "hub/preparation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SIDE = 1 << 14, PILLOW_BILINEAR = 2, PILLOW_BICUBIC = 3 };

static bool is_numbers(const Json *value)
{
    bool all = value && (value->kind == JSON_NUMBER || (value->kind == JSON_ARRAY && value->count));
    for (int i = 0; all && i < value->count; i++)
        all = value->items[i].kind == JSON_NUMBER;
    return all;
}

static bool is_side(int64_t side)
{
    return side >= 1 && side <= LARGEST_SIDE;
}

static bool read_timm(const HubModel *model, const Json *settings, PhotoInput *input, Error *error)
{
    const Json *size = json_get(settings, "input_size");
    const char *filter = json_string(json_get(settings, "interpolation"), "bicubic");
    double share = json_number(json_get(settings, "crop_pct"), 0.875);
    *input =
        (PhotoInput){.channels = json_integer(json_at(size, 0), 0),
                     .height = json_integer(json_at(size, 1), 0),
                     .width = json_integer(json_at(size, 2), 0),
                     .framing.interpolation =
                         strcmp(filter, "bicubic") ? INTERPOLATION_BILINEAR : INTERPOLATION_BICUBIC,
                     .scale = 1.0 / UINT8_MAX,
                     .mean = json_get(settings, "mean"),
                     .std = json_get(settings, "std")};
    const char *wrong = NULL;
    if (!is_side(input->height) || input->width != input->height)
        wrong = "input_size";
    if (strcmp(filter, "bicubic") != 0 && strcmp(filter, "bilinear") != 0)
        wrong = "interpolation";
    if (share < 0.1 || share > 1)
        wrong = "crop_pct";
    if (strcmp(json_string(json_get(settings, "crop_mode"), "center"), "center") != 0)
        wrong = "crop_mode";
    if (!is_numbers(input->mean) || !is_numbers(input->std))
        wrong = is_numbers(input->mean) ? "std" : "mean";
    if (wrong)
        return hub_refuse(model, HUB_CONFIG, wrong, json_get(settings, wrong), error);
    input->framing.shorter_side = (int)floor((double)input->height / share);
    return true;
}

/* A size is a number, a pair, or a map with a height and a width. */
static int64_t side_of(const Json *size, int axis, int64_t otherwise)
{
    const Json *side = json_get(size, axis ? "width" : "height");
    side = side ? side : size && size->kind == JSON_ARRAY ? json_at(size, axis) : size;
    return json_integer(side, otherwise);
}

/* The key of a setting that we lack, or NULL. */
static const char *read_sizes(const Json *settings, PhotoInput *input)
{
    const Json *size = json_get(settings, "size");
    bool crops = json_bool(json_get(settings, "do_center_crop"), false);
    const Json *frame = crops ? json_get(settings, "crop_size") : size;
    int64_t shorter = json_integer(json_get(size, "shortest_edge"), 0);
    if (frame && (side_of(frame, 0, 0) != input->height || side_of(frame, 1, 0) != input->width))
        return crops ? "crop_size" : "size";
    if (crops && !is_side(shorter))
        return "do_center_crop";
    input->framing.shorter_side = crops ? (int)shorter : 0;
    return json_number(json_get(settings, "crop_pct"), 1) != 1 ? "crop_pct" : NULL;
}

static bool read_transformers(const HubModel *model, PhotoInput *input, Error *error)
{
    static const Json zero = {JSON_NUMBER, .number = 0};
    static const Json half = {JSON_NUMBER, .number = 0.5};
    static const Json one = {JSON_NUMBER, .number = 1};
    const Json *settings = NULL;
    if (!hub_read_json(model->arena, model->folder, HUB_PREPROCESSOR, &settings, error))
        return false;
    const Json *size = json_get(model->config, "image_size");
    const Json *mean = hub_setting(model->arena, settings, "image_mean");
    const Json *std = hub_setting(model->arena, settings, "image_std");
    bool normalizes = json_bool(json_get(settings, "do_normalize"), true);
    bool rescales = json_bool(json_get(settings, "do_rescale"), true);
    int64_t filter = json_integer(json_get(settings, "resample"), PILLOW_BILINEAR);
    *input = (PhotoInput){
        .height = side_of(size, 0, 224),
        .width = side_of(size, 1, 224),
        .channels = json_integer(json_get(model->config, "num_channels"), 3),
        .framing.interpolation =
            filter == PILLOW_BICUBIC ? INTERPOLATION_BICUBIC : INTERPOLATION_BILINEAR,
        .scale = rescales ? json_number(json_get(settings, "rescale_factor"), 1.0 / UINT8_MAX) : 1,
        .mean = !normalizes ? &zero
                : mean      ? mean
                            : &half,
        .std = !normalizes ? &one
               : std       ? std
                           : &half,
        .is_assumed = !settings};
    const char *wrong = read_sizes(settings, input);
    if (filter != PILLOW_BILINEAR && filter != PILLOW_BICUBIC)
        wrong = "resample";
    if (!is_numbers(input->mean) || !is_numbers(input->std))
        wrong = is_numbers(input->mean) ? "image_std" : "image_mean";
    return !wrong || hub_refuse(model, HUB_PREPROCESSOR, wrong, json_get(settings, wrong), error);
}

bool hub_photo_input(const HubModel *model, PhotoInput *input, Error *error)
{
    const Json *timm = json_get(model->config, "pretrained_cfg");
    if (!timm && json_get(model->config, "input_size"))
        timm = model->config;
    return timm ? read_timm(model, timm, input, error) : read_transformers(model, input, error);
}

static bool read_pooling(const HubModel *model, TextInput *input, Error *error)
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
        if (!found || input->pooling)
            return hub_refuse(model, file, setting->key, setting, error);
        input->pooling = found;
    }
    return input->pooling || error_set(error, STATUS_INPUT, "%s/%s is missing, or names no pooling",
                                       model->folder, file);
}

/* sentence-transformers lists what it does with the states of the tokens. */
static bool read_modules(const HubModel *model, TextInput *input, Error *error)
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
    input->unit_length = json_count(modules) == COUNT_OF(kinds);
    return json_count(modules) < 2 || read_pooling(model, input, error);
}

bool hub_text_input(const HubModel *model, TextInput *input, Error *error)
{
    static const char file[] = "sentence_bert_config.json";
    const Json *settings = NULL;
    if (!hub_read_json(model->arena, model->folder, file, &settings, error))
        return false;
    int64_t context = hub_model_size(model, "context", 512);
    const Json *end = json_get(model->config, "eos_token_id");
    *input = (TextInput){
        .length = clamp64(json_integer(json_get(settings, "max_seq_length"), context), 1, context),
        .end = json_integer(json_count(end) ? json_at(end, 0) : end, -1)};
    const Json *lowers = json_get(settings, "do_lower_case");
    return json_bool(lowers, false) ? hub_refuse(model, file, "do_lower_case", lowers, error)
                                    : read_modules(model, input, error);
}

/* ImageNet has two classes called "crane". */
static void make_distinct(Arena *arena, Names *names)
{
    Table seen = {.arena = arena};
    for (int i = 0; i < names->count; i++)
        while (table_intern(&seen, names->items[i], strlen(names->items[i]), i) != i)
            names->items[i] = arena_format(arena, "%s (%d)", names->items[i], i);
}

HubLabels hub_labels(const HubModel *model)
{
    const Json *config = model->config;
    const Json *listed = json_get(config, "id2label");
    listed = listed ? listed : json_get(config, "label_names");
    int count = json_count(listed);
    const char **names = ARENA_ARRAY(model->arena, const char *, count);
    for (int i = 0; i < count; i++) {
        const Json *label = &listed->items[i];
        long index = label->key ? strtol(label->key, NULL, 10) : i;
        if (index >= 0 && index < count)
            names[index] = json_string(label, NULL);
    }
    for (int i = 0; i < count; i++)
        names[i] = names[i] ? names[i] : arena_format(model->arena, "%d", i);
    HubLabels labels = {count, {names, count, count}};
    make_distinct(model->arena, &labels.names);
    if (!count)
        labels.count = json_integer(json_get(config, "num_classes"),
                                    json_integer(json_get(config, "num_labels"), 2));
    return labels;
}
