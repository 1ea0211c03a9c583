#include "data/labels.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "data/source.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Roughly, with its name and its entries in two hash tables that have doubled. */
enum { BYTES_PER_LABEL = 400, MEMORY_CHECK_EVERY = 1 << 16 };

const char *label_of_number(Arena *arena, double value, bool single)
{
    value += 0.0; /* -0 becomes 0 */
    NumberText number = single ? float_text((float)value) : number_text(value);
    return arena_string(arena, number.text);
}

static bool is_plain_number(const char *word)
{
    double value = 0;
    if (!cell_number(word, false, &value))
        return false;
    NumberText number = number_text(value + 0.0);
    return strcmp(word, number.text) == 0;
}

static int compare_values(const void *left, const void *right)
{
    double a = strtod(*(const char *const *)left, NULL);
    double b = strtod(*(const char *const *)right, NULL);
    return (a > b) - (a < b);
}

Classes classes_sorted(Arena *arena, Names words)
{
    Names copy = {.items = ARENA_ARRAY(arena, const char *, (size_t)words.count)};
    bool numeric = true;
    VEC_EACH (word, words) {
        copy.items[copy.count++] = arena_string(arena, *word);
        numeric = numeric && is_plain_number(*word);
    }
    if (numeric)
        qsort((void *)copy.items, (size_t)copy.count, sizeof *copy.items, compare_values);
    else
        names_sort(&copy);
    return (Classes){copy.count, numeric, copy.items};
}

void classes_note_lookalikes(Loader *loader, const Classes *classes)
{
    Table seen = {.arena = loader->scratch};
    for (int i = 0; !classes->numeric && i < classes->count; i++) {
        char *plain = arena_string(loader->scratch, classes->names[i]);
        size_t length = 0;
        for (const unsigned char *at = (unsigned char *)plain; *at; at++)
            if (!isspace(*at) && !ispunct(*at))
                plain[length++] = (char)tolower(*at);
        int first = table_intern(&seen, plain, length, i);
        if (first != i && length > 1) {
            loader_note(
                loader,
                "'%.60s' and '%.60s' are taken as different; if they are not, spell them alike",
                classes->names[first], classes->names[i]);
            return;
        }
    }
}

static Table classes_index(Arena *arena, const Classes *classes)
{
    Table index = {.arena = arena};
    for (int i = 0; classes->names && i < classes->count; i++)
        table_intern(&index, classes->names[i], strlen(classes->names[i]), i);
    return index;
}

typedef struct {
    const Source *source;
    int64_t sample;
} Sighting;

/* The distinct labels of a field, each as text and with the place where it first appears. */
typedef struct {
    Loader *loader;
    FieldLoad *load;
    Names labels;
    Table codes; /* from each label to its place in `labels` */
    VEC(Sighting) sightings;
} Census;

static bool census_add(Census *census, const char *label, Sighting sighting, int *code)
{
    Loader *loader = census->loader;
    *code = table_intern(&census->codes, label, strlen(label), census->labels.count);
    if (*code < census->sightings.count)
        return true;
    VEC_PUSH(loader->scratch, census->labels, label);
    VEC_PUSH(loader->scratch, census->sightings, sighting);
    bool check = *code && *code % MEMORY_CHECK_EVERY == 0;
    if (*code == FIELD_MAX_CLASSES || (check && memory_available() / BYTES_PER_LABEL < *code))
        return loader_fail(
            loader,
            "%s: over %d different labels are more than %s; if %s is a quantity, use "
            "a loss such as mse",
            sighting.source->name, *code,
            *code == FIELD_MAX_CLASSES ? "the limit of 2^24 classes"
                                       : "the memory available can hold",
            census->load->field->name);
    return true;
}

static bool census_add_number(Census *census, Table *seen, double value, Sighting sighting,
                              int *code)
{
    Loader *loader = census->loader;
    *code = table_get(seen, &value, sizeof value);
    if (*code != TABLE_ABSENT)
        return true;
    if (!isfinite(value))
        return loader_fail(loader, "%s: the label is %s; set data.missing to drop if it is unknown",
                           source_where(loader, sighting.source, sighting.sample),
                           isnan(value) ? "NaN" : "infinite");
    ElementType type = sighting.source->array.type;
    const char *label =
        label_of_number(loader->scratch, value, type >= ELEMENT_F16 && type != ELEMENT_F64);
    if (!census_add(census, label, sighting, code))
        return false;
    table_intern(seen, &value, sizeof value, *code);
    return true;
}

/* Replaces a source's labels by their places in the census. */
static bool census_take(Census *census, Source *source)
{
    Loader *loader = census->loader;
    if (source->kind == SOURCE_IMAGES)
        return loader_fail(loader, "%s holds images, but %s is used as labels", source->name,
                           source->field);
    Table seen = {.arena = loader->scratch};
    Arena fresh = {0};
    Array next = source->array;
    next.type = ELEMENT_I32;
    int *codes = source_allocate(loader, source, &fresh, &next);
    int64_t width = array_span(&next, 1);
    bool ok = codes != NULL;
    for (int64_t i = 0; ok && i < next.dim[0] * width; i++) {
        Sighting sighting = {source, i / width};
        ok = source->kind == SOURCE_WORDS
                 ? census_add(census, source->strings[i], sighting, &codes[i])
                 : census_add_number(census, &seen, array_get(&source->array, i), sighting,
                                     &codes[i]);
    }
    return source_replace(source, &fresh, next, ok);
}

