#include "base/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <time.h>

enum { BAR_WIDTH = 30 };

void progress_update(struct progress *progress, const char *stage, u64 done, u64 total)
{
	if (!progress)
		return;

	u64 now = clock_ns(CLOCK_MONOTONIC);

	if (!progress->next_draw)
		progress->next_draw = isatty(STDERR_FILENO) ? now + 500 * NS_PER_MS : UINT64_MAX;
	if (now < progress->next_draw)
		return;
	progress->next_draw = now + 100 * NS_PER_MS;
	progress->drawn = true;

	double percent = percent_of(MIN(done, total), total);
	char bar[BAR_WIDTH + 1] = {0};

	memset(bar, '#', (size_t)(percent * (double)BAR_WIDTH / 100));
	if (total)
		fprintf(stderr, "\r%s [%-*s] %3.0f%%\033[K", stage, BAR_WIDTH, bar, percent);
	else
		fprintf(stderr, "\r%s: %.1f MB\033[K", stage, (double)done / MIB);
}

void progress_clear(struct progress *progress)
{
	if (progress && progress->drawn) {
		fputs("\r\033[K", stderr);
		progress->drawn = false;
	}
}

void progress_stop(struct progress *progress)
{
	progress_clear(progress);
	progress->next_draw = UINT64_MAX;
}
