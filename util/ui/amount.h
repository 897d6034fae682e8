/* Counts and times in three digits. */
#pragma once

#include "base/common.h"

struct amount_text {
	char text[32];
};

/* "1.25 s" and "310 ms" for nanoseconds, else "12.5M". */
struct amount_text amount_text(u64 amount, bool is_time);
