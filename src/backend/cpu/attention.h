#pragma once

#include "backend/cpu/task.h"

/* For OP_ATTENTION or OP_ATTENTION_GRAD. */
void attention_add_task(TaskList *list, const Product *product);
