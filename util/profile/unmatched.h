/* Why a report's table is empty. */
#pragma once

#include "profile/profile.h"

/* If the filters let no sample through, warns of each one that matches nothing, with the nearest names. */
void profile_warn_if_all_filtered(const struct profile *profile);
