/* libtraceevent believes what a format says. These check what it would otherwise crash on. */
#pragma once

#include "base/common.h"

#include <event-parse.h>

/* Every field lies where a record could have it. */
bool trace_fields_are_sound(const struct tep_event *event);
/* Its print format neither divides by what may be zero nor reads outside a record, whatever the sample holds. */
bool trace_printing_is_safe(const struct tep_event *event);
