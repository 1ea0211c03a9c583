#include "data/images/mask_file.h"

#include "formats/format.h"
#include "formats/framing.h"

#include <math.h>
#include <stdlib.h>

enum { NEAR = 24 /* grey levels from black or white */, FEW_VALUES = 8, MOST_INDEX = 40 };

MaskValue mask_colour(uint32_t rgb)
{
    return rgb == (rgb & 255) * 0x010101 ? rgb & 255 : MASK_COLOUR + rgb;
}

static uint32_t rgb_of(const uint8_t *pixel)
{
    return (uint32_t)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]);
}

static uint32_t palette_rgb(const Colour *colour)
{
    return rgb_of((const uint8_t[]){colour->red, colour->green, colour->blue});
}

/* Programs that shrink files turn a grey picture into a palette of greys, in any order. Its levels
 * are then the labels. A palette of nothing but black was never meant to be looked at. */
static bool has_grey_palette(Raster mask)
{
    uint32_t lit = 0;
    for (int i = 0; i < PALETTE_SIZE; i++) {
        if (mask_colour(palette_rgb(&mask.palette[i])) >= MASK_COLOUR)
            return false;
        lit |= mask.palette[i].red;
    }
    return lit;
}

static bool load_mask(Arena *arena, const char *path, Raster *mask, bool *is_jpeg, Error *error)
{
    Bytes bytes;
    if (!file_read(arena, path, FILE_NO_LIMIT, &bytes, error) ||
        !picture_read(arena, path, bytes, (PictureOptions){.labels = true}, mask, error))
        return false;
    *is_jpeg = format_of(bytes) == FORMAT_JPEG;
    if (mask->channels == 3)
        raster_narrow(mask);
    if (mask->channels != 1 && (mask->channels != 3 || mask->type != ELEMENT_U8))
        return error_set(error, STATUS_INPUT, "%s: a mask must be grey, RGB or have a palette",
                         path);
    for (int64_t i = 0; mask->type == ELEMENT_F32 && i < raster_values(*mask); i++) {
        float value = ((const float *)mask->pixels)[i];
        if (!(value >= 0 && value <= UINT16_MAX && value == floorf(value)))
            return error_set(error, STATUS_INPUT,
                             "%s: holds %g, but a mask holds whole numbers from 0 to 65535", path,
                             value);
    }
    if (mask->palette && has_grey_palette(*mask)) {
        uint8_t *pixels = mask->pixels;
        for (int64_t i = 0; i < raster_values(*mask); i++)
            pixels[i] = mask->palette[pixels[i]].red;
        mask->palette = NULL;
    }
    return true;
}

static MaskValue value_at(const Raster *mask, int64_t pixel)
{
    if (mask->channels == 3)
        return mask_colour(rgb_of((const uint8_t *)mask->pixels + 3 * pixel));
    if (mask->type == ELEMENT_U8)
        return ((const uint8_t *)mask->pixels)[pixel];
    if (mask->type == ELEMENT_U16)
        return ((const uint16_t *)mask->pixels)[pixel];
    return (MaskValue)((const float *)mask->pixels)[pixel];
}

static int brightness(MaskValue value)
{
    if (value < MASK_COLOUR)
        return (int)value;
    return (int)((value >> 16 & 255) + (value >> 8 & 255) + (value & 255)) / 3;
}

static void add_wide(MaskSurvey *survey, uint32_t value)
{
    for (int i = 0; i < survey->wide_count; i++)
        if (survey->wide[i] == value)
            return;
    survey->overflows = survey->wide_count == MASK_MOST_WIDE;
    if (!survey->overflows)
        survey->wide[survey->wide_count++] = value;
}

