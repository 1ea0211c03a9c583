#include "data/tables/assign.h"

#include "data/columns/column.h"
#include "data/images/listed.h"
#include "data/tables/choice.h"
#include "data/tables/match.h"
#include "data/tables/target.h"

#include <string.h>

static bool gives_field(const DataContext *cx, const Source *table, const char *field)
{
    Fields trained = cx->request->trained;
    if (strcmp(field, "x") == 0 || data_spec_field(cx->spec, field)->selection.count)
        return true;
    if (strcmp(field, "y") != 0)
        return sheet_find(cx->scratch, table->sheet, field) >= 0;
    if (cx->spec->series)
        return true;
    if (trained.count)
        return fields_find(trained, field) >= 0;
    int usual = target_usual(cx, table->sheet);
    VEC_EACH (options, cx->spec->fields)
        if (choice_asks_for(cx, table, options, usual))
            return false;
    return usual >= 0;
}

Sources assign_fields(const DataContext *cx, Sources sources)
{
    Names fields = data_spec_field_names(cx->scratch, cx->spec);
    const Source *first = NULL; /* the training table decides for the others */
    VEC_EACH (source, sources)
        if (!(*source)->field && (!first || (*source)->split < first->split))
            first = *source;
    Sources assigned = {0};
    VEC_EACH (item, sources) {
        Source *source = *item;
        if (source->field || !first) {
            VEC_PUSH(cx->scratch, assigned, source);
            continue;
        }
        VEC_EACH (field, fields)
            if (!sources_find(sources, source->split, *field) && gives_field(cx, first, *field))
                source_set_sheet(source_add(cx, &assigned, source->split, *field, source->name),
                                 source->sheet);
    }
    return assigned;
}

/* Whether other fields come from the same table. Marks the columns that they have by now. */
static bool find_taken(FieldLoads loads, const Source *source, bool *taken)
{
    bool is_shared = false;
    VEC_EACH (load, loads) {
        VEC_EACH (item, load->sources) {
            const Source *other = *item;
            if (!other->sheet || other->split != source->split || load_is(load, source->field) ||
                strcmp(other->name, source->name) != 0)
                continue;
            is_shared = true;
            VEC_EACH (column, other->columns)
                if (*column >= 0)
                    taken[*column] = true;
        }
    }
    return is_shared;
}

/* The column that a field takes by its name alone, or -1. */
static int usual_column(const DataContext *cx, const FieldLoad *load, const Source *source,
                        bool is_shared)
{
    if (load_is(load, "x"))
        return source->sheet->picture_column;
    if (!load_is(load, "y"))
        return sheet_find(cx->scratch, source->sheet, source->field);
    if (!is_shared)
        return target_named(cx, source->sheet);
    const Source *test = sources_find(load->sources, SPLIT_TEST, NULL);
    return target_guess(cx, load, source->sheet, test && test != source ? test->sheet : NULL);
}

/* A competition's test table has only what is known at the time of a prediction. */
static void take_untested(const DataContext *cx, const Sheet *sheet, bool *taken)
{
    Columns lacked = sheet_lacked_by(cx->scratch, sheet, sheet->test);
    Columns left_out = {0};
    if (2 * lacked.count > sheet->csv.column_count)
        return;
    VEC_EACH (column, lacked) {
        if (!taken[*column])
            VEC_PUSH(cx->scratch, left_out, *column);
        taken[*column] = true;
    }
    if (left_out.count)
        context_note(cx, "left out, as not in %s: %s", sheet->test->csv.name,
                     sheet_columns_text(cx->scratch, sheet, left_out));
}

/* In a table that has only labels, these tell the rows apart, and the rest are the target. */
static void take_ids(const DataContext *cx, const Sheet *sheet, bool *taken)
{
    int left = sheet->csv.column_count;
    for (int i = 0; i < sheet->csv.column_count && left > 1; i++) {
        ColumnView view = {.cx = cx, .sheet = sheet, .index = i, .is_target = true};
        taken[i] = (i == 0 && sheet->is_joined) || column_guess(&view) == &id_column;
        left -= taken[i];
    }
}

