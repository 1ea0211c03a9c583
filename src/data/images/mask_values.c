#include "data/images/mask_values.h"

#include "base/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IN_A_FILE = 128, MOST_VALUES = 4096, FEW_GREYS = 3, NOT_A_VALUE = -1, VOID_BYTE = 255 };

/* From "7" or "#80ff00". */
static int64_t parse_value(const char *text)
{
    double number = 0;
    if (text[0] == '#' && strlen(text) == 7 && strspn(text + 1, "0123456789abcdefABCDEF") == 6)
        return mask_colour((uint32_t)strtoul(text + 1, NULL, 16));
    bool is_whole = cell_number(text, false, &number) && number == floor(number);
    return is_whole && number >= 0 && number <= UINT16_MAX ? (int64_t)number : NOT_A_VALUE;
}

static const char *value_text(Arena *arena, MaskValue value, bool by_colour)
{
    if (value < MASK_COLOUR && (!by_colour || value > MASK_WHITE))
        return arena_format(arena, "%u", value);
    return arena_format(arena, "#%06x",
                        value < MASK_COLOUR ? value * 0x010101 : value - MASK_COLOUR);
}

static Classes known_classes(const FieldLoad *load)
{
    return load->trained ? load->field->classes : load->options->classes;
}

/* Whether the values of the masks are the classes' names, and not their indices. */
static bool lists_values(Classes classes)
{
    return classes.names && (classes.numeric || classes.names[0][0] == '#');
}

/* Colours count where some file has only those, or an index has two colours in different files. */
static bool needs_colours(const MaskSurvey *survey, int64_t *colour_of_index)
{
    for (int i = 0; i < survey->wide_count; i++) {
        uint32_t value = survey->wide[i];
        int64_t *known = &colour_of_index[value >> 24];
        if (survey->indexed ? *known && *known != (int64_t)value + 1 : value >= MASK_COLOUR)
            return true;
        if (survey->indexed)
            *known = (int64_t)value + 1;
    }
    return false;
}

static void add_value(Arena *arena, Table *seen, MaskValues *found, MaskValue value,
                      const char *path)
{
    int count = found->values.count;
    if (count == MOST_VALUES)
        found->crowded = found->crowded ? found->crowded : path;
    else if (table_intern(seen, &value, sizeof value, count) == count)
        VEC_PUSH(arena, found->values, (MaskSighting){value, path});
}

static void add_file(Arena *arena, Table *seen, MaskValues *found, const MaskSurvey *survey,
                     const char *path)
{
    bool uses_palette = survey->indexed && found->by_colour;
    for (MaskValue value = 0; value < 256 && !uses_palette; value++)
        if (mask_survey_holds(survey, value))
            add_value(arena, seen, found, value, path);
    for (int i = 0; i < survey->wide_count && (uses_palette || !survey->indexed); i++)
        add_value(arena, seen, found,
                  uses_palette ? mask_colour(survey->wide[i] & 0xFFFFFF) : survey->wide[i], path);
    bool is_cut_short = survey->overflows && (uses_palette || !survey->indexed);
    if (!found->crowded && (is_cut_short || mask_survey_count(survey) > MOST_IN_A_FILE))
        found->crowded = path;
    found->has_jpeg |= survey->is_jpeg;
}

/* Whether some masks are 0 and 1, and the rest 0 and 255, as when only some are saved as one bit.
 * A void would be beside the 1s. */
static bool spells_white_twice(const FieldLoad *load, const MaskSurvey **surveys,
                               const MaskValues *found)
{
    const MaskSighting *values = found->values.items;
    if (found->values.count != 3 || values[1].value != 1 || values[2].value != MASK_WHITE)
        return false;
    bool is_on_black = false;
    for (int s = 0; s < load->sources.count; s++) {
        for (int64_t i = 0; i < load->sources.items[s]->array.dim[0]; i++) {
            if (mask_survey_holds(&surveys[s][i], MASK_WHITE) &&
                mask_survey_holds(&surveys[s][i], 1))
                return false;
            is_on_black |= mask_survey_holds(&surveys[s][i], MASK_WHITE) &&
                           mask_survey_holds(&surveys[s][i], 0);
        }
    }
    return is_on_black;
}

