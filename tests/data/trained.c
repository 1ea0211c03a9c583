/* Using the description from training: for eval, resume and predict. */
#include "data/cases.h"

#include "support/test.h"

static Dataset train(Arena *arena, const DataCase *row)
{
    Dataset dataset;
    Error error;
    case_enter(arena, row);
    CHECK_OK(case_load(arena, row, (DataRequest){0}, &dataset, &error), error);
    return dataset;
}

/* The case's files are the inputs, and its config is the one in force. */
static bool predict(Arena *arena, Fields fields, const DataCase *row, DataProgress progress,
                    Samples *samples, Error *error)
{
    case_enter(arena, row);
    VEC(DataInput) inputs = {0};
    for (int i = 0; row->files[i]; i += 2)
        VEC_PUSH(arena, inputs, (DataInput){"x", row->files[i]});
    DataRequest request = {.trained = fields, .progress = progress};
    return samples_load(arena, case_spec(arena, row->config, error), &request, inputs.items,
                        inputs.count, samples, error);
}

static void check_predictions(Arena *arena, const DataCase *training, const DataCase *rows,
                              int count)
{
    Fields fields = train(arena, training).fields;
    for (const DataCase *row = rows; row < rows + count; row++) {
        Samples samples;
        Error error;
        bool ok = predict(arena, fields, row, (DataProgress){0}, &samples, &error);
        Dataset view = {.fields = {fields.items, 1}, .splits[SPLIT_TEST] = samples.split};
        case_compare(arena, ok ? &view : NULL, &error, row->wanted);
    }
}

static const DataCase table = {.why = "a table",
                               .config = "path: t, fields: {x: {standardize: true}}",
                               .files = {"t", "label,n,c\na,1,p\nb,3,q\n"}};

TEST(tables_are_prepared_as_in_training)
{
    static const DataCase cases[] = {
        CASE("other columns in another order", "", "x[3] test 3 0 1", "t", "id,c,n\n7,q,5\n"),
        CASE("no header and no label", "", "x[3] test 3 0 1", "t", "5,q\n"),
        CASE("no header, but the label", "", "x[3] test 3 0 1", "t", "a,5,q\n"),
        CASE("a gap gets the training mean", "missing: mean", "x[3] test 0 1 0", "t", "n,c\n,p\n"),
        CASE("a new word", "", "x[3] test -1 0 0", "t", "n,c\n1,r\n"),
        CASE("a column short", "", "!t has no column 'c'", "t", "n\n1\n"),
        CASE("and one without a name", "", "!only (unnamed), n", "t", ",n\n0,1\n"),
    };
    check_predictions(arena, &table, cases, COUNT_OF(cases));
}

TEST(a_row_of_data_is_not_taken_for_numbered_columns)
{
    static const DataCase training =
        CASE("pandas", "path: t", "", "t", "0,1,2,label\n5,6,7,a\n6,7,8,b\n");
    static const DataCase cases[] = {
        CASE("the header", "", "x[3] test 4 5 6", "t", "0,1,2\n4,5,6\n"),
        CASE("in another order", "", "x[3] test 4 5 6", "t", "2,0,1\n6,4,5\n"),
        CASE("none", "", "x[3] test 0 9 1 4 5 6", "t", "0,9,1\n4,5,6\n"),
    };
    check_predictions(arena, &training, cases, COUNT_OF(cases));
}

TEST(columns_that_are_only_reordered_are_so_in_every_file)
{
    static const DataCase cases[] = {
        CASE("tables with no header",
             "train: {x: a}, test: {x: b}, fields: {x: {columns: [2, 0, 1]}}",
             "x[3] train 3 1 2 6 4 5 test 9 7 8; note...", "a", "1,2,3\n4,5,6\n", "b", "7,8,9\n"),
        CASE("matrices", "train: {x: a}, test: {x: b}, fields: {x: {columns: [-1, 0, 1]}}",
             "x[3] train 3 1 2 test 9 7 8", "a", "npy float32 1x3: 1 2 3", "b",
             "npy float32 1x3: 7 8 9"),
    };
    cases_check(arena, cases, COUNT_OF(cases));
}

TEST(a_matrix_may_hold_only_the_columns_that_were_picked)
{
    static const DataCase training =
        CASE("a matrix", "train: {x: a}, fields: {x: {columns: [2, 0]}}", "", "a",
             "npy float32 1x3: 1 2 3");
    static const DataCase cases[] = {
        CASE("all of them", "fields: {x: {columns: [2, 0]}}", "x[2] test 6 4", "b",
             "npy float32 1x3: 4 5 6"),
        CASE("those picked", "fields: {x: {columns: [2, 0]}}", "x[2] test 6 4", "b",
             "npy float32 1x2: 6 4"),
    };
    check_predictions(arena, &training, cases, COUNT_OF(cases));
}

TEST(inputs_that_cannot_be_filled_are_dropped_and_keep_their_places)
{
    DataCase training = CASE("no fills", "path: a", "", "a", "npy float32 2: 1 2");
    DataCase gaps = CASE("gaps", "missing: drop", "", "a", "npy float32 2: nan 1", "b", "n\n1\n");
    Samples samples;
    Error error;
    Fields fields = train(arena, &training).fields;
    CHECK_OK(predict(arena, fields, &gaps, (DataProgress){0}, &samples, &error), error);
    CHECK(samples.split.count == 2 && samples.positions[0] == 1 && samples.positions[1] == 2);
}

