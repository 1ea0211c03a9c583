/* Options of the `data` section that do nothing to these files. They are no errors, since a config
 * may be extended or overridden to read files of another kind. */
#pragma once

#include "data/source.h"

/* For sources that have just been read. */
void idle_options_note(const DataContext *cx, Sources sources);
