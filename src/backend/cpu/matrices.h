#pragma once

#include "backend/cpu/task.h"

/* For a matmul whose w is not shared by the rows. */
void matrices_add_task(TaskList *list, const Product *product);
