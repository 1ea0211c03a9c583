#include "train/run_mark.h"

#include "base/table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "# nntrain run "
#define MARK_FORMAT ", format "
#define MARK_TEXT ", text "

enum { MARK_MOST_BYTES = 64 };

/* A mark that names no format is of the first. */
static void parse_mark(const char *line, RunMark *mark)
{
    if (strncmp(line, MARK, strlen(MARK)) != 0)
        return;
    char *rest = NULL;
    mark->identity = strtoull(line + strlen(MARK), &rest, 16);
    bool has_format = strncmp(rest, MARK_FORMAT, strlen(MARK_FORMAT)) == 0;
    mark->began = has_format ? (int)strtol(rest + strlen(MARK_FORMAT), NULL, 10) : 1;
}

bool run_mark_read(Arena *arena, const char *folder, RunMark *mark, Error *error)
{
    *mark = (RunMark){.folder = folder};
    const char *path = path_join(arena, folder, RUN_CONFIG);
    FileKind kind = FILE_ABSENT;
    if (!file_kind(path, &kind, error))
        return false;
    if (kind != FILE_REGULAR)
        return true;
    struct stat info;
    char line[MARK_MOST_BYTES + 1] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = file >= 0 && fstat(file, &info) == 0 && read(file, line, MARK_MOST_BYTES) >= 0;
    if (ok)
        mark->written = (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec;
    else
        error_fill_errno(error, STATUS_SYSTEM, "cannot read %s", path);
    if (file >= 0)
        close(file);
    parse_mark(line, mark);
    return ok;
}

/* The end of the mark's line: a hash of the text below it, which shows if that has been edited. */
static const char *seal(Arena *arena, const char *config)
{
    return arena_format(arena, MARK_TEXT "%08" PRIx32 "\n",
                        (uint32_t)hash_bytes(0, config, strlen(config)));
}

bool run_mark_is_untouched(const char *text, const char *saved)
{
    const char *newline = strchr(text, '\n');
    if (!newline || strncmp(text, MARK, strlen(MARK)) != 0)
        return false;
    Arena arena = {0};
    const char *body = newline + 1;
    bool is_untouched =
        (saved && strcmp(body, saved) == 0) ||
        path_ends_with(arena_substring(&arena, text, (size_t)(body - text)), seal(&arena, body));
    arena_free(&arena);
    return is_untouched;
}

bool run_mark_write(const char *folder, RunMark mark, const char *config, Error *error)
{
    Arena arena = {0};
    const char *text = arena_format(&arena, MARK "%016" PRIx64 MARK_FORMAT "%d%s%s", mark.identity,
                                    mark.began, seal(&arena, config), config);
    bool ok = file_write(path_join(&arena, folder, RUN_CONFIG), text, strlen(text), error);
    arena_free(&arena);
    return ok;
}
