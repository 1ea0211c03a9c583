#include "data/images/finder.h"

#include "data/layouts/folders.h"
#include "data/layouts/names.h"
#include "formats/picture.h"

#include <string.h>
#include <unistd.h>

enum { SAMPLED_ROWS = 16, ID_COLUMNS = 3, MOST_FOLDERS = 32, FEW_FOLDERS = 4, MOST_DEPTH = 3 };

static const char *const usual_endings[] = {".jpg", ".png",  ".jpeg", ".tif", ".tiff",
                                            ".bmp", ".gif",  ".webp", ".ppm", ".pgm",
                                            ".JPG", ".JPEG", ".PNG"};

/* NULL if there is no such picture. */
static const char *try_name(Arena *arena, const char *folder, const char *name, const char **ending)
{
    const char *stem = path_join(arena, folder, name);
    if (picture_name(name))
        return access(stem, F_OK) == 0 ? stem : NULL;
    for (int i = *ending ? -1 : 0; i < COUNT_OF(usual_endings); i++) {
        const char *own = i < 0 ? *ending : usual_endings[i];
        const char *path = arena_format(arena, "%s%s", stem, own);
        if (access(path, F_OK) == 0) {
            *ending = own;
            return path;
        }
    }
    return NULL;
}

static const char *with_forward_slashes(Arena *arena, const char *cell)
{
    char *path = arena_string(arena, cell);
    for (char *slash = strchr(path, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/'; /* The table was made on Windows. */
    return path;
}

/* A path from the author's own machine is found by its last parts: at least one folder and the
 * name, since a name alone may be another picture's. */
static const char *try_cell(Arena *arena, const char *folder, const char *cell, const char **ending)
{
    const char *name = with_forward_slashes(arena, cell);
    const char *path = *name ? try_name(arena, folder, name, ending) : NULL;
    for (const char *slash = strchr(name, '/'); !path && slash && strchr(slash + 1, '/');
         slash = strchr(slash + 1, '/'))
        path = try_name(arena, folder, slash + 1, ending);
    return path;
}

static const char *stem_of(Arena *arena, const char *path)
{
    return picture_name(path) ? path_stem(arena, path) : path_name(arena, path);
}

/* A number without the zeros before it, which a spreadsheet drops. */
static const char *without_zeros(const char *stem)
{
    while (stem[0] == '0' && stem[1] && !stem[strspn(stem, "0123456789")])
        stem++;
    return stem;
}

/* A name that several pictures have is of no use. */
static void index_pictures(const DataContext *cx, Finder *finder)
{
    ImageFiles images = {0};
    Error ignored;
    VEC_EACH (folder, finder->trees)
        folder_images(cx->scratch, &cx->spec->images, *folder, &images, &ignored);
    finder->trees.count = 0;
    finder->indexed = images.paths;
    finder->index.arena = cx->scratch;
    for (int i = 0; i < images.paths.count; i++) {
        const char *stem = stem_of(cx->scratch, images.paths.items[i]);
        int first = table_intern(&finder->index, stem, strlen(stem), i);
        if (first != i)
            finder->indexed.items[first] = finder->indexed.items[i] = NULL;
    }
    for (int i = 0; i < images.paths.count; i++) {
        const char *path = finder->indexed.items[i];
        const char *number = path ? without_zeros(stem_of(cx->scratch, path)) : NULL;
        if (number)
            table_intern(&finder->index, number, strlen(number), i);
    }
}

static const char *look_up(const DataContext *cx, Arena *arena, Finder *finder, const char *cell)
{
    /* pandas writes 7.0 for the id 7, in a column that once had a missing value. */
    if (path_ends_with(cell, ".0"))
        cell = arena_substring(arena, cell, strlen(cell) - strlen(".0"));
    if (strpbrk(cell, picture_name(cell) ? "/\\" : "/\\. "))
        return NULL;
    if (finder->trees.count)
        index_pictures(cx, finder);
    const char *key = stem_of(arena, cell);
    int place = table_get(&finder->index, key, strlen(key));
    return place >= 0 && finder->indexed.items ? finder->indexed.items[place] : NULL;
}

const char *finder_path(const DataContext *cx, Finder *finder, const char *cell)
{
    Arena scratch = {0};
    const char *path = NULL;
    for (int i = 0; !path && i < finder->folders.count; i++)
        path = try_cell(&scratch, finder->folders.items[i], cell, &finder->ending);
    if (!path)
        path = look_up(cx, &scratch, finder, cell);
    if (!path)
        path = arena_format(
            &scratch, "%s%s",
            path_join(&scratch, finder->folders.items[0], with_forward_slashes(&scratch, cell)),
            finder->ending && !picture_name(cell) ? finder->ending : "");
    path = arena_string(cx->scratch, path);
    arena_free(&scratch);
    return path;
}

typedef struct {
    const char *path;
    int split;     /* that its name or a parent's says, or -1 */
    bool is_named; /* as a folder of pictures, so that all below it may be looked through */
} Place;

typedef VEC(Place) Places;

/* With `any`, each of a few folders may hold the pictures. Among many, and further down, only one
 * whose name says so may. */
static void add_places(Arena *arena, Place parent, int depth, bool any, Places *places)
{
    Names folders = subfolders_of(arena, parent.path);
    const char *own_name = path_name(arena, parent.path);
    VEC_EACH (name, folders) {
        NameRole role = name_role(arena, *name);
        bool is_likely = role.pictures || role.split >= 0 || strcmp(*name, own_name) == 0;
        if (places->count == MOST_FOLDERS || (role.masks && !role.pictures && role.split < 0) ||
            !(is_likely || (any && folders.count <= FEW_FOLDERS)))
            continue;
        Place place = {path_join(arena, parent.path, *name),
                       role.split < 0 ? parent.split : role.split, is_likely && !role.masks};
        VEC_PUSH(arena, *places, place);
        if (is_likely && depth < MOST_DEPTH)
            add_places(arena, place, depth + 1, false, places);
    }
}

static Places places_from(Arena *arena, const char *folder, bool is_home)
{
    Places places = {0};
    VEC_PUSH(arena, places, (Place){folder, -1, false});
    add_places(arena, places.items[0], is_home ? 1 : MOST_DEPTH - 1, is_home, &places);
    return places;
}

static Names sample_cells(Arena *arena, const Csv *table, int column)
{
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    int64_t count = min64(table->row_count, SAMPLED_ROWS);
    Names sample = {0};
    for (int64_t i = 0; i < count; i++) {
        csv_cells(table, i * table->row_count / count, cells);
        if (*cells[column])
            VEC_PUSH(arena, sample, cells[column]);
    }
    return sample;
}

static bool is_below(const char *path, const char *folder)
{
    return path_below(path, folder) != path;
}

/* The outermost named folders of a split that hold no other split's. */
static Names trees_of(Arena *arena, Places places, int split)
{
    Names trees = {0};
    VEC_EACH (place, places) {
        bool is_tree = place->is_named && place->split == split &&
                       !(trees.count && is_below(place->path, trees.items[trees.count - 1]));
        VEC_EACH (other, places)
            is_tree = is_tree && (other->split == split || !is_below(other->path, place->path));
        if (is_tree)
            VEC_PUSH(arena, trees, place->path);
    }
    return trees;
}

/* Ids may be the same in `train` and `test`, so only the folders of one split are ever searched. */
static int count_found(Arena *arena, Places places, int split, Names sample, Finder *finder)
{
    *finder = (Finder){.trees = trees_of(arena, places, split)};
    int count = 0;
    for (int i = 0; i < sample.count && (count || i < FEW_FOLDERS / 2); i++) {
        VEC_EACH (place, places) {
            if (place->split != split ||
                !try_cell(arena, place->path, sample.items[i], &finder->ending))
                continue;
            if (!names_contain(finder->folders, place->path))
                VEC_PUSH(arena, finder->folders, place->path);
            count++;
            break;
        }
    }
    return count;
}

/* For pictures that are further down, in folders by class, or whose numbers have zeros before. */
static int count_indexed(const DataContext *cx, Names sample, Finder *finder)
{
    if (finder->trees.count && !finder->folders.count)
        VEC_PUSH(cx->scratch, finder->folders, finder->trees.items[0]);
    int count = 0;
    VEC_EACH (cell, sample)
        count += look_up(cx, cx->scratch, finder, *cell) != NULL;
    return count;
}

static bool has_repeats(Names sample)
{
    for (int i = 1; i < sample.count; i++)
        if (names_contain((Names){.items = sample.items, .count = i}, sample.items[i]))
            return true;
    return false;
}

static bool search(const DataContext *cx, const Csv *table, Places places, Names sample,
                   Finder *finder)
{
    bool has_endings = picture_name(sample.items[0]);
    int named = name_role(cx->scratch, path_stem(cx->scratch, table->name)).split;
    int own = named >= 0 ? named : cx->predicts ? SPLIT_TEST : SPLIT_TRAIN;
    /* A path that works as it stands comes first. */
    const int order[] = {has_endings ? -1 : own, has_endings ? own : -1, SPLIT_TRAIN, SPLIT_VAL,
                         SPLIT_TEST};
    for (int i = 0; i < COUNT_OF(order); i++) {
        int found = count_found(cx->scratch, places, order[i], sample, finder);
        int needed = has_endings ? 1 : (int)ceil_div(3 * (int64_t)sample.count, 4);
        finder->is_found =
            found >= needed || (i < 2 && count_indexed(cx, sample, finder) >= needed);
        if (finder->is_found)
            return true;
    }
    return false;
}

bool finder_open(const DataContext *cx, const Csv *table, int column, Finder *finder)
{
    Arena *arena = cx->scratch;
    Names sample = sample_cells(arena, table, column);
    const char *home = path_folder(arena, table->name);
    bool has_endings = sample.count && picture_name(sample.items[0]);
    if (cx->spec->images.labels == LABELS_AUTO && sample.count &&
        (has_endings || !has_repeats(sample))) {
        if (search(cx, table, places_from(arena, home, true), sample, finder))
            return true;
        /* A table in a folder such as "annotations" may mean the folders beside that. */
        bool is_apart =
            has_endings || name_role(arena, path_name(arena, path_absolute(arena, home))).masks;
        if (is_apart && search(cx, table, places_from(arena, path_follow(arena, home, ".."), false),
                               sample, finder))
            return true;
    }
    *finder = (Finder){0};
    VEC_PUSH(arena, finder->folders, home);
    return has_endings;
}

int finder_column(const DataContext *cx, const Csv *table)
{
    const char **cells = ARENA_ARRAY(cx->scratch, const char *, (size_t)table->column_count);
    for (int64_t row = 0; row < min64(table->row_count, SAMPLED_ROWS); row++) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++)
            if (image_options_accept(&cx->spec->images, cells[i]))
                return i;
    }
    Finder finder;
    for (int i = 0; i < min64(table->column_count, ID_COLUMNS); i++)
        if (finder_open(cx, table, i, &finder))
            return i;
    return -1;
}
