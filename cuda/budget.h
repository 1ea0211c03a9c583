/* Whether a job fits in the device's memory, and what would. */
#pragma once

#include "feed.h"

/* The rows of the job's largest batch. */
int budget_rows(const Job *job);
/* `bytes` is what the feed's job needs apart from its data, and `room` what the device has free.
 * Fails with a batch size that has been planned and found to fit, or with the least
 * Job.data_limit that will do. */
bool budget_check(const Feed *feed, int64_t bytes, int64_t room, Error *error);
