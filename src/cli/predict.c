#include "cli/answer_print.h"
#include "cli/predictor.h"
#include "predict/predictions.h"
#include "train/signals.h"

#include <inttypes.h>

/* Prints each answer, writes it to `file`, or both. Once stdout has failed, main reports that. */
static bool give_answers(Invocation *invocation, Predictor *predictor, PredictionFile *file,
                         Error *error)
{
    const Answers *answers = &predictor->answers;
    int64_t size = shape_count(answers->prediction.shape);
    int64_t not_finite = 0;
    int64_t first_not_finite = 0;
    OutputRows rows;
    do {
        if (!predictor_next(predictor, &rows, error))
            return false;
        for (int64_t i = 0; i < rows.count; i++) {
            Answer answer = answer_of(answers, rows.first + i, rows.values + i * size);
            if (!answer.is_finite && !not_finite++)
                first_not_finite = answer.index;
            if (!file || invocation->json)
                answer_print(answers, &answer, invocation->json);
            if (file && !predictions_append(file, &answer, error))
                return false;
        }
    } while (rows.count && (file ? !signals_caught() : !ferror(stdout)));
    if (not_finite)
        sink_warn(display_sink(&invocation->display),
                  "%s is not finite in %" PRId64 " of the rows, first at index %" PRId64
                  "%s; look there for inputs far beyond those of training",
                  answers->prediction.name, not_finite, first_not_finite,
                  answers->classes ? ", so they have no label" : "");
    return true;
}

/* Many programs spell -o that way. */
static bool check_output_is_no_file(const Arguments *arguments, Error *error)
{
    const char *name = arguments_value(arguments, "--output");
    if (!name || !(path_ends_with(name, ".csv") || path_ends_with(name, ".npy") ||
                   path_ends_with(name, ".png")))
        return true;
    return error_set(error, STATUS_INPUT,
                     "--output chooses one of the model's outputs; to write a file, use -o %s",
                     name);
}

static bool deliver(Invocation *invocation, Predictor *predictor, Error *error)
{
    const char *path = arguments_value(&invocation->arguments, "-o");
    if (!path)
        return give_answers(invocation, predictor, NULL, error);
    /* A signal would otherwise leave half a file beside the path. */
    signals_catch();
    PredictionFile file;
    if (!predictions_begin(&file, &predictor->answers, path,
                           arguments_has(&invocation->arguments, "--brief"), error))
        return false;
    bool ok = give_answers(invocation, predictor, &file, error);
    invocation->signal = signals_caught();
    if (!predictions_end(&file, ok && !invocation->signal, error))
        return ok && invocation->signal;
    if (!invocation->json)
        command_tell_written(invocation, "predict", path);
    return true;
}

static bool run(Invocation *invocation, Error *error)
{
    Predictor predictor = {0};
    bool ok = check_output_is_no_file(&invocation->arguments, error) &&
              predictor_open(invocation, &predictor, error) &&
              deliver(invocation, &predictor, error);
    predictor_close(&predictor);
    return ok;
}

static const Flag flags[] = {
    {.name = "--input", .value = "FIELD=FILE", .repeats = true, .help = "Samples of any field."},
    {.name = "--count", .value = "N", .help = "Random draws for each input (1)."},
    {.name = "--output",
     .value = "NAME",
     .help = "A key of `outputs`, or a layer (the first output)."},
    {.name = "-o",
     .value = "FILE",
     .help = "Write .csv, .npy or a .png grid, in place of printing."},
    {.name = "--brief", .help = "In a .csv, only the id and the answer."},
    QUIET_FLAG,
    {0},
};

const Command predict_command = {
    .name = "predict",
    .usage = "CHECKPOINT|CONFIG ... [FILE ...] [KEY=VALUE ...] [--input FIELD=FILE] [--count N] "
             "[--output NAME] [-o FILE [--brief]] [--quiet]",
    .summary = "Run a trained model on new inputs, or draw samples from it.",
    .details = "A bare FILE holds samples of the field x, and is prepared as in training.\n"
               "Only the fields that the output uses are needed, and none of the training data.\n"
               "A config needs `weights`, such as a published model's.\n"
               "Several checkpoints give the mean of their answers. So does a sweep, of its best\n"
               "setting's seeds and folds.\n",
    .syntax = {.flags = flags,
               .operand = "a checkpoint or a config",
               .most_operands = INT32_MAX,
               .takes_overrides = true},
    .run = run,
};
