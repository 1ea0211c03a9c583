#include "data/cases.h"

#include "support/test.h"

#define IMAGES "uint8 2x1x2: 0 51 102 255"
#define LABELS "uint8 2: 1 0"
#define DARK "png uint8 1x1x1: 0"
#define LIGHT "png uint8 1x1x1: 255"

TEST(layouts)
{
    static const DataCase cases[] = {
        CASE("MNIST's names, dotted or dashed, gzipped or not", "path: m",
             "x[1, 2, 1] train 0 0.2 0.4 1 test 1 1; y[] (0 to 1) train 1 0 test 1",
             "m/train-images-idx3-ubyte.gz", "idx " IMAGES, "m/train-labels.idx1-ubyte",
             "idx " LABELS, "m/t10k-images.idx3-ubyte", "idx uint8 1x1x2: 255 255",
             "m/t10k-labels-idx1-ubyte.gz", "idx uint8 1: 1"),
        CASE("torchvision's folders, with a file in both forms", "path: .",
             "x[1, 2, 1] train 0 0.2 0.4 1", "MNIST/raw/train-images-idx3-ubyte", "idx " IMAGES,
             "MNIST/raw/train-images-idx3-ubyte.gz", "idx " IMAGES),
        CASE("two of EMNIST's sets", "path: .", "!both emnist-digits-train",
             "emnist-digits-train-images-idx3-ubyte", "", "emnist-mnist-train-images-idx3-ubyte",
             ""),
        CASE("a val split that lacks its labels", "path: .", "!the val split has x, from x_val.npy",
             "x_train.npy", "npy " IMAGES, "y_train.npy", "npy " LABELS, "x_val.npy",
             "npy " IMAGES),
        CASE("a test split that does is for predict", "path: .",
             "x[1, 2, 1] train 0 0.2 0.4 1; y[] (0 to 1) train 1 0 ~ x_test.npy has no labels",
             "x_train.npy", "npy " IMAGES, "y_train.npy", "npy " LABELS, "x_test.npy",
             "npy " IMAGES),
        CASE("only a test split", "path: .", "!no training split", "x_test.npy", "npy " IMAGES),
        CASE("Keras's keys", "path: a.npz", "x[1] train 5 6 test 7; y[] (0 to 1) train 1 0 test 0",
             "a.npz",
             "npz y_train=" LABELS ";x_train=int64 2: 5 6;x_test=int64 1: 7;y_test=int8 1"),
        CASE("MedMNIST's keys, with labels in a column", "path: .",
             "x[1] train 5 6 val 7; y[] (0 to 1) train 1 0 val 0", "a.npz",
             "npz train_images=int8 2: 5 6;train_labels=uint8 2x1: 1 0;val_images=int8 1: 7;"
             "val_labels=uint8 1x1"),
        CASE("arrays by their own names", "path: a.npz, fields: {u: {scale: 2}}", "u[1] train 2",
             "a.npz", "npz u=int8 1: 1;v=int8 1"),
        CASE("keys that say nothing", "path: a.npz", "!its arrays (u, v) are not named", "a.npz",
             "npz u=int8 1;v=int8 1"),
        CASE("CIFAR batches are joined in order",
             "path: ., fields: {x: {shape: [1, 1, 3], scale: 1}}",
             "x[1, 1, 3] train 11 21 31 10 20 30 12 22 32 test 10 20 30; y[] (0 to 2) train 1 0 2 "
             "test 0...",
             "c/data_batch_1.bin", "cifar 1 0", "c/data_batch_2.bin", "cifar 2", "c/test_batch.bin",
             "cifar 0", "c/batches.meta.txt", "airplane"),
        CASE("named files under a path", "path: d, train: {y: b, x: a, w: b}",
             "x[1, 2, 1] train 0 0.2 0.4 1; y[] (0 to 1) train 1 0; w[1] train 1 0", "d/a",
             "idx " IMAGES, "d/b", "npy " LABELS),
        CASE("a named split replaces a recognised one", "path: a.npz, test: b.npz",
             "x[1] train 1 test 3", "a.npz", "npz x_train=int8 1: 1;x_test=int8 1: 2", "b.npz",
             "npz x=int8 1: 3"),
        CASE("the fallback", "path: full, fallback: small, train: {x: a}", "x[1] train 1 0",
             "small/a", "idx " LABELS),
        CASE("data that is made", "path: data/ising", "!'scripts/ising.py make'", NULL),
        CASE("no data", "path: data/mnist", "!does not exist; 'scripts/get-data.sh mnist'", NULL),
        CASE("no file", "path: ., train: {x: a}", "!cannot read a: No such file", NULL),
        CASE("nothing known", "path: .", "!no data set is recognised among a.txt", "a.txt", ""),
        CASE("a web page", "train: {x: a.gz}", "!a.gz: the file is an HTML page", "a.gz", "<html>"),
        CASE("swapped files", "train: {x: b, y: a}", "!swapped: x is b", "a", "idx " IMAGES, "b",
             "idx " LABELS),
        CASE("counts that disagree", "train: {x: a, y: b}", "!a has 2 samples of x, but b has 3",
             "a", "idx " IMAGES, "b", "idx uint8 3"),
        CASE("no samples", "path: a", "!the array is empty", "a", "idx uint8 0x28x28"),
        CASE("a misspelt field", "train: {image: a}, fields: {imgae: {scale: 2}}",
             "!did you mean 'image'", "a", "idx " IMAGES),
        CASE("files and a generator", "path: a, generate: {x: randn(2)}", "!is generated", NULL),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define Y_ONLY "train: {y: a}"

TEST(labels)
{
    static const DataCase cases[] = {
        CASE("from 0 they are indices", Y_ONLY,
             "y[] (0 to 3) train 3 0; note: the training split lacks 2 of the 4 classes of y, such "
             "as 1",
             "a", "idx uint8 2: 3 0"),
        CASE("from 1 they are numbered", Y_ONLY,
             "y[] (1, 2, 10) train 2 0 1; note: the 3 classes of y, numbered from 0, are 1, 2, 10",
             "a", "idx int32 3: 10 1 2"),
        CASE("-100 among a sample's labels is void", Y_ONLY, "y[3] (0 to 1) train 1 2 0", "a",
             "npy int32 1x3: 1 -100 0"),
        CASE("masks with the channel first, so that they can move with their images", Y_ONLY,
             "y[5, 6, 1] (0 to 29) train 1 samples; note: y is [1, 5, 6]...", "a",
             "npy uint8 1x1x5x6"),
        CASE("255 in an array of masks is an index", Y_ONLY,
             "y[1, 3] (0 to 255) train 0 1 255 ~ data.fields.y.void=255 leaves it out", "a",
             "npy uint8 1x1x3: 0 1 255"),
        CASE("a void of 0 leaves the other indices", Y_ONLY ", fields: {y: {void: 0}}",
             "y[3] (0 to 2) train 2 1 3...", "a", "npy int32 1x3: 2 1 0"),
        CASE("a sample's only label cannot be void", Y_ONLY ", fields: {y: {void: 0}}",
             "!'void' is for a label at each step", "a", "npy int32 2: 2 0"),
        CASE("floats keep their spelling", Y_ONLY, "y[] (-1, 0, 1.8) train 2 1 0 1...", "a",
             "idx float32 4: 1.8 0 -1 -0"),
        CASE("a list gives the order", Y_ONLY ", fields: {y: {classes: [4, 1.0, 1.8]}}",
             "y[] (4, 1, 1.8) train 2 0 1", "a", "idx float32 3: 1.8 4 1"),
        CASE("a list names indices", Y_ONLY ", fields: {y: {classes: [cat, dog]}}",
             "y[] (cat, dog) train 1 0", "a", "idx " LABELS),
        CASE("more than a byte holds", Y_ONLY, "y[] (0 to 300) train 300 0...", "a",
             "idx int16 2: 300 0"),
        CASE("QMNIST's first column", Y_ONLY ", fields: {y: {column: 0}}", "y[] (0 to 1) train 1 0",
             "a", "idx int32 2x2: 1 70 0 80"),
        CASE("a sequence of tokens", Y_ONLY, "y[2] (0 to 3) train 0 1 2 3", "a", "idx int32 2x2"),
        CASE("out of range", Y_ONLY ", fields: {y: {classes: 2}}",
             "!a, sample 1: the label 2 is out of range: the classes of y are 0 to 1", "a",
             "idx uint8 2: 1 2"),
        CASE("negative", Y_ONLY ", fields: {y: {classes: 2}}", "!label -1 is out of range", "a",
             "idx int8 2: 0 -1"),
        CASE("not listed", Y_ONLY ", fields: {y: {classes: [1, 4]}}", "!label 0 is out of range",
             "a", "idx " LABELS),
        CASE("listed twice", Y_ONLY ", fields: {y: {classes: [1, 1.0]}}", "!listed twice", NULL),
        CASE("too many", Y_ONLY, "!limit of 2^24 classes", "a", "idx int32 2: 0 16777216"),
        CASE("unknown", Y_ONLY, "!sample 1: the label is NaN", "a", "idx float32 2: 0 nan"),
        CASE("not to be scaled", Y_ONLY ", fields: {y: {scale: 2}}", "!holds labels", "a",
             "idx " LABELS),
        REGRESSION("not used as labels", Y_ONLY, "y[1] train 1 0", "a", "idx " LABELS),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

#define X(options) "path: a, fields: {x: {" options "}}"

TEST(values)
{
    static const DataCase cases[] = {
        CASE("only bytes are scaled", X(""), "x[1, 2] train 3 300", "a",
             "npy float64 1x1x2: 3 300"),
        CASE("and only as images", X(""), "x[2] train 0 255", "a", "npy uint8 1x2: 0 255"),
        CASE("which a shape can make them", X("shape: [1, 2, 1]"), "x[1, 2, 1] train 0 1", "a",
             "npy uint8 1x2: 0 255"),
        CASE("or unmake", X("shape: [2]"), "x[2] train 0 0.2 0.4 1", "a", "npy " IMAGES),
        CASE("masks are 0 and 1", X("invert: true"), "x[1, 2, 1] train 1 0", "a", "npy bool 1x1x2"),
        CASE("and so are bytes that hold nothing else", X(""), "x[1, 2, 1] train 0 1", "a",
             "npy uint8 1x1x2: 0 1"),
        CASE("to which a count cannot be rounded", "train: {x: a}, test: {x: b}",
             "!b: holds bytes above 1", "a", "npy uint8 1x1x2: 0 1", "b", "npy uint8 1x1x2: 1 2"),
        CASE("scale, then mean and std", X("scale: 1/2, mean: [1, 2], std: 4"), "x[2] train 0 1",
             "a", "npy int8 1x2: 2 12"),
        CASE("a mean for other channels", X("mean: [1, 2, 3]"), "!'mean' has 3 numbers", "a",
             "npy int8 1x2"),
        CASE("statistics are the training split's, and a constant is safe",
             "train: {x: a}, test: {x: b}, fields: {x: {standardize: true}}",
             "x[2] train -1 0 1 0 test 3 2", "a", "npy int32 2x2: 1000001 5 1000003 5", "b",
             "npy int32 1x2: 1000005 7"),
        CASE("transposed and inverted", X("transpose: true, invert: true, scale: 1"),
             "x[3, 2, 1] train 255 252 254 251 253 250", "a", "idx uint8 1x2x3"),
        CASE("transposed from flat rows", X("shape: [3, 2, 1], transpose: true"),
             "x[3, 2, 1] train 0 3 1 4 2 5", "a", "idx int16 1x6"),
        CASE("floats invert within their range", X("invert: true"), "x[1, 2] train 1 -0.5", "a",
             "npy float32 1x1x2: -1 0.5"),
        CASE("channels first, by the shape", X("shape: [1, 3, 2]"), "x[1, 3, 2] train 0 3 1 4 2 5",
             "a", "npy int8 1x2x1x3"),
        CASE("channels first, by sight", X(""),
             "x[5, 6, 3] train 1 samples; note: x is [3, 5, 6]...", "a", "npy uint8 1x3x5x6"),
        CASE("byte images are converted", X("shape: [1, 1, 3], scale: 1"),
             "x[1, 1, 3] train 20 20 20; note: a: images of [1, 2] are converted to [1, 1, 3]", "a",
             "idx uint8 1x1x2: 10 30"),
        CASE("other arrays must fit", X("shape: [3]"), "!its samples are [1, 2], but x is [3]", "a",
             "idx " IMAGES),
        CASE("splits must agree", "train: a, test: b", "!b: its samples are [2, 1], but x is", "a",
             "idx " IMAGES, "b", "idx uint8 1x2x1"),
        CASE("floats against trained bytes", "train: a, test: b", "!holds 0.5, but x is trained",
             "a", "idx " IMAGES, "b", "idx float32 1x1x2: 0.5"),
        CASE("NaN", X(""), "!a, sample 1: holds NaN", "a", "npy float32 2: 1 nan"),
        CASE("NaN left out", "path: a, missing: drop", "x[1] train 2...", "a",
             "npy float32 2: nan 2"),
        CASE("beyond fp32", X(""), "!too large for fp32", "a", "npy float64 1: 1e300"),
        CASE("a shape that overflows", X("shape: [1073741824, 1073741824, 1073741824]"),
             "!limit of 2^30", "a", "idx " IMAGES),
        CASE("the holdout, on which saved runs depend", "train: {x: a, w: a}, holdout: 0.3",
             "x[1] train 1 2 3 6 7 8 9 val 0 4 5; w[1] train 1 2 3 6 7 8 9 val 0 4 5", "a",
             "idx uint8 10"),
        CASE("a limit leaves val alone", "path: a, holdout: 0.3, limit: 2",
             "x[1] train 1 2 val 0 4 5", "a", "idx uint8 10"),
        CASE("a holdout of nothing", "path: a, holdout: 0.01", "!leaves none for val", "a",
             "idx uint8 10"),
        CASE("a holdout beside val", "train: a, val: a, holdout: 0.5", "!the data has one", "a",
             "idx uint8 10"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(image_files)
{
    static const DataCase cases[] = {
        CASE("folders by class, among litter", "path: .",
             "x[1, 1, 1] train 1 0 1; y[] (bus, train) train 0 0 1; note: the 2 classes...",
             "bus/1.PNG", LIGHT, "bus/more/2.png", DARK, "train/1.Jpeg", "jpeg uint8 1x1x1: 255",
             "bus/.DS_Store", "x", "bus/._1.png", "x", "__MACOSX/bus/1.png", "x"),
        CASE("splits share the classes", "path: .",
             "x[1, 1, 1] train 0 1 val 1; y[] (2, 10) train 1 0 val 1...", "train/10/a.png", DARK,
             "train/2/a.png", LIGHT, "valid/10/a.png", LIGHT),
        CASE("names that would merge as numbers", "path: .",
             "x[1, 1, 1] train 0 1; y[] (1.1, 1.10) train 0 1...", "1.1/a.png", DARK, "1.10/a.png",
             LIGHT),
        CASE("names that are not UTF-8, and would merge in a checkpoint", "path: .",
             "x[1, 1, 1] train 0 1; y[] (caf\\xe8, caf\\xe9) train 0 1...", "caf\xe8/a.png", DARK,
             "caf\xe9/a.png", LIGHT),
        REGRESSION("folders as targets", "path: .", "x[1, 1, 1] train 0 1; y[1] train 1 2.5",
                   "1/a.png", DARK, "2.5/a.png", LIGHT),
        CASE("mixed sizes and colours, and a stray file", "path: .",
             "x[1, 1, 3] train 1 0 0 0 0 0 1 1 1; note: .: passed over 1 file...", "a.png",
             "png uint8 1x2x3: 255 0 0 255 0 0", "b.png", DARK, "c.png", "png uint8 1x1x2: 0 0",
             "d.txt", "notes"),
        CASE("a table of paths", "path: d/t.csv", "x[1, 1, 1] train 1 0; y[] (1, 2.5) train 1 0...",
             "d/t.csv", "score;file\n2,5;i\\b.png\n1;i/a.png\n", "d/i/a.png", DARK, "d/i/b.png",
             LIGHT),
        CASE("a path that leads nowhere", "path: t.csv", "!t.csv:3: cannot read b.png", "t.csv",
             "file,label\na.png,0\nb.png,1\n", "a.png", DARK),
        CASE("the first bad file is named", "path: .", "!a.png: the file is empty", "a.png", "",
             "b.png", "text"),
        CASE("a shape that is no image", "path: ., fields: {x: {shape: [1, 1, 2]}}",
             "!images need a shape", "a.png", DARK),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(two_axes_are_an_image_only_where_something_says_so)
{
    static const DataCase cases[] = {
        CASE("each sensor is standardised by itself",
             "path: a.npz, fields: {x: {standardize: true}}", "x[2, 2] train -1 1 1 -1", "a.npz",
             "npz x=float32 1x2x2: 1000 3 3000 1"),
        CASE("bytes are pixels", "path: a.npz", "x[1, 2, 1] train 0 0.2 0.4 1", "a.npz",
             "npz x=" IMAGES),
        REGRESSION("so are numbers for each pixel of an image", "path: a.npz",
                   "x[1, 2, 1] train 0 0.2 0.4 1; y[1, 2, 1] train 1 2 3 4", "a.npz",
                   "npz x=" IMAGES ";y=float32 2x1x2: 1 2 3 4"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

/* Loads each with y as the target of bce, without and then with a metric that takes labels. */
static void check_under_bce(Arena *arena, const DataCase *cases, int count, int classes)
{
    for (int i = 0; i < 2 * count; i++) {
        DataCase row = cases[i / 2];
        row.regression = i % 2 == 0;
        DataRequest request = {0};
        VEC_PUSH(arena, request.chances, "y");
        Dataset dataset;
        case_check(arena, &row, request, &dataset);
        CHECK_INT(dataset_classes(&dataset), classes);
    }
}

TEST(accuracy_does_not_change_how_the_target_of_bce_is_read)
{
    static const DataCase several[] = {
        CASE("tags", "path: t", "x[1] train 1 2 3; y[3] train 1 0 1 0 0 1 1 1 0 ~", "t",
             "n,labels\n1,clear road\n2,road\n3,haze clear\n"),
        CASE("columns", "path: t, fields: {y: {columns: [a, b, c]}}",
             "x[1] train 1 2; y[3] train 1 1 0 0 0 1 ~", "t", "n,a,b,c\n1,yes,1,N\n2,no,0,Y\n"),
        CASE("rows", Y_ONLY, "y[3] train 1 1 0 0 0 1...", "a", "npy int32 2x3: 1 1 0 0 0 1"),
    };
    check_under_bce(arena, several, COUNT_OF(several), 3);
    static const DataCase two[] = {
        CASE("words", "path: t", "x[1] train 1 2; y[] (no, yes) train 1 0 ~", "t",
             "n,label\n1,yes\n2,no\n"),
        CASE("numbers", Y_ONLY, "y[] (-1, 1) train 1 0...", "a", "npy int32 2: 1 -1"),
        CASE("from 0, with a gap", Y_ONLY, "y[] (0, 255) train 1 0...", "a", "npy uint8 2: 255 0"),
    };
    check_under_bce(arena, two, COUNT_OF(two), 2);
}

TEST(the_target_of_bce_may_have_void_labels)
{
    static const DataCase cases[] = {
        CASE("-100", Y_ONLY, "y[3] (0 to 1) train 1 2 0...", "a", "npy int32 1x3: 1 -100 0"),
        CASE("another", Y_ONLY ", fields: {y: {void: -1}}", "y[3] (0 to 1) train 1 2 0...", "a",
             "npy int32 1x3: 1 -1 0"),
    };
    check_under_bce(arena, cases, COUNT_OF(cases), 2);
}

TEST(an_image_that_seems_to_have_other_channels_first_gets_a_note)
{
    const DataCase row = CASE("two bands", "train: {x: a}",
                              "x[2, 5, 5] train 1 samples ~ set data.fields.x.shape to [5, 5, 2]",
                              "a", "npy float32 1x2x5x5");
    DataRequest request = {0};
    VEC_PUSH(arena, request.images, "x");
    case_check(arena, &row, request, &(Dataset){0});
}
