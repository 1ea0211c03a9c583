#include "data/layouts/image_sources.h"

#include "base/utf8.h"
#include "data/layouts/names.h"

#include <string.h>

enum { LARGEST_LIST = 1 << 30 };

const char *listing_train_folder(Arena *arena, const Listing *listing)
{
    VEC_EACH (name, listing->folders)
        if (name_role(arena, *name).split == SPLIT_TRAIN)
            return *name;
    return NULL;
}

bool images_below(const DataContext *cx, const char *path, ImageFiles *images)
{
    return folder_images(cx->scratch, &cx->spec->images, path, images, cx->error);
}

void images_note_others(const DataContext *cx, const char *path, const ImageFiles *images)
{
    if (images->others.count)
        context_note(cx, "%s: passed over %d file%s not named as images, such as %s", path,
                     images->others.count, plural(images->others.count), images->others.items[0]);
}

Source *found_add_images(const DataContext *cx, Found *found, SplitId split, const char *field,
                         const char *name, Names paths)
{
    Source *source = source_add(cx, &found->sources, split, field, name);
    source_set_strings(source, SOURCE_IMAGES, paths);
    return source;
}

static const char *spell_out(Arena *arena, const char *label)
{
    if (utf8_valid_length(label, strlen(label)) == strlen(label))
        return label;
    Text name = {.arena = arena};
    while (*label) {
        int length = utf8_length(label);
        if (length)
            text_append(&name, label, (size_t)length);
        else
            text_printf(&name, "\\x%02x", (uint8_t)*label);
        label += length ? length : 1;
    }
    return text_string(&name);
}

void found_add_labels(const DataContext *cx, Found *found, SplitId split, const char *name,
                      Names labels)
{
    VEC_EACH (label, labels)
        *label = spell_out(cx->scratch, *label);
    source_set_strings(source_add(cx, &found->sources, split, "y", name), SOURCE_WORDS, labels);
}

bool list_read(const DataContext *cx, const char *path, Csv *list, Error *error)
{
    CsvOptions options = {.encoding = cx->spec->encoding};
    options.header = path_ends_with(path, ".txt") ? CSV_HEADER_ABSENT : CSV_HEADER_AUTO;
    Bytes bytes;
    return file_read(cx->scratch, path, LARGEST_LIST, &bytes, error) &&
           csv_parse(cx->scratch, path, bytes, &options, list, error);
}
