#include "hub/photos.h"

#include "hub/settings.h"

#include <math.h>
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

static int timm_shorter_side(const Json *settings, int64_t side)
{
    return (int)floor((double)side / json_number(json_get(settings, "crop_pct"), 0.875));
}

/* The key of a setting that we lack, or NULL. */
static const char *read_timm_framing(const Json *settings, PhotoInput *input)
{
    const char *filter = json_string(json_get(settings, "interpolation"), "bicubic");
    const char *mode = json_string(json_get(settings, "crop_mode"), "center");
    double share = json_number(json_get(settings, "crop_pct"), 0.875);
    bool stretches = strcmp(mode, "squash") == 0 && share == 1;
    if (!is_side(input->height) || !is_side(input->width) ||
        (!stretches && input->width != input->height))
        return "input_size";
    if (strcmp(filter, "bicubic") != 0 && strcmp(filter, "bilinear") != 0)
        return "interpolation";
    if (share < 0.1 || share > 1)
        return "crop_pct";
    input->framing =
        (Framing){stretches ? 0 : timm_shorter_side(settings, input->height),
                  strcmp(filter, "bicubic") ? INTERPOLATION_BILINEAR : INTERPOLATION_BICUBIC};
    return stretches || strcmp(mode, "center") == 0 ? NULL : "crop_mode";
}

static bool read_timm(const HubModel *model, const Json *settings, PhotoInput *input, Error *error)
{
    const Json *size = json_get(settings, "input_size");
    *input = (PhotoInput){.channels = json_integer(json_at(size, 0), 0),
                          .height = json_integer(json_at(size, 1), 0),
                          .width = json_integer(json_at(size, 2), 0),
                          .scale = 1.0 / UINT8_MAX,
                          .mean = json_get(settings, "mean"),
                          .std = json_get(settings, "std")};
    const char *wrong = read_timm_framing(settings, input);
    if (!is_numbers(input->mean) || !is_numbers(input->std))
        wrong = is_numbers(input->mean) ? "std" : "mean";
    return !wrong || hub_refuse(model, HUB_CONFIG, wrong, json_get(settings, wrong), error);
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
    bool is_frame = side_of(size, 0, 0) == input->height && side_of(size, 1, 0) == input->width;
    if (crops && !is_side(shorter) && !is_frame)
        return "size";
    input->framing.shorter_side = crops && !is_frame ? (int)shorter : 0;
    return json_number(json_get(settings, "crop_pct"), 1) != 1 ? "crop_pct" : NULL;
}

/* The defaults here are those of ViT's processor, so any other must state these. */
static const char *find_unstated(const Json *settings)
{
    static const char *const keys[] = {"resample", "image_mean", "image_std", "do_center_crop"};
    const char *class =
        json_string(json_get(settings, "image_processor_type"),
                    json_string(json_get(settings, "feature_extractor_type"), "ViT"));
    for (int i = 0; strncmp(class, "ViT", strlen("ViT")) != 0 && i < COUNT_OF(keys); i++)
        if (!json_get(settings, keys[i]))
            return keys[i];
    return NULL;
}

static bool read_transformers(const HubModel *model, PhotoInput *input, Error *error)
{
    static const Json zero = {JSON_NUMBER, .number = 0};
    static const Json half = {JSON_NUMBER, .number = 0.5};
    static const Json one = {JSON_NUMBER, .number = 1};
    const Json *settings = NULL;
    if (!hub_read_json(model->arena, model->folder, HUB_PREPROCESSOR, &settings, error))
        return false;
    if (find_unstated(settings))
        return error_set(error, STATUS_INPUT,
                         "%s/" HUB_PREPROCESSOR " does not give %s, and nntrain lacks the default "
                         "of its processor; add that setting",
                         model->folder, find_unstated(settings));
    const Json *size = json_get(model->config, "image_size");
    const Json *mean = settings_get(model->arena, settings, "image_mean");
    const Json *std = settings_get(model->arena, settings, "image_std");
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

static const Json *numbers_list(Arena *arena, const int64_t *numbers, int count)
{
    Json *items = ARENA_ARRAY(arena, Json, count);
    for (int i = 0; i < count; i++)
        items[i] = *SETTING_NUMBER(numbers[i]);
    return arena_copy(arena, SETTING_LIST(items, count), sizeof(Json));
}

/* timm always divides by 255, so another scale goes into the mean and the deviation. */
static const Json *for_timm_scale(Arena *arena, const Json *list, double scale)
{
    if ((float)scale == 1.0F / UINT8_MAX)
        return list;
    Json *items = ARENA_ARRAY(arena, Json, list->count);
    for (int i = 0; i < list->count; i++)
        items[i] = *SETTING_NUMBER(list->items[i].number / (scale * UINT8_MAX));
    return arena_copy(arena, SETTING_LIST(items, list->count), sizeof(Json));
}

const Json *hub_photos_for_timm(Arena *arena, const Json *config, const PhotoInput *input)
{
    const Json *nested = json_get(config, "pretrained_cfg");
    const Json *settings = nested ? nested : config;
    int side = input->framing.shorter_side;
    if (!side || timm_shorter_side(settings, input->height) != side) {
        /* timm rounds the side down, so the half keeps it from falling short. */
        double share = side > input->height ? (double)input->height / (side + 0.5) : 1;
        settings = settings_with(arena, settings, "crop_pct", SETTING_NUMBER(share));
        settings = settings_with(arena, settings, "test_crop_pct", NULL);
        settings = settings_with(arena, settings, "test_input_size", NULL);
    }
    bool is_bicubic = input->framing.interpolation == INTERPOLATION_BICUBIC;
    int64_t size[] = {input->channels, input->height, input->width};
    const Change changes[] = {
        {"input_size", numbers_list(arena, size, COUNT_OF(size))},
        {"crop_mode", SETTING_STRING(side ? "center" : "squash")},
        {"interpolation", SETTING_STRING(is_bicubic ? "bicubic" : "bilinear")},
        {"mean", for_timm_scale(arena, input->mean, input->scale)},
        {"std", for_timm_scale(arena, input->std, input->scale)},
    };
    settings = settings_changed(arena, settings, changes, COUNT_OF(changes));
    return nested ? settings_with(arena, config, "pretrained_cfg", settings) : settings;
}

const Json *hub_photos_for_transformers(Arena *arena, const Json *preprocessor,
                                        const PhotoInput *input)
{
    int side = input->framing.shorter_side;
    bool is_bicubic = input->framing.interpolation == INTERPOLATION_BICUBIC;
    const Json *frame = settings_with(arena, NULL, "height", SETTING_NUMBER(input->height));
    frame = settings_with(arena, frame, "width", SETTING_NUMBER(input->width));
    const Change changes[] = {
        {"size", side ? settings_with(arena, NULL, "shortest_edge", SETTING_NUMBER(side)) : frame},
        {"do_center_crop", SETTING_BOOL(side)},
        {"crop_size", side ? frame : NULL},
        {"resample", SETTING_NUMBER(is_bicubic ? PILLOW_BICUBIC : PILLOW_BILINEAR)},
        {"do_rescale", SETTING_BOOL(true)},
        {"rescale_factor", SETTING_NUMBER(input->scale)},
        {"do_normalize", SETTING_BOOL(true)},
        {"image_mean", input->mean},
        {"image_std", input->std},
    };
    return settings_changed(arena, preprocessor, changes, COUNT_OF(changes));
}
