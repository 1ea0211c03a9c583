#pragma once

#include "backend/cpu/task.h"

/* For OP_RECUR or OP_RECUR_GRAD. */
void recurrence_add_tasks(TaskList *list, const Product *product);
