/* Images beside a list or a table of their labels: Caffe's train.txt and val.txt, Tiny ImageNet's
 * val_annotations.txt, or a competition's labels.csv beside its folders train and test. */
#include "data/images/finder.h"
#include "data/layouts/image_sources.h"
#include "data/layouts/names.h"
#include "data/layouts/roles.h"
#include "formats/picture.h"

#include <string.h>

enum { MOST_CANDIDATES = 16 };

typedef struct {
    Csv csv;
    int column; /* that names the pictures */
    Finder finder;
    int rank;          /* the lower, the more its name promises labels */
    const char *rival; /* another of the same rank, or NULL */
} List;

/* Such as HAM10000_images_part_1 or images_001, of a set that was too large for one archive. */
static bool is_part(Arena *arena, const char *name)
{
    Names words = name_words(arena, name);
    if (words.count < 2 || word_kind(words.items[words.count - 1]) != WORD_NUMBER)
        return false;
    const char *word = words.items[words.count - 2];
    return word_kind(word) == WORD_PICTURES || !strcmp(word, "part") || !strcmp(word, "batch");
}

/* Where the pictures are in folders by class, a table beside those only repeats them. */
static bool is_in_class_folder(const DataContext *cx, const Listing *listing, List *list)
{
    const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)list->csv.column_count);
    csv_cells(&list->csv, 0, cells);
    const char *folder =
        path_folder(cx->scratch, finder_path(cx, &list->finder, cells[list->column]));
    const char *above = path_folder(cx->scratch, folder);
    return !file_same(folder, listing->path) &&
           !is_part(cx->scratch, path_name(cx->scratch, folder)) &&
           !name_is_generic(cx->scratch, path_name(cx->scratch, folder)) &&
           subfolders_of(cx->scratch, above).count > 1 &&
           name_role(cx->scratch, path_name(cx->scratch, folder)).split < 0;
}

static bool read_list(const DataContext *cx, const Listing *listing, const char *name, List *list)
{
    NameRole role = name_role(cx->scratch, path_stem(cx->scratch, name));
    *list = (List){.rank = role.other_count - role.masks};
    if (strcasestr(name, "submission"))
        return false;
    const char *path = listing_path(cx->scratch, listing, name);
    Error cause;
    bool is_table = list_read(cx, path, &list->csv, &cause);
    list->column = is_table && list->csv.column_count > 1 ? finder_column(cx, &list->csv) : -1;
    if (list->column < 0 || !finder_open(cx, &list->csv, list->column, &list->finder)) {
        /* The set would otherwise seem to have no labels, for no reason that is given. */
        if (!is_table && role_is_table(name) && role.split < 0)
            context_note(cx, "passed over a table that cannot be read: %s", cause.message);
        else if (role_is_table(name) && role.masks && !role.other_count && role.split < 0)
            context_note(cx, "%s has no column that names the images near it", path);
        return false;
    }
    return list->finder.is_found && (role.split >= 0 || !is_in_class_folder(cx, listing, list) ||
                                     data_spec_field(cx->spec, "y")->selection.count);
}

/* Each line of a .txt is a picture and then its label or its mask. The rest is not used. */
static void add_lines(const DataContext *cx, List *list, SplitId split, Found *found)
{
    const Csv *csv = &list->csv;
    const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)csv->column_count);
    int target = list->column == 0;
    Finder masks;
    csv_cells(csv, 0, cells);
    bool has_masks = picture_name(cells[target]) && finder_open(cx, csv, target, &masks);
    Names pictures = {0};
    Names targets = {0};
    for (int64_t row = 0; row < csv->row_count; row++) {
        csv_cells(csv, row, cells);
        VEC_PUSH(cx->scratch, pictures, finder_path(cx, &list->finder, cells[list->column]));
        VEC_PUSH(cx->scratch, targets,
                 has_masks ? finder_path(cx, &masks, cells[target]) : cells[target]);
    }
    found_add_images(cx, found, split, "x", csv->name, pictures)->is_paired = true;
    if (has_masks)
        found_add_images(cx, found, split, "y", csv->name, targets)->are_masks = true;
    else
        found_add_labels(cx, found, split, csv->name, targets);
}

static bool is_list_name(const char *name)
{
    return path_ends_with(name, ".txt") || path_ends_with(name, ".csv") ||
           path_ends_with(name, ".tsv");
}

static bool holds_pictures(const Listing *listing)
{
    VEC_EACH (name, listing->files)
        if (picture_name(*name))
            return true;
    return listing->folders.count > 0;
}

bool image_lists_layout(const DataContext *cx, const Listing *listing, bool may_descend,
                        Found *found)
{
    (void)may_descend;
    if (cx->spec->images.labels != LABELS_AUTO || !holds_pictures(listing))
        return true;
    List lists[SPLIT_COUNT] = {0};
    int candidates = 0;
    VEC_EACH (name, listing->files) {
        List list;
        if (!is_list_name(*name) || ++candidates > MOST_CANDIDATES ||
            !read_list(cx, listing, *name, &list))
            continue;
        List *best =
            &lists[split_or_train(name_role(cx->scratch, path_stem(cx->scratch, *name)).split)];
        list.rank += strcasestr(*name, "trainval") != NULL;
        if (best->csv.name && best->rank == list.rank)
            best->rival = list.csv.name;
        if (!best->csv.name || list.rank < best->rank)
            *best = list;
    }
    for (const List *list = lists; list < lists + SPLIT_COUNT; list++) {
        if (!list->rival)
            continue;
        context_note(cx, "both %s and %s list the images, so neither is used; give one as the path",
                     list->csv.name, list->rival);
        return true;
    }
    /* At the top of a set, a list for `test` alone says nothing about the rest. */
    if (!lists[SPLIT_TRAIN].csv.name && listing_train_folder(cx->scratch, listing))
        return true;
    for (SplitId split = 0; split < SPLIT_COUNT; split++) {
        const char *path = lists[split].csv.name;
        if (!path)
            continue;
        context_note(cx, "the labels are in %s", path);
        if (path_ends_with(path, ".txt"))
            add_lines(cx, &lists[split], split, found);
        else
            VEC_PUSH(cx->scratch, found->nested, (Nested){path, (int)split});
    }
    return true;
}
