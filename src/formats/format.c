#include "formats/format.h"

#include "base/mapping.h"
#include "base/numbers.h"
#include "base/storage.h"
#include "formats/array.h"
#include "formats/cifar.h"
#include "formats/gzip.h"
#include "formats/idx.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_PROBE_BYTES = 4096 };

typedef struct {
    const char *magic;
    size_t size, offset;
    Format format;
    const char *what, *advice;
} Signature;

#define MAGIC(text) text, sizeof(text) - 1

static const char unpack[] = "unpack it first";
static const char convert_image[] = "convert it to PNG or JPEG";
static const char convert_arrays[] = "save its arrays with numpy.save, or as CSV";

static const Signature signatures[] = {
    {MAGIC("\x1f\x8b\x08"), 0, FORMAT_GZIP, "gzipped", unpack},
    {MAGIC("\x93NUMPY"), 0, FORMAT_NPY, "an NPY array", NULL},
    {MAGIC("PK\x03\x04"), 0, FORMAT_ZIP, "a zip archive (as NPZ and PyTorch files are)", NULL},
    {MAGIC("PK\x05\x06"), 0, FORMAT_ZIP, "an empty zip archive", NULL},
    {MAGIC("\x89PNG\r\n\x1a\n"), 0, FORMAT_PNG, "a PNG image", NULL},
    {MAGIC("\xff\xd8\xff"), 0, FORMAT_JPEG, "a JPEG image", NULL},
    {MAGIC("GIF87a"), 0, FORMAT_GIF, "a GIF image", NULL},
    {MAGIC("GIF89a"), 0, FORMAT_GIF, "a GIF image", NULL},
    {MAGIC("WEBPVP8"), 8, FORMAT_WEBP, "a WebP image", NULL},
    {MAGIC("II*\0"), 0, FORMAT_TIFF, "a TIFF image", NULL},
    {MAGIC("MM\0*"), 0, FORMAT_TIFF, "a TIFF image", NULL},
    {MAGIC("II+\0\x08\0"), 0, FORMAT_TIFF, "a TIFF image", NULL},
    {MAGIC("MM\0+\0\x08"), 0, FORMAT_TIFF, "a TIFF image", NULL},
    {MAGIC("version https://git-lfs"), 0, FORMAT_OTHER, "a Git LFS pointer",
     "fetch the real file with 'git lfs pull'"},
    {MAGIC("/annex/objects/"), 0, FORMAT_OTHER, "a git-annex pointer",
     "fetch the real file with 'git annex get'"},
    {MAGIC("ustar\0"), 257, FORMAT_OTHER, "a tar archive", unpack},
    {MAGIC("ustar  \0"), 257, FORMAT_OTHER, "a tar archive", unpack},
    {MAGIC("1AY&SY"), 4, FORMAT_OTHER, "compressed with bzip2", unpack},
    {MAGIC("\3757zXZ"), 0, FORMAT_OTHER, "compressed with xz", unpack},
    {MAGIC("\x28\xb5\x2f\xfd"), 0, FORMAT_OTHER, "compressed with zstd", unpack},
    {MAGIC("7z\xbc\xaf"), 0, FORMAT_OTHER, "a 7-Zip archive", unpack},
    {MAGIC("\x89HDF"), 0, FORMAT_OTHER, "an HDF5 file", convert_arrays},
    {MAGIC("PAR1\x15"), 0, FORMAT_OTHER, "a Parquet file", convert_arrays},
    {MAGIC("MATLAB 5.0"), 0, FORMAT_OTHER, "a MATLAB file", convert_arrays},
    {MAGIC("\x80\x02}"), 0, FORMAT_OTHER, "a Python pickle", convert_arrays},
    {MAGIC("\x80\x04\x95"), 0, FORMAT_OTHER, "a Python pickle", convert_arrays},
    {MAGIC("\x80\x05\x95"), 0, FORMAT_OTHER, "a Python pickle", convert_arrays},
    {MAGIC("\xd0\xcf\x11\xe0"), 0, FORMAT_OTHER, "an Excel workbook", "save it as CSV"},
    {MAGIC("ftypheic"), 4, FORMAT_OTHER, "a HEIC image", convert_image},
    {MAGIC("ftypavif"), 4, FORMAT_OTHER, "an AVIF image", convert_image},
    {MAGIC("DICM\2\0"), 128, FORMAT_OTHER, "a DICOM image", convert_image},
};

static bool is_web_page(Bytes bytes)
{
    static const char *const openings[] = {"<!doctype", "<html", "<head", "<?xml", "<!--"};
    size_t at = bytes.size >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < bytes.size && isspace(bytes.data[at]))
        at++;
    for (int i = 0; i < COUNT_OF(openings); i++)
        if (bytes.size - at >= strlen(openings[i]) &&
            strncasecmp((const char *)bytes.data + at, openings[i], strlen(openings[i])) == 0)
            return true;
    return false;
}

static bool is_text(Bytes bytes, bool with_nuls)
{
    uint64_t mark = bytes.size >= 2 ? load_unsigned(bytes.data, 2, true) : 0;
    if (mark == 0xFFFE || mark == 0xFEFF) /* UTF-16 */
        return true;
    for (size_t i = 0; i < bytes.size && i < TEXT_PROBE_BYTES; i++)
        if (bytes.data[i] < '\t' && (bytes.data[i] || !with_nuls))
            return false;
    return true;
}

