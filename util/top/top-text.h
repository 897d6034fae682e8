/* `perf top --stdio`: the table, again and again, until the feed ends. */
#pragma once

#include "top/feed.h"
#include "ui/report-text.h"

void top_text_print(struct feed *feed, const struct report_text_options *options);
