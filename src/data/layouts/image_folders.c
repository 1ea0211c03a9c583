/* Images in folders by class, or with no labels. */
#include "base/utf8.h"
#include "data/layouts/layout.h"

static void add_images(const DataContext *cx, const Listing *listing, const ImageFiles *images,
                       Found *found)
{
    if (images->others.count)
        context_note(cx, "%s: passed over %d file%s not named as PNG or JPEG, such as %s",
                     listing->path, images->others.count, images->others.count == 1 ? "" : "s",
                     images->others.items[0]);
    source_set_strings(source_add(cx, &found->sources, SPLIT_TRAIN, "x", listing->path),
                       SOURCE_IMAGES, images->paths);
}

/* Classes are saved as JSON, so a byte that is not UTF-8 is spelt out, as in caf\xe9. */
static const char *class_name(Arena *arena, const char *folder)
{
    Text name = {.arena = arena};
    while (*folder) {
        int length = utf8_length(folder);
        if (length)
            text_append(&name, folder, (size_t)length);
        else
            text_printf(&name, "\\x%02x", (uint8_t)*folder);
        folder += length ? length : 1;
    }
    return text_string(&name);
}

bool class_folders_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                          Found *found)
{
    (void)may_descend;
    ImageFiles images = {0};
    Names labels = {0};
    Names empty = {0};
    VEC_EACH (name, listing->folders) {
        if (!folder_images(cx->scratch, listing_path(cx->scratch, listing, *name), &images,
                           cx->error))
            return false;
        if (labels.count == images.paths.count)
            VEC_PUSH(cx->scratch, empty, listing_path(cx->scratch, listing, *name));
        const char *label = class_name(cx->scratch, *name);
        while (labels.count < images.paths.count)
            VEC_PUSH(cx->scratch, labels, label);
    }
    if (!labels.count)
        return true;
    if (empty.count)
        context_note(cx, "%s has no PNG or JPEG files, so it is not a class", empty.items[0]);
    add_images(cx, listing, &images, found);
    source_set_strings(source_add(cx, &found->sources, SPLIT_TRAIN, "y", listing->path),
                       SOURCE_WORDS, labels);
    return true;
}

bool unlabelled_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                       Found *found)
{
    (void)may_descend;
    ImageFiles images = {0};
    if (!folder_images(cx->scratch, listing->path, &images, cx->error))
        return false;
    if (images.paths.count)
        add_images(cx, listing, &images, found);
    return true;
}