bool mask_survey_file(const void *settings, Arena *arena, const char *path, void *row, Error *error)
{
    (void)settings;
    Raster mask;
    MaskSurvey *survey = row;
    if (!load_mask(arena, path, &mask, &survey->is_jpeg, error))
        return false;
    survey->extent = (Extent){mask.height, mask.width};
    survey->indexed = mask.palette;
    int64_t count = (int64_t)mask.height * mask.width;
    int64_t extreme = 0;
    int64_t runs = 0;
    for (int64_t start = 0, end = 0; start < count; start = end, runs++) {
        MaskValue value = value_at(&mask, start);
        while (end < count && value_at(&mask, end) == value)
            end++;
        if (value < 256)
            survey->narrow[value / 8] |= (uint8_t)(1 << value % 8);
        if ((mask.palette || value >= 256) && !survey->overflows)
            add_wide(survey,
                     mask.palette ? value << 24 | palette_rgb(&mask.palette[value]) : value);
        if (brightness(value) < NEAR || abs(brightness(value) - MASK_WHITE) < NEAR)
            extreme += end - start;
    }
    survey->extreme = (float)extreme / (float)count;
    survey->flat = 1 - (float)runs / (float)count;
    return true;
}

int mask_survey_count(const MaskSurvey *survey)
{
    int count = survey->indexed ? 0 : survey->wide_count + survey->overflows;
    for (int i = 0; i < COUNT_OF(survey->narrow); i++)
        count += __builtin_popcount(survey->narrow[i]);
    return count;
}

/* Class numbers are small, but for a void of 255. */
static bool holds_only_indices(const MaskSurvey *survey)
{
    for (int value = MOST_INDEX + 1; value < MASK_WHITE; value++)
        if (mask_survey_holds(survey, (MaskValue)value))
            return false;
    return survey->indexed || !survey->wide_count;
}

bool mask_is_plausible(const char *path)
{
    Arena arena = {0};
    Error ignored;
    MaskSurvey survey = {0};
    bool is_read = mask_survey_file(NULL, &arena, path, &survey, &ignored);
    arena_free(&arena);
    return is_read && (mask_survey_count(&survey) <= FEW_VALUES || survey.flat > 0.7 ||
                       holds_only_indices(&survey) || (survey.is_jpeg && survey.extreme > 0.9));
}

bool masks_are_plausible(Names paths)
{
    return mask_is_plausible(paths.items[0]) || mask_is_plausible(paths.items[paths.count / 2]);
}

static int compare_values(const void *wanted, const void *item)
{
    MaskValue a = *(const MaskValue *)wanted;
    MaskValue b = ((const MaskClass *)item)->value;
    return (a > b) - (a < b);
}

/* -1 for a value that the survey did not meet. */
static int class_of(const MaskCoding *coding, const Raster *mask, MaskValue value)
{
    if (mask->palette && coding->by_colour)
        value = mask_colour(palette_rgb(&mask->palette[value]));
    if (coding->threshold)
        return brightness(value) > MASK_WHITE / 2;
    const MaskClass *found = bsearch(&value, coding->classes.items, (size_t)coding->classes.count,
                                     sizeof *found, compare_values);
    return found ? found->index : -1;
}

static int64_t nearest(int64_t position, int64_t from_size, int64_t to_size)
{
    return (2 * position + 1) * from_size / (2 * to_size);
}

bool mask_encode_file(const void *settings, Arena *arena, const char *path, void *row, Error *error)
{
    const MaskCoding *coding = settings;
    Extent to = coding->extent;
    Raster mask;
    if (!load_mask(arena, path, &mask, &(bool){0}, error))
        return false;
    Placement place =
        framing_place(coding->framing, mask, (Raster){.height = to.height, .width = to.width});
    int64_t *columns = ARENA_ARRAY(arena, int64_t, (size_t)to.width);
    for (int x = 0; x < to.width; x++)
        columns[x] = nearest(place.start[1] + x, mask.width, place.resized[1]);
    MaskValue last = UINT32_MAX;
    int index = 0;
    for (int64_t y = 0, at = 0; y < to.height; y++) {
        int64_t start = nearest(place.start[0] + y, mask.height, place.resized[0]) * mask.width;
        for (int x = 0; x < to.width; x++, at++) {
            MaskValue value = value_at(&mask, start + columns[x]);
            index = value == last ? index : class_of(coding, &mask, value);
            last = value;
            if (index < 0)
                return error_set(error, STATUS_INPUT, "%s: changed while it was being read", path);
            if (coding->bytes)
                ((uint8_t *)row)[at] = (uint8_t)index;
            else
                ((float *)row)[at] = (float)index;
        }
    }
    return true;
}
