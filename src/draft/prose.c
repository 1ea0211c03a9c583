#include "draft/prose.h"

#include "base/numbers.h"
#include "data/layouts/folders.h"
#include "data/layouts/roles.h"
#include "formats/format.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define AS_RUNNING_TEXT "to learn it as running text, add data.text.window=64"

enum { JUDGED_BYTES = 1 << 16, SEVERAL_COMMAS = 4, TEXTS_IN_A_CLASS = 10 };

static bool has_ending(const char *path, const char *ending)
{
    size_t length = strlen(path) - (path_ends_with(path, ".gz") ? strlen(".gz") : 0);
    return length >= strlen(ending) &&
           strncasecmp(path + length - strlen(ending), ending, strlen(ending)) == 0;
}

typedef struct {
    int64_t digits, letters;
    int commas;
    bool is_delimited; /* by a tab, or by a mark with no space after it */
} Line;

static Line judge_line(const char *text, size_t length)
{
    Line line = {0};
    for (size_t i = strspn(text, " \t"); i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        line.digits += isdigit(byte) != 0;
        line.letters += isalpha(byte) || byte > INT8_MAX;
        line.commas += byte == ',';
        line.is_delimited |=
            byte == '\t' || (strchr(",;|", byte) && !isspace((uint8_t)text[i + 1]));
    }
    return line;
}

/* In a table nearly every line is delimited or has the same several commas, or else it is largely
 * digits. */
static bool is_prose(const char *text)
{
    int64_t lines = 0;
    int64_t rows = 0;
    Line all = {0};
    for (const char *at = text; *at && at - text < JUDGED_BYTES; at += strspn(at, "\r\n")) {
        size_t length = strcspn(at, "\r\n");
        Line line = judge_line(at, (size_t)min64((int64_t)length, JUDGED_BYTES));
        lines++;
        rows += line.is_delimited || (line.commas >= SEVERAL_COMMAS && line.commas == all.commas);
        all = (Line){all.digits + line.digits, all.letters + line.letters, .commas = line.commas};
        at += length;
    }
    return 3 * all.digits < all.letters && (lines < 3 || 10 * rows < 9 * lines);
}

static bool is_named_as_data(const char *path)
{
    static const char *const endings[] = {".csv", ".tsv", ".data", ".npy", ".npz", "ubyte"};
    for (int i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(path, endings[i]))
            return true;
    return false;
}

static bool is_corpus_file(const char *path)
{
    if (is_named_as_data(path) || has_ending(path, ".json"))
        return false;
    Arena arena = {0};
    Bytes bytes = {0};
    bool is_corpus = format_read(&arena, path, &bytes, &(Error){0});
    if (is_corpus && has_ending(path, ".bin"))
        is_corpus = format_of(bytes) != FORMAT_CIFAR;
    else if (is_corpus && !has_ending(path, ".jsonl"))
        is_corpus = (format_of(bytes) == FORMAT_TEXT || has_ending(path, ".md")) &&
                    is_prose((const char *)bytes.data);
    arena_free(&arena);
    return is_corpus;
}

static bool is_about_data(const char *name)
{
    static const char *const starts[] = {"readme", "license", "licence", "copying"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* The largest file speaks for a folder, unless the folder has tables, arrays or many images. */
static bool is_corpus_folder(Arena *arena, const char *path)
{
    ImageFiles files = {0};
    if (!folder_images(arena, &(ImageOptions){0}, path, &files, &(Error){0}))
        return false;
    /* A set of images often has a text file beside each. */
    if (2 * files.paths.count >= files.others.count)
        return false;
    const char *largest = NULL;
    off_t most = 0;
    VEC_EACH (file, files.others) {
        struct stat status;
        if (is_named_as_data(*file))
            return false;
        if (!is_about_data(path_name(arena, *file)) && stat(*file, &status) == 0 &&
            status.st_size > most) {
            largest = *file;
            most = status.st_size;
        }
    }
    return largest && is_corpus_file(largest);
}

/* Whether it, or its folder of a split, has several folders of many .txt files. */
static bool has_class_folders(Arena *arena, const char *path)
{
    int classes = 0;
    Names folders = subfolders_of(arena, path);
    VEC_EACH (name, folders) {
        Listing inner = {0};
        if (!listing_read(arena, path_join(arena, path, *name), &inner, &(Error){0}))
            continue;
        if (role_of(*name).split == SPLIT_TRAIN)
            return has_class_folders(arena, inner.path);
        classes += role_of(*name).split < 0 && inner.files.count >= TEXTS_IN_A_CLASS &&
                   has_ending(inner.files.items[0], ".txt");
    }
    return classes > 1;
}

bool prose_recognize(Arena *arena, const DraftRequest *request, bool *is_corpus, Error *error)
{
    *is_corpus = false;
    for (int i = 0; i < request->overrides.count; i++)
        *is_corpus |= strncmp(request->overrides.items[i], "data.text", strlen("data.text")) == 0;
    FileKind kind = FILE_ABSENT;
    if (*is_corpus || request->target || request->horizon ||
        !file_kind(request->path, &kind, &(Error){0}))
        return true;
    *is_corpus = kind == FILE_FOLDER ? is_corpus_folder(arena, request->path)
                                     : kind == FILE_REGULAR && is_corpus_file(request->path);
    return !*is_corpus || kind != FILE_FOLDER || !has_class_folders(arena, request->path) ||
           error_set(error, STATUS_INPUT,
                     "%s has its texts in folders that may be classes; to classify them, make a "
                     "table with a column of texts and one of labels, or " AS_RUNNING_TEXT,
                     request->path);
}

bool prose_advise(Arena *arena, const DraftRequest *request, Error *error)
{
    if (request->target || request->horizon || !has_ending(request->path, ".txt"))
        return false;
    return error_set(error, error->status, "%s; or " AS_RUNNING_TEXT,
                     arena_string(arena, error->message));
}
