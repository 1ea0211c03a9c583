/* Numbering labels. */
#pragma once

#include "data/loader.h"

/* Copies the words, and sorts them: by value if each is a number in its shortest spelling. */
Classes classes_sorted(Arena *arena, Names words);
/* Points out two names that differ only in case, spaces or punctuation, as a slip would. */
void classes_note_lookalikes(Loader *loader, const Classes *classes);
/* `single` spells it as the float that it came from: 1.8, not 1.7999999523162842. */
const char *label_of_number(Arena *arena, double value, bool single);

/* Settles the classes of a categorical field, unless it is trained, and makes each source an array
 * of class indices. */
bool labels_number(Loader *loader, FieldLoad *load);
