/* Marks (data/marks.h) for a text or a time series. Their windows overlap, and begin elsewhere once
 * the data has changed. So a mark is not of a window, but of one step of the target together with
 * the steps that lead up to it. Since runs store marks, the way in which they are made must never
 * change. */
#pragma once

#include "train/experiment.h"

/* Of the last step of up to `most` evenly spaced windows. The split's last window is among them. */
Marks window_marks_of_some(Arena *arena, const Experiment *experiment, SplitId split, int64_t most);
/* Of every step that the split's windows predict. */
Marks window_marks_of_all(Arena *arena, const Experiment *experiment, SplitId split);