static bool is_safetensors(Bytes bytes)
{
    return bytes.size > 9 && bytes.data[8] == '{' && load_unsigned(bytes.data + 4, 4, false) == 0;
}

/* "BM" alone could start a table, as in "BMI". The size of the second header follows the first. */
static bool is_bmp(Bytes bytes)
{
    return bytes.size >= 18 && memcmp(bytes.data, "BM", 2) == 0 &&
           load_unsigned(bytes.data + 14, 4, false) <= 124;
}

/* "P5" alone could start a table too, but not one whose next line or word is a size. */
static bool is_pnm(Bytes bytes)
{
    const uint8_t *at = bytes.data;
    return bytes.size > 8 && at[0] == 'P' && (at[1] == '5' || at[1] == '6') &&
           (at[2] == '\n' || at[2] == ' ') && (at[3] == '#' || isdigit(at[3]));
}

static Signature identify(Bytes bytes)
{
    if (!bytes.size)
        return (Signature){.what = "empty", .advice = "download or copy it again"};
    for (int i = 0; i < COUNT_OF(signatures); i++) {
        const Signature *known = &signatures[i];
        if (bytes.size >= known->offset + known->size &&
            memcmp(bytes.data + known->offset, known->magic, known->size) == 0)
            return *known;
    }
    if (is_bmp(bytes))
        return (Signature){.format = FORMAT_BMP, .what = "a BMP image"};
    if (is_pnm(bytes))
        return (Signature){.format = FORMAT_PNM, .what = "a PGM or PPM image"};
    if (is_web_page(bytes))
        return (Signature){.what = "an HTML page",
                           .advice = "the download failed, so fetch the file itself again"};
    /* CIFAR has no magic, and its first pixels may happen to look like text or like IDX. */
    bool text = is_text(bytes, false);
    if ((!text || bytes.size > 2 * (size_t)TEXT_PROBE_BYTES) && cifar_label_bytes(bytes) &&
        !idx_is_whole(bytes))
        return (Signature){.format = FORMAT_CIFAR, .what = "a CIFAR batch"};
    if (text)
        return (Signature){.format = FORMAT_TEXT, .what = "text"};
    if (idx_has_magic(bytes))
        return (Signature){.format = FORMAT_IDX, .what = "an IDX array"};
    if (is_safetensors(bytes))
        return (Signature){.format = FORMAT_SAFETENSORS, .what = "a safetensors file"};
    if (is_text(bytes, true) && memchr(bytes.data, '\n', bytes.size) &&
        isprint(bytes.data[bytes.size > 1 && !bytes.data[0]]))
        return (Signature){.format = FORMAT_TEXT, .what = "text"}; /* in UTF-16, most likely */
    return (Signature){.what = "in an unknown format", .advice = "it may be truncated or damaged"};
}

Format format_of(Bytes bytes)
{
    return identify(bytes).format;
}

bool format_refuse(const char *name, Bytes bytes, const char *wanted, Error *error)
{
    Signature found = identify(bytes);
    return error_set(error, STATUS_INPUT, "%s: the file is %s, not %s%s%s", name, found.what,
                     wanted, found.advice ? "; " : "", found.advice ? found.advice : "");
}

bool format_parse_json(Arena *arena, const char *name, Bytes bytes, const Json **json, Error *error)
{
    size_t mark = bytes.size >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (json_parse(arena, (const char *)bytes.data + mark, bytes.size - mark, json, error))
        return true;
    return format_of(bytes) == FORMAT_TEXT ? error_prefix(error, "%s", name)
                                           : format_refuse(name, bytes, "JSON", error);
}

/* A file that fits is copied, since it may then be rewritten without harm to a run. So is text,
 * which is parsed in place. */
static bool read_plain(Arena *arena, int descriptor, const char *path, bool text, Bytes *bytes,
                       Error *error)
{
    struct stat status;
    if (text || fstat(descriptor, &status) != 0 || storage_fits((double)status.st_size))
        return file_read_descriptor(arena, descriptor, path, FILE_NO_LIMIT, bytes, error);
    *bytes = (Bytes){mapping_open(arena, descriptor, status.st_size, false, path, error),
                     (size_t)status.st_size};
    return bytes->data;
}

bool format_read(Arena *arena, const char *path, Bytes *bytes, Error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno(error, errno == EIO ? STATUS_SYSTEM : STATUS_INPUT, "cannot read %s",
                           path);
    uint8_t start[TEXT_PROBE_BYTES];
    ssize_t got = pread(descriptor, start, sizeof start, 0);
    Format format = format_of((Bytes){start, (size_t)max64(got, 0)});
    if (format == FORMAT_GZIP || (got < 0 && errno == ESPIPE)) /* a pipe cannot be peeked at */
        return gzip_read(arena, descriptor, path, bytes, error);
    bool ok = read_plain(arena, descriptor, path, format == FORMAT_TEXT, bytes, error);
    close(descriptor);
    return ok;
}
