/* Metrics of a whole split, on every back end. The wanted values are scikit-learn 1.9's for the
 * same numbers. */
#include "base/text.h"
#include "metrics/metrics.h"
#include "support/programs.h"

#include <math.h>
#include <string.h>

enum { SAMPLES = 41, MOST_METRICS = 6 };

/* Quarters from -2 to 2, so that many scores tie. */
static float score_at(int64_t i)
{
    return (float)((i * i * 7 + i * 3) % 17 - 8) / 4;
}

/* Whole numbers below `limit`. */
static float target_at(int64_t i, int limit)
{
    return (float)((i * i * 5 + i / 3) % 23 % limit);
}

static const float offsets[] = {1, 2};
static const float deviations[] = {10, 1000};

typedef struct {
    const char *why;
    Field x, y;
    int limit; /* of the targets; one past the classes is void */
    const char *metrics;
    double wanted[MOST_METRICS];
} MetricCase;

#define OF_CLASSES "auc(x, y); f1(x, y); precision(x, y); recall(x, y); iou(x, y); dice(x, y)"
#define MASK_FIELD(n)                                                                              \
    {                                                                                              \
        .name = "y", .rank = 2, .dim = {2, 3}, .classes.count = (n), .scale = 1                    \
    }
#define CLASS_FIELD(n)                                                                             \
    {                                                                                              \
        .name = "y", .classes.count = (n), .scale = 1                                              \
    }

static const MetricCase cases[] = {
    {"one logit",
     REAL_FIELD("x", 1),
     CLASS_FIELD(2),
     2,
     OF_CLASSES,
     {0.60526316, 0.47368421, 0.5625, 0.40909091, 0.31034483, 0.47368421}},
    {"two logits",
     REAL_FIELD("x", 2),
     CLASS_FIELD(2),
     2,
     OF_CLASSES,
     {0.44976077, 0.47619048, 0.5, 0.45454545, 0.3125, 0.47619048}},
    {"probabilities that round to 0 and 1 still rank",
     REAL_FIELD("x", 2),
     CLASS_FIELD(2),
     2,
     "auc(softmax(500 * x), y)",
     {0.44976077}},
    {"four classes",
     REAL_FIELD("x", 4),
     CLASS_FIELD(4),
     4,
     OF_CLASSES,
     {0.51993797, 0.18214286, 0.1823489, 0.19464286, 0.10183311, 0.18214286}},
    {"one class of four",
     REAL_FIELD("x", 4),
     CLASS_FIELD(4),
     4,
     "auc(x, y, 2); recall(x, y, 0)",
     {0.54831933, 0.083333333}},
    {"a class that never shows",
     REAL_FIELD("x", 4),
     CLASS_FIELD(4),
     3,
     "f1(x - [0, 0, 0, 9], y); f1(x, y); auc(x, y, 3)",
     {0.16923077, 0.11719368, NAN}},
    {"three labels",
     REAL_FIELD("x", 3),
     REAL_FIELD("y", 3),
     2,
     OF_CLASSES,
     {0.58968254, 0.47747748, 0.56004902, 0.4191358, 0.31417625, 0.47747748}},
    {"a mask with void pixels",
     REAL_FIELD("x", 2, 3, 3),
     MASK_FIELD(3),
     4,
     OF_CLASSES,
     {0.46916435, 0.30444808, 0.30804334, 0.30789341, 0.18225227, 0.30444808}},
    {"a mask of two classes, and void",
     REAL_FIELD("x", 2, 3, 1),
     MASK_FIELD(2),
     3,
     OF_CLASSES,
     {0.51861571, 0.453125, 0.47540984, 0.43283582, 0.29292929, 0.453125}},
    {"one quantity",
     REAL_FIELD("x", 1),
     REAL_FIELD("y", 1),
     5,
     "rmse(x, y); r2(x, y); r2(x + 1e6, y + 1e6); rmse(x, 0); r2(x, 1)",
     {2.4128088, -2.3263724, -2.3263724, 1.3809461, 0}},
    {"two standardised quantities",
     REAL_FIELD("x", 2),
     {.name = "y",
      .rank = 1,
      .dim = {2},
      .scale = 1,
      .statistic_count = 2,
      .mean = offsets,
      .std = deviations},
     5,
     /* The tiny term makes x an estimate that was learned, and so one in the network's units. */
     "rmse(x + 1e-30 * output, y); r2(x + 1e-30 * output, y)",
     {684.58947, -400780.87}},
    {"a score that is NaN",
     REAL_FIELD("x", 2),
     CLASS_FIELD(2),
     2,
     "auc(sqrt(x), y); f1(sqrt(x), y); rmse(sqrt(x), x); r2(sqrt(x), x)",
     {NAN, NAN, NAN, NAN}},
};

