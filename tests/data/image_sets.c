/* Image sets in the ways that they are published. */
#include "base/numbers.h"
#include "data/cases.h"
#include "support/data_files.h"
#include "support/test.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *why, *config;
    /* "NAME=CONTENT|NAME=CONTENT". Content that is only numbers is a grey PNG of one row, whatever
     * the name. After '@' it is a file of tests/fuzz/corpus/image. */
    const char *files;
    const char *wanted; /* as in DataCase */
    bool unaided;       /* no loss says that y is labels */
} SetCase;

static void write_file(Arena *arena, const char *folder, const char *name, const char *content)
{
    const char *path = path_join(arena, folder, name);
    int count = 1;
    for (const char *at = content; *at; at++)
        count += *at == ' ';
    if (isdigit((unsigned char)*content) && !content[strspn(content, "0123456789 ")])
        content = arena_format(arena, "png uint8 1x%dx1: %s", count, content);
    test_data_file(arena, path, content);
    if (*content != '@')
        return;
    Bytes bytes;
    Error error;
    const char *sample = path_join(arena, "tests/fuzz/corpus/image", content + 1);
    CHECK_OK(file_read(arena, sample, FILE_NO_LIMIT, &bytes, &error), error);
    test_file(arena, path, bytes.data, bytes.size);
}

static void check_sets(Arena *arena, const SetCase *sets, int count)
{
    DataCase *rows = ARENA_ARRAY(arena, DataCase, (size_t)count);
    for (int i = 0; i < count; i++) {
        for (char *rest = arena_string(arena, sets[i].files); rest;) {
            const char *name = strsep(&rest, "=");
            write_file(arena, sets[i].why, name, strsep(&rest, "|"));
        }
        rows[i] = (DataCase){.why = sets[i].why,
                             .config = arena_format(arena, "path: %s", sets[i].config),
                             .wanted = sets[i].wanted,
                             .regression = sets[i].unaided};
    }
    cases_check(arena, rows, count);
}

#define SET(...)                                                                                   \
    {                                                                                              \
        __VA_ARGS__, .unaided = false                                                              \
    }
#define UNAIDED(...)                                                                               \
    {                                                                                              \
        __VA_ARGS__, .unaided = true                                                               \
    }

