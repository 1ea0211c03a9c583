#include "data/dataset.h"
#include "data/tables/moment.h"
#include "data/tables/quantity.h"
#include "draft/draft.h"
#include "fuzz/targets.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* One cell of a table, as an amount and as a date. */
bool fuzz_cell(Arena *arena, Bytes input, Error *error)
{
    (void)arena;
    const char *cell = (const char *)input.data;
    bool is_read = quantity_is_blank(cell);
    for (const char *mark = ".,"; *mark; mark++) {
        Quantity quantity;
        if (!quantity_parse(cell, *mark, &quantity))
            continue;
        PROMISE(!isnan(quantity.value) && memchr(quantity.unit, 0, sizeof quantity.unit));
        is_read = true;
    }
    Moment moment;
    bool is_moment = moment_parse(cell, &moment);
    for (DateOrder order = DATES_DAY_FIRST; is_moment && order <= DATES_YEAR_FIRST; order++)
        PROMISE(!(fabs(moment_seconds(&moment, order)) > 1e12));
    return is_read || is_moment || error_set(error, STATUS_INPUT, "the cell is only a word");
}

/* A path at which the input can be read, until `file` is closed. */
static const char *path_to(Arena *arena, Bytes input, int *file)
{
    *file = memfd_create("input", 0);
    PROMISE(*file >= 0 && descriptor_write(*file, input.data, input.size));
    return arena_format(arena, "/proc/self/fd/%d", *file);
}

/* What loads must load again from its saved description, to the same rows. */
static bool load_twice(Arena *arena, const char *members, DataRequest request, Error *error)
{
    Config config;
    DataSpec spec;
    Dataset dataset;
    const char *text = arena_format(arena, "data: {%s}", members);
    PROMISE(config_parse(&config, arena, "config", text, (Overrides){0}, error) &&
            data_spec_read(&config, tree_get(config.root, "data"), &spec, error));
    if (!dataset_load(arena, &spec, &request, &dataset, error))
        return false;
    uint64_t checksum = dataset_checksum(&dataset);
    if (!fields_from_json(arena, fields_to_json(arena, dataset.fields), &request.trained, error) ||
        !dataset_load(arena, &spec, &request, &dataset, error))
        BUG("%s", error->message);
    PROMISE(dataset_checksum(&dataset) == checksum);
    return true;
}

/* From the bytes of one file to fields and rows, with a mix of options that its size picks. */
bool fuzz_dataset(Arena *arena, Bytes input, Error *error)
{
    static const char *const policies[] = {"auto", "error", "drop", "mean", "auto, holdout: 0.3"};
    int file = -1;
    const char *members = arena_format(
        arena, "path: %s, missing: %s, fields: {x: {standardize: true}, y: {column: -1}}",
        path_to(arena, input, &file), policies[input.size % COUNT_OF(policies)]);
    DataRequest request = {.threads = 1};
    if (input.size % 2)
        VEC_PUSH(arena, request.labels, "y");
    bool loaded = load_twice(arena, members, request, error);
    close(file);
    return loaded;
}

static bool load_file_twice(Arena *arena, Bytes input, const char *members, Error *error)
{
    int file = -1;
    members = arena_format(arena, "path: %s, %s", path_to(arena, input, &file), members);
    bool loaded = load_twice(arena, members, (DataRequest){.threads = 1}, error);
    close(file);
    return loaded;
}

bool fuzz_series(Arena *arena, Bytes input, Error *error)
{
    static const char *const choices[] = {
        "series: {lookback: 2, horizon: 1}, holdout: 0.3",
        "series: {lookback: 1, horizon: 2, gaps: fill}, fields: {x: {standardize: true}}",
        "series: {lookback: 1, horizon: 1, time: 0, splits: [2, 1, 1]}, missing: drop",
    };
    return load_file_twice(arena, input, choices[input.size % COUNT_OF(choices)], error);
}

bool fuzz_text_column(Arena *arena, Bytes input, Error *error)
{
    return load_file_twice(arena, input, "fields: {x: {column: 0, tokens: words}}", error);
}

/* Whatever a table's columns are called, its draft is a config. */
bool fuzz_draft(Arena *arena, Bytes input, Error *error)
{
    int file = -1;
    DraftRequest request = {.path = path_to(arena, input, &file)};
    const char *yaml = NULL;
    bool drafted = draft_make(arena, &request, sink_silent(), &yaml, error);
    close(file);
    Config config;
    DataSpec spec;
    if (drafted && !(config_parse(&config, arena, "draft", yaml, (Overrides){0}, error) &&
                     data_spec_read(&config, tree_get(config.root, "data"), &spec, error)))
        BUG("%s, in\n%s", error->message, yaml);
    return drafted;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

/* Each line is a file's path, and after a colon its text, with semicolons for line ends. A file
 * with no text is a picture of one pixel. */
static void write_files(Arena *arena, const char *folder, char *lines)
{
    static const char pixel[] =
        "GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;";
    for (char *line = strsep(&lines, "\n"); line; line = strsep(&lines, "\n")) {
        const char *name = strsep(&line, ":");
        if (!*name || *name == '/' || strstr(name, ".."))
            continue;
        for (char *end = line; end && (end = strchr(end, ';'));)
            *end = '\n';
        const char *path = path_join(arena, folder, name);
        Error ignored;
        FILE *file = folder_make(path_folder(arena, path), &ignored) ? fopen(path, "we") : NULL;
        if (!file)
            continue;
        fwrite(line ? line : pixel, 1, line ? strlen(line) : sizeof pixel - 1, file);
        fclose(file);
    }
}

/* The layouts of image sets, with their lists, tables and file names. */
bool fuzz_image_set(Arena *arena, Bytes input, Error *error)
{
    char outer[] = "/tmp/nntrain-fuzz-XXXXXX";
    PROMISE(mkdtemp(outer));
    /* Pictures are looked for near a table, so its folder must have no neighbours. */
    const char *folder = path_join(arena, outer, "in/set");
    PROMISE(folder_make(folder, error));
    write_files(arena, folder, arena_string(arena, (const char *)input.data));
    bool loaded = load_twice(arena, arena_format(arena, "path: %s, images: {cache: false}", folder),
                             (DataRequest){.threads = 1}, error);
    nftw(outer, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return loaded;
}

static ArchitectureFiles shipped_architectures(Arena *arena, Error *error)
{
    Names names = {0};
    ArchitectureFiles files = {0};
    PROMISE(folder_list(arena, "architectures", &names, error));
    VEC_EACH (name, names) {
        const char *path = path_join(arena, "architectures", *name);
        Bytes text = {0};
        PROMISE(file_read(arena, path, FILE_NO_LIMIT, &text, error));
        VEC_PUSH(arena, files, (ArchitectureFile){path, (const char *)text.data});
    }
    return files;
}

/* The settings of a published model. It has no weights, which a draft looks for last. */
bool fuzz_published(Arena *arena, Bytes input, Error *error)
{
    char folder[] = "/tmp/nntrain-fuzz-XXXXXX";
    PROMISE(mkdtemp(folder));
    write_files(arena, folder, arena_string(arena, (const char *)input.data));
    DraftRequest request = {.from = folder, .architectures = shipped_architectures(arena, error)};
    const char *yaml = NULL;
    bool drafted = draft_make(arena, &request, sink_silent(), &yaml, error);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return drafted || strstr(error->message, "has no model.safetensors");
}