static int compare_sightings(const void *left, const void *right)
{
    MaskValue a = ((const MaskSighting *)left)->value;
    MaskValue b = ((const MaskSighting *)right)->value;
    return (a > b) - (a < b);
}

bool mask_values_find(const DataContext *cx, const FieldLoad *load, MaskValues *found)
{
    Classes known = known_classes(load);
    *found = (MaskValues){.by_colour = lists_values(known) && !known.numeric};
    Pass pass = {"mask values", mask_survey_file, .row_bytes = sizeof(MaskSurvey), .decodes = true};
    const MaskSurvey **surveys =
        ARENA_ARRAY(cx->scratch, const MaskSurvey *, (size_t)load->sources.count);
    int64_t colour_of_index[PALETTE_SIZE] = {0};
    for (int s = 0; s < load->sources.count; s++) {
        const Source *source = load->sources.items[s];
        surveys[s] = pass_run(cx, source, &pass, cx->scratch);
        if (!surveys[s])
            return false;
        for (int64_t i = 0; !load->trained && !known.names && i < source->array.dim[0]; i++)
            found->by_colour |= needs_colours(&surveys[s][i], colour_of_index);
    }
    found->usual = extent_commonest(cx->scratch, surveys[0], sizeof(MaskSurvey),
                                    load->sources.items[0]->array.dim[0], &(int64_t){0});
    Table seen = {.arena = cx->scratch};
    double blend = 0; /* by how much the files together fall short of nine tenths black and white */
    for (int s = 0; s < load->sources.count; s++) {
        for (int64_t i = 0; i < load->sources.items[s]->array.dim[0]; i++) {
            add_file(cx->scratch, &seen, found, &surveys[s][i], load->sources.items[s]->strings[i]);
            blend += 0.9 - surveys[s][i].extreme;
        }
    }
    qsort(found->values.items, (size_t)found->values.count, sizeof(MaskSighting),
          compare_sightings);
    found->white_is_one =
        !cx->spec->images.voids.count && !known.count && spells_white_twice(load, surveys, found);
    found->surveys = surveys;
    int light_greys = 0;
    VEC_EACH (sighting, found->values)
        light_greys += sighting->value > MASK_WHITE / 2 && sighting->value < MASK_WHITE;
    bool has_many = found->has_jpeg || found->values.count > 4 * FEW_GREYS;
    found->is_blurred = blend < 0 && has_many && light_greys >= FEW_GREYS && known.count <= 2;
    return true;
}

static bool is_stated_void(const DataContext *cx, MaskValue value)
{
    StringList voids = cx->spec->images.voids;
    for (int i = 0; i < voids.count; i++)
        if (parse_value(voids.items[i]) == value)
            return true;
    return false;
}

static bool check_voids(const DataContext *cx)
{
    const ImageOptions *options = &cx->spec->images;
    for (int i = 0; i < options->voids.count; i++) {
        const char *text = options->voids.items[i];
        if (parse_value(text) == NOT_A_VALUE && strcmp(text, "none") != 0)
            return error_at(
                cx->error, tree_position(options->tree, "void"),
                "'void' takes whole numbers, colours such as '#e0e0c0', or none; not '%s'", text);
    }
    return true;
}

/* Of a class that is listed by its value; or -1. */
static int listed_index(Classes classes, MaskValue value)
{
    for (int i = 0; i < classes.count; i++)
        if (parse_value(classes.names[i]) == value)
            return i;
    return -1;
}

/* Beside 0 alone, or among values that are spread out, 255 is a class like any other. */
static bool is_white_void(const DataContext *cx, const FieldLoad *load, const MaskValues *found)
{
    if (cx->spec->images.voids.count || load->trained)
        return !cx->spec->images.voids.count && load->field->has_void;
    int count = found->values.count;
    if (count < 2 || found->values.items[count - 1].value != MASK_WHITE || found->by_colour ||
        found->white_is_one)
        return false;
    Classes stated = load->options->classes;
    MaskValue greatest = found->values.items[count - 2].value;
    if (lists_values(stated))
        return listed_index(stated, MASK_WHITE) < 0;
    if (stated.count)
        return stated.count <= MASK_WHITE && (int)greatest < stated.count &&
               (greatest >= 1 || stated.count > 2);
    return greatest >= 1 && (int)greatest == count - 2;
}

