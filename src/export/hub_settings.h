/* The settings of a published model's folder, brought up to date for an export. */
#pragma once

#include "export/export.h"
#include "hub/origin.h"

/* `files` gets the text of each of the origin's files, by name. They have the labels of `scores`,
 * which is the model's output, and prepare photos as the model's field x does. */
bool hub_settings_update(Arena *arena, const Export *export, const Prediction *scores,
                         const HubOrigin *origin, const Json **files, Error *error);
