/* A data set that is one file: an NPZ archive, a table, a CIFAR batch or an array of inputs. */
#pragma once

#include "data/source.h"

bool one_file_sources(const DataContext *cx, const char *path, Sources *sources);