static Classes settle_classes(const DataContext *cx, const FieldLoad *load, const MaskValues *found,
                              bool white_void)
{
    Names names = {0};
    MaskValue greatest = 0;
    VEC_EACH (sighting, found->values) {
        if (is_stated_void(cx, sighting->value) ||
            ((white_void || found->white_is_one) && sighting->value == MASK_WHITE))
            continue;
        VEC_PUSH(cx->arena, names, value_text(cx->arena, sighting->value, found->by_colour));
        greatest = sighting->value;
    }
    Classes stated = load->options->classes;
    bool has_colours = found->by_colour || greatest >= MASK_COLOUR;
    if (stated.names ||
        (stated.count && ((int64_t)greatest < stated.count || names.count != stated.count)))
        return stated;
    if (!has_colours && (int)greatest == names.count - 1)
        return (Classes){.count = names.count, .numeric = true};
    return (Classes){names.count, !has_colours, names.items};
}

static void note_classes(const DataContext *cx, const Field *field, bool white_void)
{
    const char *classes = classes_text(cx->scratch, &field->classes);
    bool has_white = field->classes.numeric && field->classes.names && field->classes.count > 2 &&
                     listed_index(field->classes, MASK_WHITE) >= 0;
    context_note(cx, "%s is masks of %d classes: %s%s", field->name, field->classes.count, classes,
                 white_void  ? "; 255 is void, and counts for nothing"
                 : has_white ? "; data.images.void=255 would make 255 count for nothing"
                             : "");
}

static int index_of(const Field *field, MaskValue value)
{
    if (lists_values(field->classes))
        return listed_index(field->classes, value);
    if (field->classes.count == 2 && value == MASK_WHITE)
        return 1;
    return (int64_t)value < field->classes.count ? (int)value : -1;
}

static bool classify_blurred(const DataContext *cx, FieldLoad *load, MaskCoding *coding)
{
    static const char *const black_and_white[] = {"0", "255"};
    Field *field = load->field;
    if (!load->trained) {
        field->classes = load->options->classes.count == 2 ? load->options->classes
                                                           : (Classes){2, true, black_and_white};
        field->bytes = true;
    }
    context_note(cx,
                 "the masks of %s are black and white with greys between, so from 128 up is white",
                 field->name);
    coding->threshold = coding->bytes = true;
    return true;
}

bool mask_values_classify(const DataContext *cx, FieldLoad *load, const MaskValues *found,
                          MaskCoding *coding)
{
    Field *field = load->field;
    coding->by_colour = found->by_colour;
    if (!check_voids(cx))
        return false;
    if (found->is_blurred)
        return classify_blurred(cx, load, coding);
    if (found->crowded || (found->has_jpeg && found->values.count > 2))
        return context_fail(
            cx,
            "%s: has too many different values to be a mask; JPEG and smooth resizing "
            "blend labels, so use the original masks, as PNG",
            found->crowded ? found->crowded : found->values.items[2].path);
    bool white_void = is_white_void(cx, load, found);
    if (!load->trained) {
        field->classes = settle_classes(cx, load, found, white_void);
        field->has_void = white_void;
        for (int i = 0; i < cx->spec->images.voids.count; i++)
            field->has_void |= parse_value(cx->spec->images.voids.items[i]) != NOT_A_VALUE;
        field->bytes = field->classes.count + field->has_void <= UINT8_MAX + 1;
        if (!field->classes.count)
            return context_fail(cx, "every pixel of the masks of %s is void", field->name);
        note_classes(cx, field, white_void);
        if (found->white_is_one)
            context_note(cx, "some masks have 255 where the others have 1, so the two are one "
                             "class; data.images.void=255 would make 255 count for nothing");
    }
    coding->bytes = field->bytes;
    VEC_EACH (sighting, found->values) {
        MaskValue value = sighting->value;
        bool is_void =
            field->has_void && (white_void ? value == MASK_WHITE : is_stated_void(cx, value));
        int index = !is_void       ? index_of(field, value)
                    : field->bytes ? VOID_BYTE
                                   : field->classes.count;
        if (index < 0)
            context_problem(cx, "%s: holds %s, but the classes of %s are %s", sighting->path,
                            value_text(cx->scratch, value, found->by_colour), field->name,
                            classes_text(cx->scratch, &field->classes));
        VEC_PUSH(cx->scratch, coding->classes, (MaskClass){value, index});
    }
    return context_check(cx);
}
