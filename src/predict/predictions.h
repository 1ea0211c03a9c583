/* The files in which `predict` gives its answers. */
#pragma once

#include "predict/answer.h"

typedef struct PredictionFormat PredictionFormat;

/* A file that is written as the answers come, so that they are never all in memory. */
typedef struct {
    const Answers *answers;
    const PredictionFormat *format;
    bool brief; /* a CSV has only what names a row, and its answer */
    FileWriter writer;
    Arena arena;
    Text pending;
    float *pictures; /* for a PNG, which is drawn once they are all there */
    int64_t rows;
} PredictionFile;

/* Refuses a path whose ending names no format, or one that cannot hold this output. */
bool predictions_check_path(const Prediction *prediction, const char *path, bool brief,
                            Error *error);
/* These go as file_begin, file_append and file_end do. The file must not move. */
bool predictions_begin(PredictionFile *file, const Answers *answers, const char *path, bool brief,
                       Error *error);
bool predictions_append(PredictionFile *file, const Answer *answer, Error *error);
bool predictions_end(PredictionFile *file, bool ok, Error *error);