TEST(labels_in_file_names)
{
    static const SetCase sets[] = {
        SET("before a number", ".",
            "cat.1.jpg=0|cat.2.jpg=0|cat.3.jpg=0|big_dog_1.jpg=255|big_dog_2.jpg=255|big_dog "
            "(3).jpg=255",
            "x[1, 1, 1] train 1 1 1 0 0 0; y[] (big_dog, cat) train 0 0 0 1 1 1..."),
        SET("after a number", "., images: {labels: names}", "1_cat.png=0|2_dog.png=255",
            "x[1, 1, 1] train 0 1; y[] (cat, dog) train 0 1..."),
        SET("before a code, in a lone folder", ".",
            "pets/cat_3f.jpg=0|pets/cat_a.jpg=0|pets/cat_b1c.jpg=0|pets/dog_e.jpg=255|"
            "pets/dog_9f.jpg=255|pets/dog_c.jpg=255",
            "x[1, 1, 1] train 0 0 0 1 1 1; y[] (cat, dog) train 0 0 0 1 1 1..."),
        UNAIDED("by a pattern", "., images: {pattern: '^([0-9]+)_'}", "31_1_a.png=0|7_0_b.png=255",
                "x[1, 1, 1] train 0 1; y[1] train 31 7..."),
        SET("a name that the pattern misses", "., images: {pattern: '^([0-9]+)_'}",
            "1_a.png=0|b.png=0", "!b.png: no label is found"),
        UNAIDED("cameras are no classes", ".",
                "IMG_1.jpg=0|IMG_2.jpg=0|IMG_3.jpg=0|DSC_1.jpg=0|DSC_2.jpg=0|DSC_3.jpg=0",
                "x[1, 1, 1] train 0 0 0 0 0 0"),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}

TEST(labels_in_lists_and_tables)
{
    static const SetCase sets[] = {
        SET("lists for each split", ".",
            "train/a.png=0|train/b.png=255|val/a.png=255|train.txt=b.png 0\na.png "
            "1\n|val.txt=a.png 1\n",
            "x[1, 1, 1] train 1 0 val 1; y[] (0 to 1) train 0 1 val 1..."),
        SET("paths from another machine", "list.txt",
            "img/a.png=0|img/b.png=255|list.txt=/home/me/img/b.png 0\n/home/me/img/a.png 1\n",
            "x[1, 1, 1] train 1 0; y[] (0 to 1) train 0 1..."),
        SET("ids that test has too", ".",
            "train/01.png=0|train/02.png=255|test/01.png=51|test/02.png=51|"
            "trainLabels.csv=id,label\n02,cat\n01,dog\n|sampleSubmission.csv=id,label\n01,cat\n02,"
            "cat\n",
            "x[1, 1, 1] train 1 0; y[] (cat, dog) train 0 1..."),
        SET("ids that have lost their zeros", ".",
            "images/001.png=0|images/002.png=255|labels.csv=id,label\n2,cat\n1.0,dog\n",
            "x[1, 1, 1] train 1 0; y[] (cat, dog) train 0 1..."),
        UNAIDED("a table that cannot be read", ".",
                "train/1.png=0|test/1.png=0|labels.csv=id,label\n1,caf\xe9\n",
                "x[1, 1, 1] train 0 test 0 ~ labels.csv:2: the text is not UTF-8"),
        SET("names of images further down", "train.csv",
            "train_images/p/a.png=0|train_images/q/b.png=255|test_images/a.png=51|"
            "train.csv=image,label\nb.png,cat\na.png,dog\n",
            "x[1, 1, 1] train 1 0; y[] (cat, dog) train 0 1..."),
        SET("ids in two folders", "meta.csv",
            "images_1/a.jpg=0|images_2/b.jpg=255|meta.csv=age,name,label\n3,a,cat\n3,b,dog\n",
            "x[1, 1, 1] train 0 1; y[] (cat, dog) train 0 1..."),
        SET("columns beside the images", "t.csv",
            "a.png=0|b.png=255|t.csv=age,file,label\n3,a.png,cat\n4,b.png,dog\n",
            "x[1, 1, 1] train 0 1; y[] (cat, dog) train 0 1 ~ as x is the images: column 'age';"),
        SET("a column for each class", "t.csv",
            "a.png=0|b.png=255|t.csv=file,cat,dog,owl\na.png,0,0,1\nb.png,1,0,0\n",
            "x[1, 1, 1] train 0 1; y[] (cat, dog, owl) train 2 0..."),
        SET("a list for val alone", ".",
            "train/n1/images/a.JPEG=0|train/n2/images/a.JPEG=255|val/images/v.JPEG=255|"
            "val/val_annotations.txt=v.JPEG\tn2\t0\t9\n|test/images/t.JPEG=0",
            "x[1, 1, 1] train 0 1 val 1; y[] (n1, n2) train 0 1 val 1..."),
        SET("a table beside a few figures", "t.csv",
            "figures/1.png=0|t.csv=id,a,label\n1,5,p\n2,7,q\n3,5,p\n4,9,q\n", "x[1] train..."),
        SET("images and their masks", "pairs.txt",
            "a.png=0 255|b.png=255 0|m/1.png=0 1|m/2.png=1 0|pairs.txt=a.png m/1.png\nb.png "
            "m/2.png\n",
            "x[1, 2, 1] train 0 1 1 0; y[1, 2] (0 to 1) train 0 1 1 0..."),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}

#define TWO_SPLITS(second) "x[1, 1, 1] train 0 1 " second " 1; y[] (a, b) train 0 1 " second " 1..."

TEST(folders_of_splits_and_classes)
{
    static const SetCase sets[] = {
        SET("doubled", ".",
            "seg_train/seg_train/a/1.png=0|seg_train/seg_train/b/1.png=255|seg_test/seg_test/b/"
            "1.png=255|seg_pred/1.png=0",
            TWO_SPLITS("test")),
        SET("long names", ".",
            "SignsTrainingSet/a/1.png=0|SignsTrainingSet/b/1.png=255|SignsValidationSet/b/"
            "1.png=255",
            TWO_SPLITS("val")),
        SET("years", ".", "train2017/a/1.png=0|train2017/b/1.png=255|val2017/b/1.png=255",
            TWO_SPLITS("val")),
        SET("evaluation", ".", "training/a/1.png=0|training/b/1.png=255|evaluation/b/1.png=255",
            TWO_SPLITS("val")),
        SET("within the classes", ".",
            "a/train/1.png=0|a/test/.keep=|b/train/1.png=255|b/test/1.png=255", TWO_SPLITS("test")),
        SET("a val without labels", ".", "train/a/1.png=0|train/b/1.png=255|val/1.png=0",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 0 1 ~ val has no labels"),
        SET("images to predict beside the classes", ".", "a/1.png=0|b/1.png=255|test/1.png=0",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 0 1 ~ test is not taken as a class"),
        SET("two classes that sound like one split", ".",
            "training_fake/1.png=0|training_real/1.png=255",
            "x[1, 1, 1] train 0 1; y[] (training_fake, training_real)..."),
        SET("masks among the classes' images", "., images: {labels: folders}",
            "a/1.png=0|a/1_mask.png=1|b/images/1.png=255|b/masks/1.png=1",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 0 1..."),
        SET("splits of unknown names", ".",
            "one/a/1.png=0|one/b/1.png=0|two/a/1.png=0|two/b/1.png=0", "!may be splits or classes"),
        SET("the same folders further down", ".",
            "p/images/a/1.png=0|p/images/b/1.png=0|q/images/a/1.png=0|q/images/b/1.png=0",
            "!may be splits or classes"),
        SET("the inner folders as classes", "., images: {pattern: '([^/]+)/[^/]+$'}",
            "p/a/1.png=0|p/b/1.png=255|q/a/1.png=0|q/b/1.png=255",
            "x[1, 1, 1] train 0 1 0 1; y[] (a, b) train 0 1 0 1..."),
        SET("splits further down in the classes", ".",
            "a/all/train/1.png=0|a/all/test/1.png=0|b/all/train/1.png=255|b/all/test/1.png=255",
            "x[1, 1, 1] train 0 1 test 0 1; y[] (a, b) train 0 1 test 0 1..."),
        SET("a split is no class", ".",
            "background/a/1.png=0|background/b/1.png=0|evaluation/c/1.png=0|evaluation/d/1.png=0",
            "!evaluation has folders of its own"),
        SET("nor are masks that do not pair", ".",
            "chest/1.jpg=@rotated.jpg|masks/left/1.png=0 255|masks/right/1.png=255 0",
            "!masks seems to hold masks"),
        SET("classes that sound like splits", ".",
            "bullet_train/1.png=0|cat/1.png=0|dog/1.png=0|test_tube/1.png=0",
            "x[1, 1, 1] train 0 0 0 0; y[] (bullet_train, cat, dog, test_tube)..."),
        SET("classes that sound like masks", ".", "with_mask/1.png=0|without_mask/1.png=255",
            "x[1, 1, 1] train 0 1; y[] (with_mask, without_mask)..."),
        SET("a second copy", ".", "a/1.png=0|b/1.png=255|all/a/1.png=0|all/b/1.png=255",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 0 1..."),
        SET("parts of an archive are no classes", ".",
            "part_1/p.png=0|part_2/q.png=255|meta.csv=image,label\np,b\nq,a\n",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 1 0..."),
        UNAIDED("a lone folder of images", ".", "images/1.png=0", "x[1, 1, 1] train 0"),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}

#define TWO_MASKS "x[1, 2, 1] train 0 1 1 0; y[1, 2] (0 to 1) train 0 1 1 0..."

TEST(masks_find_their_pictures)
{
    static const SetCase sets[] = {
        UNAIDED(
            "in another order", ".",
            "images/10.jpg=0 255|images/9.jpg=255 0|masks/010_mask.png=0 1|masks/009_mask.png=1 0",
            TWO_MASKS),
        UNAIDED(
            "by what is left of their names", ".",
            "img/1_left.png=0 255|img/2_left.png=255 0|gt/gt_1_fine.png=0 1|gt/gt_2_fine.png=1 0",
            TWO_MASKS),
        UNAIDED("beside them", ".", "p/1.png=0 255|p/1_mask.png=0 1|q/1.png=255 0|q/1_mask.png=1 0",
                TWO_MASKS),
        UNAIDED("and beside their legend", ".",
                "1.png=0 255|1_mask.png=0 1|2.png=255 0|2_mask.png=1 "
                "0|_classes.csv=value,class\n0,a\n1,b\n",
                TWO_MASKS),
        UNAIDED("within a split, beside a table", ".",
                "train/images/a.png=0 255|train/images/b.png=255 0|train/masks/a.png=0 "
                "1|train/masks/b.png=1 0|"
                "train.csv=id,rle\na,2 1\nb,1 1\n",
                TWO_MASKS),
        UNAIDED("in a folder for each class or scene", ".",
                "p/images/1.png=0 255|p/masks/1.png=0 1|q/images/1.png=255 0|q/masks/1.png=1 0",
                TWO_MASKS),
        UNAIDED(
            "one of several kinds, as in Cityscapes", ".",
            "leftImg8bit/train/a/a_1_leftImg8bit.png=0 255|"
            "leftImg8bit/train/b/b_1_leftImg8bit.png=255 0|"
            "gtFine/train/a/a_1_gtFine_labelIds.png=0 1|gtFine/train/a/a_1_gtFine_color.png=9 9|"
            "gtFine/train/b/b_1_gtFine_labelIds.png=1 0|"
            "gtFine/train/b/b_1_gtFine_instanceIds.png=7 7",
            TWO_MASKS),
        UNAIDED("not the field of view, as in DRIVE", ".",
                "training/images/1_training.png=0 255|training/images/2_training.png=255 0|"
                "training/1st_manual/1_manual1.png=0 1|training/1st_manual/2_manual1.png=1 0|"
                "training/mask/1_training_mask.png=1 1|test/images/3_test.png=0 0|"
                "test/mask/3_test_mask.png=1 1",
                TWO_MASKS),
        UNAIDED("in a folder of any name", ".",
                "ct/1.png=0 9 18 27 36 45 54 63 72 81|masks/1.png=0 0 0 0 0 1 1 1 1 1",
                "x[1, 10, 1] train 0 0.03529..."),
        UNAIDED("beside them, where a table repeats them", ".",
                "train/1.png=0 255|train/1_mask.png=0 1|train/2.png=255 0|train/2_mask.png=1 0|"
                "test/1.png=0 0|train_masks.csv=img,pixels\n1,2 1\n2,1 1\n",
                TWO_MASKS),
        SET("chosen by a pattern", "., train: {x: a, y: 'b/*_ids.png'}",
            "a/1.png=0 255|a/2.png=255 0|b/1_ids.png=0 1|b/2_ids.png=1 0|b/1_colour.png=9 9",
            TWO_MASKS),
        UNAIDED("a folder for each split", ".",
                "train/a.png=0 255|trainannot/a.png=0 1|val/a.png=255 0|valannot/a.png=1 0",
                "x[1, 2, 1] train 0 1 val 1 0; y[1, 2] (0 to 1) train 0 1 val 1 0..."),
        UNAIDED(
            "splits in lists, and images to spare", ".",
            "JPEGImages/a.jpg=255 0|JPEGImages/b.jpg=0 255|JPEGImages/c.jpg=0 0|"
            "SegmentationClass/a.png=1 0|SegmentationClass/b.png=0 1|SegmentationObject/a.png=5 5|"
            "ImageSets/Segmentation/train.txt=b\n|ImageSets/Segmentation/val.txt=a\n",
            "x[1, 2, 1] train 0 1 val 1 0; y[1, 2] (0 to 1) train 0 1 val 1 0..."),
        SET("an image that has none", "., train: {x: a, y: b}",
            "a/1.png=0 255|a/2.png=0 0|a/3.png=255 0|b/1.png=0 1|b/3.png=1 0",
            "x[1, 2, 1] train 0 1 1 0; y[1, 2] (0 to 1) train 0 1 1 0; note: left out 1 of 3 "
            "images..."),
        SET("names that share nothing", ".",
            "images/p.png=0|images/q.png=0|masks/r.png=0|masks/s.png=1", "!do not pair by name"),
        SET("which may still go in order", "., images: {pairing: order}",
            "images/p.png=0 255|images/q.png=255 0|masks/r.png=0 1|masks/s.png=1 0", TWO_MASKS),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}

#define MASK(why, config, mask, wanted)                                                            \
    SET(why, ".," config, "images/a.png=0 0 0 0|masks/a.png=" mask,                                \
        "x[1, 4, 1] train 0 0 0 0; y[1, 4] " wanted "...")

TEST(what_the_values_of_a_mask_mean)
{
    static const SetCase sets[] = {
        MASK("white beside indices is void", "", "0 1 2 255", "(0 to 2) train 0 1 2 255"),
        MASK("beside black alone it is a class", "", "0 255 255 0", "(0, 255) train 0 1 1 0"),
        MASK("so it is among levels", "", "0 128 255 0", "(0, 128, 255) train 0 1 2 0"),
        MASK("and when the config says so", "images: {void: none}", "0 1 255 0",
             "(0, 1, 255) train 0 1 2 0"),
        MASK("another void", "images: {void: 0}", "0 1 2 3", "(1, 2, 3) train 255 0 1 2"),
        MASK("stated classes that are not all there", "fields: {y: {classes: 21}}", "0 15 255 0",
             "(0 to 20) train 0 15 255 0"),
        MASK("names for black and white", "fields: {y: {classes: [sea, ship]}}", "0 255 0 0",
             "(sea, ship) train 0 1 0 0"),
        MASK("colours", "", "png uint8 1x4x3: 0 0 0 128 0 0 0 0 0 0 9 0",
             "(#000000, #000900, #800000) train 0 2 0 1"),
        MASK("shrunk without blending", "", "0 0 2 2 1 1 0 2", "(0 to 2) train 0 2 1 2"),
        MASK("grown without blending", "", "0 2", "(0, 2) train 0 0 1 1"),
        MASK("a palette's indices", "", "@palette.gif", "(0 to 2) train 2 1 1 0"),
        SET("the shape follows the images", "., fields: {x: {shape: [1, 2, 1]}}",
            "images/a.png=0 0 0 0|masks/a.png=0 0 1 1",
            "x[1, 2, 1] train 0 0; y[1, 2] (0 to 1) train 0 1..."),
        SET("white as 1 in one file and 255 in another", ".",
            "images/a.png=0 255|images/b.png=255 0|masks/a.png=0 1|masks/b.png=255 0", TWO_MASKS),
        SET("a mask that lies across its image", ".",
            "images/a.png=0 255|masks/a.png=png uint8 2x1x1: 0 1", "!data.images.exif=none"),
        SET("a value that is no class", "., fields: {y: {classes: [0, 1]}}",
            "images/a.png=0 0|masks/a.png=0 7",
            "!masks/a.png: holds 7, but the classes of y are 0, 1"),
        SET("black and white as JPEG", ".",
            "images/a.png=0 0|masks/a.jpg=jpeg uint8 1x8x1: 0 3 9 5 250 247 255 243",
            "x[1, 2, 1] train 0 0; y[1, 2] (0, 255) train 0 1..."),
        SET("several classes as JPEG", ".",
            "images/a.png=0|masks/a.jpg=jpeg uint8 1x4x1: 0 60 120 180", "!use the original masks"),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}

TEST(depth_and_damage)
{
    static const SetCase sets[] = {
        UNAIDED("16 bits", ".", "a.tif=@16-bit-tiled.tif",
                "x[2, 3, 1] train 0 0.1526 0.3052 0.4578 0.6104 0.763"),
        UNAIDED("and 8 bits beside them", "., fields: {x: {shape: [1, 1, 1]}}",
                "a.tif=@16-bit-tiled.tif|b.png=51", "x[1, 1, 1] train 0.3815 0.2"),
        UNAIDED("a PGM's own white", ".", "a.pgm=@grey.pgm", "x[1, 2, 1] train 0 1"),
        UNAIDED("a deep PPM", ".", "a.ppm=@16-bit.ppm", "x[1, 1, 3] train 0 0.2 1"),
        UNAIDED("bands", ".", "a.tif=@bands.tif", "x[1, 2, 5] train -3 -2 -1 0 1 2 3 4 5 6"),
        SET("damage in every split", ".",
            "train/a/1.png=0|train/a/2.png=|train/b/1.png=0|val/b/3.png=<html>",
            "!train/a/2.png: the file is empty, not an image; download or copy it "
            "again\n  val/b/3.png: the file is an HTML page"),
        SET("dropped with its label", "., images: {damaged: drop}",
            "a/1.png=0|a/2.png=|b/1.png=255",
            "x[1, 1, 1] train 0 1; y[] (a, b) train 0 1; note: left out: a/2.png..."),
        SET("dropped with its image", "., images: {damaged: drop}",
            "images/1.png=0 255|images/2.png=0 0|images/3.png=255 0|"
            "masks/1.png=0 1|masks/2.png=|masks/3.png=1 0",
            TWO_MASKS),
    };
    check_sets(arena, sets, COUNT_OF(sets));
}