static Column column_of(Arena *arena, const Field *field, int limit)
{
    int64_t size = field_size(field);
    float *values = ARENA_ARRAY(arena, float, size *SAMPLES);
    for (int64_t i = 0; i < size * SAMPLES; i++)
        values[i] = limit ? target_at(i, limit) : score_at(i);
    return (Column){values, .row_bytes = size * (int64_t)sizeof(float)};
}

static const char *config_of(Arena *arena, const char *metrics)
{
    char *list = arena_string(arena, metrics);
    Text yaml = {.arena = arena};
    text_puts(&yaml, "model: [{type: dense, units: 1}]\nloss: mean(output)\nmetrics:\n");
    for (char *item = strsep(&list, ";"); item; item = strsep(&list, ";"))
        text_printf(&yaml, "- %s\n", item);
    return text_string(&yaml);
}

static void measure(Arena *arena, const MetricCase *row, TestDevice device, int batch_size,
                    double *values)
{
    Field fields[] = {row->x, row->y};
    Program program =
        test_program(arena, config_of(arena, row->metrics), FIELDS_OF(fields), SAMPLES);
    Column columns[] = {column_of(arena, &row->x, 0), column_of(arena, &row->y, row->limit)};
    Routine routine = {program.eval, .batch_size = batch_size};
    SampleSet set = {SAMPLES, columns, COUNT_OF(columns)};
    Job job = {program.state, &routine, 1, &set, .set_count = 1};
    Run run = {.cursor = {.samples = SAMPLES,
                          .batch_size = (uint32_t)batch_size,
                          .batches_per_epoch = (uint32_t)ceil_div(SAMPLES, batch_size),
                          .accumulate = 1},
               .count = ceil_div(SAMPLES, batch_size)};
    Backend *backend = test_backend(device);
    Metrics metrics;
    Error error;
    CHECK_OK(backend->ops->load(backend, &job, &error) &&
                 backend->ops->write_state(
                     backend, program_trial(arena, &program, program.eval).state, &error) &&
                 metrics_start(&metrics, arena, &program, &run.cursor, &error) &&
                 metrics_run(&metrics, backend, run, &error) &&
                 metrics_finish(&metrics, arena, NULL, values, &error),
             error);
    backend->ops->close(backend);
}

BACKEND_TEST(metrics_are_scikit_learns_at_any_batch_size)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double whole[MOST_METRICS] = {0};
        double in_batches[MOST_METRICS] = {0};
        test_context("%s", cases[i].why);
        measure(arena, &cases[i], device, SAMPLES, whole);
        measure(arena, &cases[i], device, 8, in_batches);
        for (int k = 0; k < MOST_METRICS; k++) {
            test_context("%s: metric %d", cases[i].why, k + 1);
            if (isnan(cases[i].wanted[k])) {
                CHECK(isnan(whole[k]) && isnan(in_batches[k]));
            } else {
                CHECK_CLOSE(whole[k], cases[i].wanted[k], 1e-6);
                CHECK(in_batches[k] == whole[k]);
            }
        }
    }
}

TEST(a_metric_of_a_whole_split_stands_alone)
{
    static const char *const refused[][2] = {
        {"loss: 'rmse(output, x)'", "for a loss, use mse"},
        {"loss: cross_entropy + dice", "dice is measured over a whole split"},
        {"loss: cross_entropy, metrics: [1 - f1]", "with nothing round it"},
        {"loss: cross_entropy, outputs: {score: auc}", "can only be one of 'metrics'"},
        {"loss: cross_entropy, metrics: ['iou(output, y, 3)']", "from 0 to 2"},
        {"loss: cross_entropy, metrics: ['f1(output[:2], y)']", "one score for each class"},
        {"loss: cross_entropy, metrics: [r2]", "r2 needs two values of one shape"},
    };
    static const Field fields[] = {REAL_FIELD("x", 3), LABEL_FIELD("y", 3)};
    for (int i = 0; i < COUNT_OF(refused); i++) {
        const char *yaml =
            arena_format(arena, "{model: [{type: dense, units: 3}], %s}", refused[i][0]);
        Program program;
        Error error;
        test_context("%s", refused[i][0]);
        CHECK(!try_program(arena, yaml, FIELDS_OF(fields), 1, &program, &error));
        CHECK_CONTAINS(error.message, refused[i][1]);
    }
}