static Columns pick_columns(const DataContext *cx, const FieldLoad *load, Source *source,
                            bool is_shared, bool *taken)
{
    int count = source->sheet->csv.column_count;
    const Tree *group = cx->spec->holdout_group;
    /* The groups that are held out are never trained on, so their names teach nothing. */
    if (group && load_is(load, "x") && source->split == SPLIT_TRAIN) {
        int column = choice_column(cx, source, group);
        if (column >= 0)
            taken[column] = true;
    }
    if (load_is(load, "x") && source->sheet->test && source->sheet->picture_column < 0)
        take_untested(cx, source->sheet, taken);
    source->listed = ARENA_ARRAY(cx->scratch, bool, (size_t)count);
    if (load->options->selection.count)
        return choice_columns(cx, source, load->options, taken, source->listed);
    Columns columns = {0};
    if (load_is(load, "y") && target_named(cx, source->sheet) < 0)
        columns = listed_images_flags(cx, source->sheet);
    if (columns.count)
        return columns;
    int usual = usual_column(cx, load, source, is_shared);
    if (usual >= 0)
        VEC_PUSH(cx->scratch, columns, usual);
    if (usual >= 0 || (is_shared && load_is(load, "y")))
        return columns;
    if (load_is(load, "y") && !load->trained)
        take_ids(cx, source->sheet, taken);
    int label = target_named(cx, source->sheet);
    if (load->trained && count > field_size(load->field) && label >= 0)
        taken[label] = true;
    for (int i = 0; i < count; i++)
        if (!taken[i])
            VEC_PUSH(cx->scratch, columns, i);
    return columns;
}

static void record_columns(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    const Sheet *sheet = source->sheet;
    FieldColumn *columns = ARENA_ARRAY(cx->arena, FieldColumn, (size_t)source->columns.count);
    for (int i = 0; i < source->columns.count; i++) {
        columns[i].index = source->columns.items[i];
        if (sheet->names)
            columns[i].name = arena_string(cx->arena, sheet->names[columns[i].index]);
    }
    load->field->columns = columns;
    load->field->column_count = source->columns.count;
    load->field->decimal_comma = sheet->csv.decimal_comma;
    if (load_is(load, "y") && !load->trained)
        context_note(cx, "the target is %s%s",
                     sheet_columns_text(cx->scratch, sheet, source->columns),
                     load->options->selection.count ? ""
                     : cx->request->is_for_draft    ? "; --target chooses another"
                                                    : "; data.fields.y.column chooses another");
}

/* A model of images takes a table that lists their files, or that has a column for each pixel. */
static bool lacks_images(const FieldLoad *load, const Source *source)
{
    const Field *field = load->field;
    return load->trained && load_is(load, "x") && field->rank == 3 && field_is_image(field) &&
           source->sheet->picture_column < 0 &&
           source->columns.count < field->dim[0] * field->dim[1];
}

static bool assign_source(const DataContext *cx, FieldLoads loads, FieldLoad *load, Source *source)
{
    bool *taken = ARENA_ARRAY(cx->scratch, bool, (size_t)source->sheet->csv.column_count);
    bool is_shared = find_taken(loads, source, taken);
    /* The past of a series' targets is among its inputs, but its keys are in neither. */
    if (source->sheet->is_key)
        memcpy(taken, source->sheet->is_key, (size_t)source->sheet->csv.column_count);
    if (load->field->column_count) {
        source->columns = match_columns(cx, load->field, source->sheet, is_shared);
        return true;
    }
    source->columns = pick_columns(cx, load, source, is_shared, taken);
    if (!source->columns.count) {
        if (!cx->journal->problem_count)
            context_problem(cx, "%s: no columns are left for %s%s", source->name, source->field,
                            load_is(load, "x") && loads.count > 2
                                ? "; one of a model's inputs must be called x"
                                : "");
        return true;
    }
    if (source->columns.count == 1 && listed_images_in(source->sheet, source->columns.items[0]))
        return listed_images_take(cx, source, source->columns.items[0]);
    if (lacks_images(load, source))
        return context_fail(
            cx,
            "%s: the model takes images, and this table neither names image files nor has a column "
            "for each pixel of %s; give it images, a folder of them, or a table of their paths",
            source->name, dims_text(cx->scratch, load->field->dim, load->field->rank));
    record_columns(cx, load, source);
    return true;
}

