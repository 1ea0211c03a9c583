#include "data/labels.h"

#include "base/memory.h"
#include "base/suggest.h"
#include "data/shapes.h"
#include "data/vocabulary.h"

#include <math.h>
#include <string.h>

/* Roughly, with its name and its entries in the hash tables, which have doubled. */
enum { BYTES_PER_LABEL = 600, MEMORY_CHECK_EVERY = 1 << 16 };
enum { MOST_NOTES = 30, FEW_LABELS = 3 };
/* The code of a void label, which is not in the census. */
enum { VOID_CODE = -2 };

typedef struct {
    const Source *source;
    int64_t sample;
} Sighting;

/* The distinct labels of a field, each as text and with the place where it first appears. */
typedef struct {
    const DataContext *cx;
    FieldLoad *load;
    Names labels;
    Table codes; /* from each label to its place in `labels` */
    VEC(Sighting) sightings;
    VEC(int64_t) trained_uses; /* how often each is in the training split's files */
} Census;

/* -100 is PyTorch's ignore_index. */
static const char *void_label(const FieldLoad *load)
{
    return load->options->void_label ? load->options->void_label : "-100";
}

static bool may_have_void(const FieldLoad *load)
{
    return load->trained ? load->field->has_void : field_size(load->field) > 1;
}

