/* What a run leaves to be looked at: a TensorBoard log, and the sample callback's files. */
#pragma once

#include "formats/image.h"
#include "train/event.h"

/* Starts as {0}. */
typedef struct {
    const char *folder;
    const char *path; /* of the log; NULL unless open */
    int file;
} Board;

/* Opens the board of a run that goes on from `step`. What came after that step is removed first. */
bool board_open(Board *board, Arena *arena, const char *folder, int64_t step, Error *error);
/* Logs the numbers of a train or eval event, and passes over any other. */
bool board_add_event(Board *board, const Event *event, Error *error);
/* Logs a picture of an output, and saves it as sample-STEP.png. */
bool board_add_picture(Board *board, const char *output, int64_t step, Image image, Error *error);
/* Saves a text as sample-STEP.txt. */
bool board_add_text(const Board *board, int64_t step, const char *text, Error *error);
bool board_close(Board *board, Error *error);