TEST(images_are_prepared_as_in_training)
{
    static const DataCase trainings[] = {
        {.why = "bytes", .config = "path: a", .files = {"a", "idx uint8 1x1x2: 0 9"}},
        {.why = "floats", .config = "path: a", .files = {"a", "idx float32 1x1x2x1: 0 0.9"}},
    };
    static const DataCase cases[] = {
        CASE("any size, joined with arrays", "", "x[1, 2, 1] test 1 1 0 0.2 0 0", "a.png",
             "png uint8 1x1x3: 255 255 255", "b", "npy uint8 1x1x2: 0 51", "c", "png uint8 1x1x1"),
        CASE("one sample with no batch axis", "", "x[1, 2, 1] test 0 1", "a", "npy uint8 2: 0 255"),
        CASE("inverted on request", "fields: {x: {invert: true}}", "x[1, 2, 1] test 1 0.8", "a.png",
             "png uint8 1x2x1: 0 51"),
        CASE("another width", "", "!its samples are [3]", "a", "npy float32 2x3"),
        CASE("a table of something else", "", "!t: the model takes images", "t", "town\nRome\n"),
    };
    for (int i = 0; i < COUNT_OF(trainings); i++)
        check_predictions(arena, &trainings[i], cases, COUNT_OF(cases));
}

static void count_reports(void *context, int64_t done, int64_t total)
{
    *(int64_t *)context += done == total ? total : 0;
}

TEST(image_inputs_are_traced_and_reported)
{
    DataCase row =
        CASE("files", "path: .", "", "a.png", "png uint8 1x1x1", "b.png", "png uint8 1x1x1");
    int64_t reported = 0;
    Samples samples;
    Error error;
    Fields fields = train(arena, &row).fields;
    DataProgress progress = {count_reports, &reported};
    CHECK_OK(predict(arena, fields, &row, progress, &samples, &error), error);
    CHECK_STRING(samples.sources[1], "b.png");
    CHECK_INT(reported, 2);
}

TEST(eval_needs_no_training_files_and_no_new_classes)
{
    static const DataCase cases[] = {
        CASE("known", "train: gone, test: t", "x[3] test 1 1 0; y[] (a, b) test 1", "t",
             "label,n,c\nb,3,p\n"),
        CASE("new", "train: gone, test: t", "!t:2: the label z is out of range", "t",
             "label,n,c\nz,3,p\n"),
    };
    DataRequest request = {.trained = train(arena, &table).fields, .skip[SPLIT_TRAIN] = true};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Dataset dataset;
        case_check(arena, &cases[i], request, &dataset);
    }
}

TEST(stated_shapes_do_without_the_files)
{
    static const DataCase cases[] = {
        CASE("enough", "path: a, fields: {x: {shape: [2, 2, 1]}, y: {classes: 3}}",
             "x[2, 2, 1] train 16384 samples; y[] (0 to 2) train 16384 samples; note: a does...",
             NULL),
        CASE("too little", "path: a, fields: {x: {shape: [2]}}", "!give each field's", NULL),
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Dataset dataset;
        Error error;
        case_check(arena, &cases[i], (DataRequest){.may_invent = true}, &dataset);
        CHECK(!case_load(arena, &cases[i], (DataRequest){0}, &dataset, &error));
    }
}

TEST(the_checksum_follows_the_content_alone)
{
    Dataset idx = train(arena, &(DataCase)CASE("idx", "path: a.gz", "", "a.gz", "idx uint8 3x5x5"));
    Dataset npy = train(arena, &(DataCase)CASE("npy", "path: b", "", "b", "npy uint8 3x5x5"));
    uint64_t checksum = dataset_checksum(&idx);
    CHECK(dataset_checksum(&npy) == checksum);
    uint8_t *bytes = (uint8_t *)npy.splits[SPLIT_TRAIN].rows[0];
    for (int i = 0; i < 75; i++) {
        bytes[i] ^= 0x80;
        CHECK(dataset_checksum(&npy) != checksum);
        bytes[i] ^= 0x80;
    }
}

TEST(a_damaged_description_is_refused)
{
    static const char *const members[] = {
        "\"shape\":[0]",
        "\"shape\":[65536,65536]",
        "\"shape\":[3],\"mean\":[0,0],\"std\":[1,1]",
        "\"shape\":[3],\"mean\":[0],\"std\":[0]",
        "\"shape\":[3],\"fills\":[0]",
        "\"shape\":[],\"classes\":[1,\"a\"]",
        "\"shape\":[],\"classes\":257,\"bytes\":true",
        "\"shape\":[1],\"columns\":[{\"index\":-1}]",
        "\"shape\":[1],\"columns\":[{\"index\":0,\"words\":2}]",
        "\"shape\":[1]", /* which is sound */
    };
    for (int i = 0; i < COUNT_OF(members); i++) {
        test_context("%s", members[i]);
        const char *text = arena_format(
            arena, "[{\"name\":\"x\",\"scale\":1,\"black\":0,\"white\":1,%s}]", members[i]);
        Fields fields;
        Error error;
        CHECK(fields_from_json(arena, text, &fields, &error) == (i == COUNT_OF(members) - 1));
    }
}