static bool census_add(Census *census, const char *label, Sighting sighting, int *code)
{
    const DataContext *cx = census->cx;
    if (may_have_void(census->load) && strcmp(label, void_label(census->load)) == 0) {
        census->load->field->has_void = true;
        *code = VOID_CODE;
        return true;
    }
    *code = table_intern(&census->codes, label, strlen(label), census->labels.count);
    if (*code < census->sightings.count)
        return true;
    /* An array's strings are freed once it is replaced by its codes. */
    VEC_PUSH(cx->scratch, census->labels, arena_string(cx->scratch, label));
    VEC_PUSH(cx->scratch, census->sightings, sighting);
    VEC_PUSH(cx->scratch, census->trained_uses, 0);
    bool check = *code && *code % MEMORY_CHECK_EVERY == 0;
    if (*code == FIELD_MAX_CLASSES || (check && memory_available() / BYTES_PER_LABEL < *code))
        return context_fail(
            cx,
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
    const DataContext *cx = census->cx;
    *code = table_get(seen, &value, sizeof value);
    if (*code != TABLE_ABSENT)
        return true;
    if (!isfinite(value))
        return context_fail(cx, "%s: the label is %s; set data.missing to drop if it is unknown",
                            source_where(cx, sighting.source, sighting.sample),
                            isnan(value) ? "NaN" : "infinite");
    ElementType type = sighting.source->array.type;
    const char *label =
        label_of_number(cx->scratch, value, type >= ELEMENT_F16 && type != ELEMENT_F64);
    if (!census_add(census, label, sighting, code))
        return false;
    table_intern(seen, &value, sizeof value, *code);
    return true;
}

/* Replaces a source's labels by their places in the census. */
static bool census_take(Census *census, Source *source)
{
    const DataContext *cx = census->cx;
    if (source->kind == SOURCE_IMAGES)
        return context_fail(cx, "%s holds images, but %s is used as labels", source->name,
                            source->field);
    Table seen = {.arena = cx->scratch};
    Arena fresh = {0};
    Array next = source->array;
    next.type = ELEMENT_I32;
    int *codes = source_allocate(cx, source, &fresh, &next);
    int64_t width = array_span(&next, 1);
    bool ok = codes != NULL;
    for (int64_t i = 0; ok && i < next.dim[0] * width; i++) {
        Sighting sighting = {source, i / width};
        ok = source->kind == SOURCE_WORDS
                 ? census_add(census, source->strings[i], sighting, &codes[i])
                 : census_add_number(census, &seen, array_get(&source->array, i), sighting,
                                     &codes[i]);
        if (ok && census->trained_uses.items && codes[i] != VOID_CODE &&
            source->split == SPLIT_TRAIN)
            census->trained_uses.items[codes[i]]++;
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

/* The labels of the training split, and those of the others that match none of them. */
static Classes list_classes(const Census *census)
{
    const DataContext *cx = census->cx;
    Classes trained = vocabulary_make(cx, census->labels, census->trained_uses.items, 1);
    WordIndex index = word_index(cx->scratch, &trained);
    Names all = {0};
    for (int code = 0; code < census->labels.count; code++) {
        const char *label = census->labels.items[code];
        if (census->trained_uses.items[code])
            continue;
        int match = trained.numeric ? -1 : word_find(&index, label);
        if (match < 0)
            VEC_PUSH(cx->scratch, all, label);
        else if (cx->journal->notes.count < MOST_NOTES)
            context_note(cx, "%s: the label '%.60s' is taken as '%.60s'",
                         census->sightings.items[code].source->name, label, trained.names[match]);
    }
    if (!all.count)
        return trained;
    for (int i = 0; i < trained.count; i++)
        VEC_PUSH(cx->scratch, all, trained.names[i]);
    return classes_sorted(cx->arena, all);
}

/* The classes that the rows or columns of a loaded tensor stand for; none if there is no such
 * thing. */
static Classes inherited_classes(const DataContext *cx, const Field *field)
{
    const DataRequest *request = cx->request;
    int index = fields_find(request->inherited, field->name);
    return index >= 0 && (request->keeps_classes || names_contain(request->lookups, field->name))
               ? request->inherited.items[index].classes
               : (Classes){0};
}

/* The earlier classes keep their places, and new ones follow. */
static Classes extend_classes(const DataContext *cx, Classes earlier, Classes found)
{
    WordIndex index = word_index(cx->scratch, &earlier);
    Names names = {0};
    for (int i = 0; i < earlier.count; i++)
        VEC_PUSH(cx->arena, names, earlier.names[i]);
    for (int i = 0; i < found.count; i++)
        if (word_find(&index, found.names[i]) < 0)
            VEC_PUSH(cx->arena, names, found.names[i]);
    return (Classes){names.count, earlier.numeric, names.items};
}

static bool settle_classes(Census *census)
{
    const DataContext *cx = census->cx;
    Field *field = census->load->field;
    Classes stated = census->load->options->classes;
    if (!census->labels.count)
        return context_fail(cx, "every label of %s is void", field->name);
    Classes found = list_classes(census);
    Classes earlier = inherited_classes(cx, field);
    int64_t least = found.numeric ? label_as_index(found.names[0]) : -1;
    bool indices = least == 0 ||
                   (least > 0 && (earlier.count || label_as_index(void_label(census->load)) == 0));
    bool whole = found.numeric;
    for (int i = 0; whole && i < found.count; i++)
        whole = !strchr(found.names[i], '.');
    int64_t greatest = label_as_index(found.names[found.count - 1]);
    /* The two labels of bce are its classes, even if they are 0 and 255. */
    if (found.count == 2 && greatest != 1 && names_contain(cx->request->chances, field->name))
        indices = false;
    if (stated.names || (stated.count && whole)) {
        field->classes = stated;
    } else if (stated.count && stated.count != found.count) {
        return error_at(cx->error, census->load->options->class_tree->position,
                        "'classes' is %d, but %s has %d different labels: %s", stated.count,
                        field->name, found.count, classes_text(cx->scratch, &found));
    } else if (earlier.names && earlier.numeric == found.numeric) {
        field->classes = extend_classes(cx, earlier, found);
    } else if (indices && whole) {
        if (greatest < 0 || greatest >= FIELD_MAX_CLASSES)
            return context_fail(cx,
                                "%s: the label %s is past the limit of 2^24 classes; list the "
                                "labels in data.fields.%s.classes",
                                census->load->sources.items[0]->name, found.names[found.count - 1],
                                field->name);
        field->classes =
            (Classes){.count = (int)max64(greatest + 1, earlier.count), .numeric = true};
    } else {
        field->classes = found;
        context_note(cx, "the %d classes of %s, numbered from 0, are %s", found.count, field->name,
                     classes_text(cx->scratch, &found));
    }
    return true;
}

/* Where the classes are a count or words, a whole number that is none of them is an index. */
static int find_class(WordIndex *index, const char *label)
{
    const Classes *classes = index->classes;
    int found = word_find(index, label);
    if (found >= 0 || (classes->names && classes->numeric))
        return found;
    int64_t place = label_as_index(label);
    return place < classes->count ? (int)place : -1;
}

/* They have one cause, so they are one problem, which is told of the first. */
static void refuse_strangers(const Census *census, const int *class_of_code)
{
    int code = -1;
    Names others = {0};
    for (int i = 0; i < census->labels.count; i++) {
        if (class_of_code[i] < 0 && code >= 0)
            VEC_PUSH(census->cx->scratch, others, census->labels.items[i]);
        else if (class_of_code[i] < 0)
            code = i;
    }
    if (code < 0)
        return;
    const DataContext *cx = census->cx;
    const Field *field = census->load->field;
    const Classes *classes = &field->classes;
    const char *label = census->labels.items[code];
    Sighting sighting = census->sightings.items[code];
    const char *advice = "";
    if (classes->names && !classes->numeric)
        advice = suggest(cx->scratch, label, classes->names, classes->count);
    if (!*advice && !census->load->trained)
        advice = arena_format(cx->scratch,
                              "; correct data.fields.%s.classes, or remove it to have the labels "
                              "numbered in sorted order",
                              field->name);
    context_problem(cx, "%s: the label %.100s is out of range: the classes of %s are %s%s%s",
                    source_where(cx, sighting.source, sighting.sample), label, field->name,
                    classes_text(cx->scratch, classes),
                    others.count ? arena_format(cx->scratch, ", and lack %s too",
                                                names_text(cx->scratch, others))
                                 : "",
                    advice);
}

/* `classes` has the class of each code, or is NULL if the codes are the classes. */
static bool write_indices(const DataContext *cx, const Field *field, Source *source,
                          const int *classes)
{
    Arena fresh = {0};
    Array next = source->array;
    next.type = field->bytes ? ELEMENT_U8 : ELEMENT_F32;
    void *out = source_allocate(cx, source, &fresh, &next);
    const int *codes = source->array.data;
    int64_t count = out ? array_span(&next, 0) : 0;
    for (int64_t i = 0; i < count; i++) {
        int index = codes[i] == VOID_CODE ? field->classes.count
                    : classes             ? classes[codes[i]]
                                          : codes[i];
        if (field->bytes)
            ((uint8_t *)out)[i] = (uint8_t)index;
        else
            ((float *)out)[i] = (float)index;
    }
    return source_replace(source, &fresh, next, out != NULL);
}

/* A split whose words are all new is spelt in another way, and would be scored 0. */
static void check_shared_classes(const Census *census, const int *class_of_code)
{
    const DataContext *cx = census->cx;
    const Classes *classes = &census->load->field->classes;
    bool *is_trained = ARENA_ARRAY(cx->scratch, bool, (size_t)classes->count);
    for (int code = 0; code < census->labels.count; code++)
        is_trained[class_of_code[code]] |= census->trained_uses.items[code] > 0;
    VEC_EACH (item, census->load->sources) {
        const int *codes = (*item)->array.data;
        int64_t count = array_span(&(*item)->array, 0);
        int64_t unknown = 0;
        while (unknown < count && codes[unknown] != VOID_CODE &&
               !is_trained[class_of_code[codes[unknown]]])
            unknown++;
        if (unknown == count && count >= FEW_LABELS)
            context_problem(cx,
                            "%s: none of its labels, such as '%.60s', is in the training split, "
                            "where the first is '%.60s'; spell them alike",
                            (*item)->name, census->labels.items[codes[0]], census->labels.items[0]);
    }
}

/* Makes each source an array of codes, and finds the class of each code. */
static bool find_classes(const DataContext *cx, FieldLoad *load, const int **classes)
{
    Census census = {.cx = cx, .load = load, .codes.arena = cx->scratch};
    VEC_EACH (source, load->sources)
        if (!census_take(&census, *source))
            return false;
    if (!load->trained && !settle_classes(&census))
        return false;
    WordIndex index = word_index(cx->scratch, &load->field->classes);
    int *class_of_code = ARENA_ARRAY(cx->scratch, int, (size_t)census.labels.count);
    for (int code = 0; code < census.labels.count; code++)
        class_of_code[code] = find_class(&index, census.labels.items[code]);
    refuse_strangers(&census, class_of_code);
    if (!load->trained && !cx->journal->problem_count)
        check_shared_classes(&census, class_of_code);
    *classes = class_of_code;
    return context_check(cx);
}

bool labels_encode(const DataContext *cx, FieldLoad *load, Classes one_hot)
{
    Field *field = load->field;
    const int *class_of_code = NULL;
    if (!load->trained && !shape_settle(cx, load))
        return false;
    if (!load->trained && load->options->void_label) {
        if (one_hot.count || !may_have_void(load))
            return error_at(cx->error, tree_position(load->options->tree, "void"),
                            "'void' is for a label at each step or pixel, and %s has one a sample",
                            field->name);
        field->has_void = true;
    }
    if (one_hot.count)
        field->classes = one_hot;
    else if (!find_classes(cx, load, &class_of_code))
        return false;
    field->scale = 1;
    if (!load->trained)
        field->bytes = field->classes.count + field->has_void <= UINT8_MAX + 1;
    VEC_EACH (source, load->sources)
        if (!write_indices(cx, field, *source, class_of_code) || !shape_conform(cx, load, *source))
            return false;
    return load_join(cx, load);
}