/* The label as an index from 0, or -1 if it is not a whole number that could be one. */
static int64_t label_as_index(const char *label)
{
    double value = 0;
    bool whole = cell_number(label, false, &value) && value == floor(value);
    return whole && value >= 0 && value < 0x1p53 ? (int64_t)value : -1;
}

static bool settle_classes(Census *census)
{
    Loader *loader = census->loader;
    Field *field = census->load->field;
    Classes stated = census->load->options->classes;
    Classes found = classes_sorted(loader->arena, census->labels);
    bool indices = found.numeric && label_as_index(found.names[0]) == 0;
    bool whole = found.numeric;
    for (int i = 0; whole && i < found.count; i++)
        whole = !strchr(found.names[i], '.');
    int64_t greatest = label_as_index(found.names[found.count - 1]);
    if (stated.names || (stated.count && whole)) {
        field->classes = stated;
    } else if (stated.count && stated.count != found.count) {
        return error_at(loader->error, census->load->options->class_tree->position,
                        "'classes' is %d, but %s has %d different labels: %s", stated.count,
                        field->name, found.count, classes_text(loader->scratch, &found));
    } else if (indices && whole) {
        if (greatest < 0 || greatest >= FIELD_MAX_CLASSES)
            return loader_fail(loader,
                               "%s: the label %s is past the limit of 2^24 classes; list the "
                               "labels in data.fields.%s.classes",
                               census->load->sources.items[0]->name, found.names[found.count - 1],
                               field->name);
        field->classes = (Classes){.count = (int)greatest + 1, .numeric = true};
    } else {
        field->classes = found;
        loader_note(loader, "the %d classes of %s, numbered from 0, are %s", found.count,
                    field->name, classes_text(loader->scratch, &found));
        classes_note_lookalikes(loader, &found);
    }
    field->bytes = field->classes.count <= UINT8_MAX + 1;
    return true;
}

static int find_class(Arena *arena, const Classes *classes, const Table *index, const char *label)
{
    int found = table_get(index, label, strlen(label));
    double value = 0;
    if (found != TABLE_ABSENT || !cell_number(label, false, &value))
        return found;
    if (classes->names && classes->numeric) {
        const char *plain = label_of_number(arena, value, false);
        return table_get(index, plain, strlen(plain));
    }
    /* Where the classes are a count or names, a whole number is an index. */
    int64_t place = label_as_index(label);
    return place < classes->count ? (int)place : TABLE_ABSENT;
}

static bool out_of_range(Census *census, int code)
{
    Loader *loader = census->loader;
    const Field *field = census->load->field;
    const Classes *classes = &field->classes;
    const char *label = census->labels.items[code];
    Sighting sighting = census->sightings.items[code];
    const char *advice = "";
    if (classes->names && !classes->numeric)
        advice = suggest(loader->scratch, label, classes->names, classes->count);
    if (!*advice && !census->load->trained)
        advice = arena_format(loader->scratch,
                              "; correct data.fields.%s.classes, or remove it to have the labels "
                              "numbered in sorted order",
                              field->name);
    return loader_fail(loader, "%s: the label %.100s is out of range: the classes of %s are %s%s",
                       source_where(loader, sighting.source, sighting.sample), label, field->name,
                       classes_text(loader->scratch, classes), advice);
}

static bool write_indices(Loader *loader, const Field *field, Source *source, const int *classes)
{
    Arena fresh = {0};
    Array next = source->array;
    next.type = field->bytes ? ELEMENT_U8 : ELEMENT_F32;
    void *out = source_allocate(loader, source, &fresh, &next);
    const int *codes = source->array.data;
    int64_t count = out ? array_span(&next, 0) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (field->bytes)
            ((uint8_t *)out)[i] = (uint8_t)classes[codes[i]];
        else
            ((float *)out)[i] = (float)classes[codes[i]];
    }
    return source_replace(source, &fresh, next, out != NULL);
}

bool labels_number(Loader *loader, FieldLoad *load)
{
    Census census = {.loader = loader, .load = load, .codes.arena = loader->scratch};
    VEC_EACH (source, load->sources)
        if (!census_take(&census, *source))
            return false;
    if (!load->trained && !settle_classes(&census))
        return false;
    const Classes *classes = &load->field->classes;
    Table index = classes_index(loader->scratch, classes);
    int *class_of_code = ARENA_ARRAY(loader->scratch, int, (size_t)census.labels.count);
    for (int code = 0; code < census.labels.count; code++) {
        class_of_code[code] =
            find_class(loader->scratch, classes, &index, census.labels.items[code]);
        if (class_of_code[code] < 0)
            return out_of_range(&census, code);
    }
    VEC_EACH (source, load->sources)
        if (!write_indices(loader, load->field, *source, class_of_code))
            return false;
    return true;
}
