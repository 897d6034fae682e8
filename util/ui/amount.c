#include "ui/amount.h"

#include <stdio.h>

struct amount_text amount_text(u64 amount, bool is_time)
{
	static const char *const times[] = {" ns", " us", " ms", " s"}, *const counts[] = {"", "K", "M", "G", "T", "P"};
	struct amount_text result;
	double value = (double)amount;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < (is_time ? ARRAY_SIZE(times) : ARRAY_SIZE(counts)); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f%s",
		 !unit || value >= 99.95 ? 0 :
		 value >= 9.995		 ? 1 :
					   2,
		 value,
		 !amount ? "" :
		 is_time ? times[unit] :
			   counts[unit]);
	return result;
}
