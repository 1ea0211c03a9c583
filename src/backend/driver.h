#pragma once

#include <stdbool.h>

/* Whether the machine has an NVIDIA driver, whatever this build can do with it. Starts no GPU. */
bool nvidia_driver_is_present(void);
