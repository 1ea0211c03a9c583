/* CIFAR's binary batches: records of a label and then the red, green and blue planes of an image.
 * CIFAR-100 has two labels, of which the second, fine one is used. */
#pragma once

#include "formats/array.h"

/* 1 for CIFAR-10, 2 for CIFAR-100, and 0 unless these are whole records with labels in range. */
int cifar_label_bytes(Bytes bytes);

/* For bytes that are such records: uint8 [count, 32, 32, 3], and uint8 [count]. */
bool cifar_images(Arena *arena, const char *name, Bytes bytes, Array *images, Error *error);
Array cifar_labels(Arena *arena, Bytes bytes);
