/* Files, folders and paths. A failure names the path and the cause. Reading fails with STATUS_INPUT
 * where the user can mend it (no such file, no permission, too large) and with STATUS_SYSTEM where
 * the disk failed; writing always fails with STATUS_SYSTEM. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef enum { FILE_ABSENT, FILE_REGULAR, FILE_FOLDER, FILE_SPECIAL } FileKind;

/* Follows links. FILE_ABSENT means that there certainly is no such file: where that cannot be told
 * (no permission, an I/O error), the call fails. */
bool file_kind(const char *path, FileKind *kind, Error *error);
/* Whether both exist and are one file, by whatever names. */
bool file_same(const char *path, const char *other);

#define FILE_NO_LIMIT SIZE_MAX

/* Reads a whole file or pipe, of at most `limit` bytes. The bytes are the caller's to change, are
 * aligned to 64, and have a NUL after them. */
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *bytes, Error *error);
/* The same from an open descriptor, which stays open. `name` is for messages. */
bool file_read_descriptor(Arena *arena, int descriptor, const char *name, size_t limit,
                          Bytes *bytes, Error *error);

/* Writes a file whole, or else leaves its path as it was, even if the power fails: the bytes go to
 * the sibling "NAME.tmp-PID-N", which is synced and renamed. A file that is replaced keeps its
 * permissions. A path that is a device or a pipe is simply written to. */
typedef struct {
    Arena arena;
    const char *path, *temporary;
    int descriptor;
} FileWriter;

bool file_begin(FileWriter *writer, const char *path, Error *error);
bool file_append(FileWriter *writer, const void *bytes, size_t size, Error *error);
/* Follows every file_begin that succeeded. Unless `ok`, it drops what was written and is false. */
bool file_end(FileWriter *writer, bool ok, Error *error);
/* The three at once. */
bool file_write_parts(const char *path, const Bytes *parts, int count, Error *error);
bool file_write(const char *path, const void *bytes, size_t size, Error *error);
/* If `name` is one of those temporaries, which a killed process can leave behind, the length of the
 * NAME in it; else 0. */
size_t file_temporary_stem(const char *name);
/* Writes every byte, through interruptions and short writes. On failure errno says why. */
bool descriptor_write(int descriptor, const void *bytes, size_t size);

typedef VEC(const char *) Names;

/* Into strcmp's order. */
void names_sort(Names *names);

/* Makes the folder and any parents that it lacks. */
bool folder_make(const char *path, Error *error);
/* Makes the renames and links in a folder last. */
bool folder_sync(const char *path, Error *error);
/* The names in a folder, without "." and "..", in strcmp's order. */
bool folder_list(Arena *arena, const char *path, Names *names, Error *error);

/* `path` itself if it is absolute, or if `folder` is NULL, "" or ".". */
const char *path_join(Arena *arena, const char *folder, const char *path);
/* The same, but "configs" and "../data" give "data", unless a link makes that another place. */
const char *path_follow(Arena *arena, const char *folder, const char *path);
/* "a/b.c" gives "a", and "b.c" gives ".". */
const char *path_folder(Arena *arena, const char *path);
/* "a/b.c" and "a/b.c/" give "b.c". */
const char *path_name(Arena *arena, const char *path);
/* "a/b.c" gives "b". */
const char *path_stem(Arena *arena, const char *path);
/* From the root, with links resolved as far as the path exists. */
const char *path_absolute(Arena *arena, const char *path);
/* Ignores case: path_ends_with("A.PNG", ".png"). */
bool path_ends_with(const char *path, const char *ending);
/* Whether `path` is `folder`, or anywhere inside it. */
bool path_is_under(const char *path, const char *folder);
