#include "data/invent.h"

#include "base/memory.h"
#include "base/random.h"
#include "data/shapes.h"
#include "data/statistics.h"
#include "data/text/published.h"
#include "data/text/tokens.h"

#include <string.h>

enum { INVENTED_SAMPLES = 16384, INVENTED_BYTES = 64 << 20 };

static bool is_published_text(const DataContext *cx, const char *field)
{
    return cx->spec->tokenizer && strcmp(field, "x") == 0;
}

static bool describe_text(const DataContext *cx, FieldLoad *load)
{
    Field *field = load->field;
    if (load->options->shape.count != 1)
        return error_at(cx->error, tree_position(load->options->tree, "shape"),
                        "the shape of a text is its most tokens, such as [64]");
    field->rank = 1;
    field->dim[0] = load->options->shape.items[0];
    field->has_void = load->categorical = true;
    if (!published_tokens_take(cx, field))
        return false;
    tokens_choose_storage(field);
    return true;
}

/* With no table to look in, the columns can only be one for each value. */
static void name_values(const DataContext *cx, const FieldSpec *options, Field *field)
{
    if (field->rank != 1 || field->classes.count || options->selection.count != field->dim[0])
        return;
    FieldColumn *columns = ARENA_ARRAY(cx->arena, FieldColumn, options->selection.count);
    for (int i = 0; i < options->selection.count; i++)
        columns[i] = (FieldColumn){arena_string(cx->arena, options->selection.items[i]->text), i,
                                   "number", .first = i, .width = 1};
    field->columns = columns;
    field->column_count = options->selection.count;
}

static bool describe_from_config(const DataContext *cx, FieldLoad *load)
{
    Field *field = load->field;
    if (is_published_text(cx, field->name))
        return describe_text(cx, load);
    if (load->options->standardize && !cx->request->may_invent)
        return error_at(
            cx->error, tree_position(load->options->tree, "standardize"),
            "'standardize' needs the training data; name that, or give 'mean' and 'std'");
    if (!shape_take_stated(cx, load))
        return false;
    field->classes = load->options->classes;
    if (load_is(load, "y"))
        name_values(cx, load->options, field);
    /* Whoever asks for no scaling may have floats to give, that are prepared already. */
    bool takes_floats = cx->spec->series || (load->options->scale == 1 && !cx->request->may_invent);
    field->bytes = load->categorical ? field->classes.count <= UINT8_MAX + 1
                                     : field->rank >= 2 && !takes_floats;
    field->white = field->bytes && !load->categorical ? UINT8_MAX : 1;
    field->scale = load->options->scale != 0 ? load->options->scale : 1.0 / field->white;
    return true;
}

static bool invent_rows(const DataContext *cx, FieldLoad *load, int64_t samples)
{
    const Field *field = load->field;
    void *rows = memory_take(cx->arena, samples, field_row_bytes(field), field->name, cx->error);
    uint32_t levels = field->classes.count ? (uint32_t)field->classes.count : UINT8_MAX + 1;
    float unit = field->classes.count ? 1 : 1.0F / UINT8_MAX;
    int64_t count = rows ? samples * field_size(field) : 0;
    uint32_t salt = random_scramble((uint32_t)load->index + 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t level = (uint64_t)random_scramble((uint32_t)i + salt) * levels >> 32;
        if (field->bytes || field->integer_bytes)
            tokens_store(field, rows, i, (int32_t)level);
        else
            ((float *)rows)[i] = (float)level * unit;
    }
    load->rows[SPLIT_TRAIN] = rows;
    return rows != NULL;
}

bool invent_samples(const DataContext *cx, FieldLoads *loads, int64_t *count)
{
    *count = 0;
    Names names = {0};
    VEC_EACH (options, cx->spec->fields) {
        bool label = names_contain(cx->request->labels, options->name) &&
                     !is_published_text(cx, options->name);
        if (!options->classes.count && (label || !options->shape.count))
            return true;
        VEC_PUSH(cx->scratch, names, options->name);
    }
    bool lacks_y = names_contain(cx->request->labels, "y") && !names_contain(names, "y");
    if (!names.count || lacks_y || (names.count == 1 && names_contain(names, "y")))
        return true;
    *loads = loads_declare(cx, names);
    int64_t row_bytes = 1;
    VEC_EACH (load, *loads) {
        if (!load->trained && !describe_from_config(cx, load))
            return false;
        row_bytes += field_row_bytes(load->field);
    }
    int64_t batch_size = max64(1, cx->request->batch_size);
    int64_t wanted =
        cx->request->may_invent ? min64(INVENTED_BYTES / row_bytes, INVENTED_SAMPLES) : 1;
    *count = max64(1, wanted / batch_size) * batch_size;
    VEC_EACH (load, *loads)
        if (!invent_rows(cx, load, *count) || (!load->trained && !statistics_fit(cx, load, *count)))
            return false;
    return true;
}
