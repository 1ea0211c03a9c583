#include "data/images/options.h"

#include "formats/picture.h"

#include <string.h>
#include <strings.h>

static const Option image_options[] = {
    OPTION_SOURCE(ImageOptions, tree),
    OPTION(ImageOptions, labels, CHOICE,
           "Where the labels are: in the names of `folders`, or in the files' `names`. By default "
           "it is worked out, and they may also be in a list, a table or masks.",
           .choices = CHOICES("auto", "folders", "names")),
    OPTION(ImageOptions, pattern, STRING,
           "A POSIX extended regular expression whose first group is the label in a file's name, "
           "such as `^([0-9]+)_`. One that has a `/` is matched against the file's path."),
    OPTION(ImageOptions, endings, STRINGS,
           "The endings of the files that are read in a folder, such as `[png, jpg]`. By default, "
           "those of PNG, JPEG, BMP, GIF, TIFF, WebP, PGM and PPM."),
    OPTION_NAMED("void", ImageOptions, voids, STRINGS,
                 "The values or colours (`'#e0e0c0'`) of a mask that count for nothing, or `none`. "
                 "By default 255, if the other values are 0 to k with k at least 1."),
    OPTION(ImageOptions, pairing, CHOICE,
           "How the files of two fields go together: by `name`, the default, or in sorted `order`.",
           .choices = CHOICES("name", "order")),
    OPTION(ImageOptions, damaged, CHOICE,
           "Whether files that cannot be read are an `error`, the default, or their samples are "
           "left out. Either way they are named.",
           .choices = CHOICES("error", "drop")),
    OPTION(ImageOptions, exif, CHOICE,
           "Which images are turned as their Exif data says. By default `all`.",
           .choices = CHOICES("all", "not_png", "none")),
    OPTION(ImageOptions, cache, CHOICE,
           "Whether decoded images are kept on disk for the next run. By default a split is, from "
           "2,000 files or 16 MiB on.",
           .choices = CHOICES("auto", "true", "false")),
};

const Schema image_options_schema =
    SCHEMA("images", ImageOptions, image_options, .help = "How image files are found and read.");

bool image_options_accept(const ImageOptions *options, const char *name)
{
    const char *point = strrchr(name, '.');
    for (int i = 0; point && i < options->endings.count; i++) {
        const char *ending = options->endings.items[i];
        if (strcasecmp(point + 1, ending + (ending[0] == '.')) == 0)
            return true;
    }
    return !options->endings.count && picture_name(name);
}
