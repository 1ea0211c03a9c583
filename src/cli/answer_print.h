/* An answer of `predict` on stdout. */
#pragma once

#include "predict/answer.h"

/* As one line. */
void answer_print(const Answers *answers, const Answer *answer, bool json);