/* A competition's test.csv is for `predict`. */
static bool is_unlabelled_test(const DataContext *cx, const FieldLoad *load, const Source *source)
{
    if (cx->predicts || !load_is(load, "y") || source->split != SPLIT_TEST ||
        !load->field->column_count)
        return false;
    const Sheet *first = load->sources.items[0]->sheet;
    int64_t width = first && first != source->sheet ? first->csv.column_count : 0;
    Fields trained = cx->request->trained;
    for (int i = 0; i < trained.count; i++)
        for (int k = 0; k < trained.items[i].column_count; k++)
            width = max64(width, (int64_t)trained.items[i].columns[k].index + 1);
    return match_lacks(cx, load->field, source->sheet, width);
}

static void set_test_aside(const DataContext *cx, FieldLoads loads, const Source *train,
                           const Source *test)
{
    if (train->sheet && train != test)
        ((Sheet *)train->sheet)->test = test->sheet;
    loads_set_aside(cx, loads, SPLIT_TEST, test->name);
}

static bool assign_field(const DataContext *cx, FieldLoads loads, FieldLoad *load)
{
    for (int i = 0; i < load->sources.count; i++) {
        Source *source = load->sources.items[i];
        bool ok = true;
        if (source->kind == SOURCE_TABLE && is_unlabelled_test(cx, load, source))
            set_test_aside(cx, loads, load->sources.items[0], source);
        else if (source->kind == SOURCE_TABLE &&
                 (!i || load->field->column_count || !cx->journal->problem_count))
            ok = assign_source(cx, loads, load, source);
        else if (!source->sheet && load->options->selection.count && !load->field->column_count &&
                 !(load->trained && source->kind == SOURCE_IMAGES))
            ok = choice_cut_matrix(cx, load, source);
        if (!ok)
            return false;
    }
    return true;
}

/* With no images, x would take all the columns that are left. */
static void note_beside_images(const DataContext *cx, FieldLoads loads)
{
    const FieldLoad *x = loads_find(loads, "x");
    const Source *source = x && x->sources.count ? x->sources.items[0] : NULL;
    if (!source || x->trained || source->kind != SOURCE_IMAGES || !source->sheet)
        return;
    const Sheet *sheet = source->sheet;
    bool *taken = ARENA_ARRAY(cx->scratch, bool, (size_t)sheet->csv.column_count);
    find_taken(loads, source, taken);
    const Tree *keys[] = {cx->spec->holdout_group, cx->spec->holdout_time};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        int column = keys[i] ? choice_column(cx, source, keys[i]) : -1;
        if (column >= 0)
            taken[column] = true;
    }
    Columns unused = {0};
    for (int i = 0; i < sheet->csv.column_count; i++)
        if (!taken[i] && i != source->columns.items[0])
            VEC_PUSH(cx->scratch, unused, i);
    if (unused.count)
        context_note(cx,
                     "left out, as x is the images: %s; data.fields.NAME.columns makes a field of "
                     "them, which a layer reads with 'from'",
                     sheet_columns_text(cx->scratch, sheet, unused));
}

/* y is first and x is last, since x takes what the others leave. */
bool assign_columns(const DataContext *cx, FieldLoads loads)
{
    for (int turn = 0; turn < 3; turn++)
        VEC_EACH (load, loads)
            if (turn == 1 - load_is(load, "y") + load_is(load, "x") &&
                !assign_field(cx, loads, load))
                return false;
    note_beside_images(cx, loads);
    return context_check(cx);
}
