/* Opens what the user names as a recording, or says why that cannot be. */
#pragma once

#include "base/common.h"

/*
 * A descriptor, or -1 after an error. `path` and `force` are as in struct input_options. `name` gets what to call the
 * recording, and `file` what was opened, which for a folder is a file inside it; the caller frees that either way.
 */
int input_open(const char *path, bool force, const char **name, char **file);
/* Whether it is a file that starts as recordings do. */
bool path_is_recording(const char *path);
