#include "data/cases.h"

#include "support/data_files.h"
#include "support/test.h"

#include <string.h>
#include <unistd.h>

enum { VALUES_SHOWN = 24 };

void case_enter(Arena *arena, const DataCase *row)
{
    test_context("%s", row->why);
    Error error;
    const char *folder = path_join(arena, test_folder(), row->why);
    CHECK_OK(folder_make(folder, &error), error);
    for (int i = 0; i < COUNT_OF(row->files) && row->files[i]; i += 2)
        test_data_file(arena, path_join(arena, row->why, row->files[i]), row->files[i + 1]);
    CHECK(chdir(folder) == 0);
}

DataSpec *case_spec(Arena *arena, const char *members, Error *error)
{
    Config *config = ARENA_NEW(arena, Config);
    DataSpec *spec = ARENA_NEW(arena, DataSpec);
    const char *text = arena_format(arena, "data: {%s}", members);
    CHECK_OK(config_parse(config, arena, "c.yaml", text, (Overrides){0}, error), *error);
    return data_spec_read(config, tree_get(config->root, "data"), spec, error) ? spec : NULL;
}

bool case_load(Arena *arena, const DataCase *row, DataRequest request, Dataset *dataset,
               Error *error)
{
    if (!row->regression)
        VEC_PUSH(arena, request.labels, "y");
    DataSpec *spec = case_spec(arena, row->config, error);
    return spec && dataset_load(arena, spec, &request, dataset, error);
}

static void put_field(Text *text, const Dataset *dataset, int index)
{
    const Field *field = &dataset->fields.items[index];
    text_printf(text, "%s%s%s", index ? "; " : "", field->name,
                dims_text(text->arena, field->dim, field->rank));
    if (field->classes.count)
        text_printf(text, " (%s)", classes_text(text->arena, &field->classes));
    for (int id = 0; id < SPLIT_COUNT; id++) {
        const Split *split = &dataset->splits[id];
        int64_t count = split->count && split->rows[index] ? split->count * field_size(field) : 0;
        if (count)
            text_printf(text, " %s", split_name((SplitId)id));
        for (int64_t i = 0; i < count && count <= VALUES_SHOWN; i++) {
            const void *row = split_row(split, field, index, i / field_size(field));
            float stored = field_stored(field, row, i % field_size(field));
            text_printf(text, " %.4g", field_normalize(field, i % field_size(field), stored));
        }
        if (count > VALUES_SHOWN)
            text_printf(text, " %d samples", (int)split->count);
    }
}

void case_compare(Arena *arena, const Dataset *dataset, const Error *error, const char *wanted)
{
    if (!dataset) {
        if (wanted[0] != '!' || error->status != STATUS_INPUT)
            FAIL("%s", error->message);
        CHECK_CONTAINS(error->message, wanted + 1);
        return;
    }
    Text text = {.arena = arena};
    for (int i = 0; i < dataset->fields.count; i++)
        put_field(&text, dataset, i);
    size_t fields_length = text.length;
    VEC_EACH (note, dataset->notes)
        text_printf(&text, "; note: %s", *note);
    const char *found = text_string(&text);
    const char *part = strstr(wanted, " ~");
    if (part) {
        CHECK_STRING(arena_substring(arena, found, fields_length),
                     arena_substring(arena, wanted, (size_t)(part - wanted)));
        CHECK_CONTAINS(found + fields_length, part + strspn(part, " ~"));
        return;
    }
    if (path_ends_with(wanted, "..."))
        found = arena_format(arena, "%.*s...", (int)strlen(wanted) - 3, found);
    CHECK_STRING(found, wanted);
}

bool case_check(Arena *arena, const DataCase *row, DataRequest request, Dataset *dataset)
{
    Error error;
    case_enter(arena, row);
    bool ok = case_load(arena, row, request, dataset, &error);
    case_compare(arena, ok ? dataset : NULL, &error, row->wanted);
    return ok;
}

void cases_check(Arena *arena, const DataCase *rows, int count)
{
    for (const DataCase *row = rows; row < rows + count; row++) {
        Dataset dataset;
        Dataset again;
        Error error;
        if (!case_check(arena, row, (DataRequest){.threads = 2}, &dataset))
            continue;
        const char *saved = fields_to_json(arena, dataset.fields);
        DataRequest request = {.threads = 1};
        CHECK_OK(fields_from_json(arena, saved, &request.trained, &error), error);
        CHECK_OK(case_load(arena, row, request, &again, &error), error);
        CHECK_STRING(fields_to_json(arena, again.fields), saved);
        CHECK(dataset_checksum(&again) == dataset_checksum(&dataset));
    }
}
