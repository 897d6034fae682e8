#include "symbol/preloader.h"

#include "base/workers.h"
#include "symbol/embedded.h"
#include "symbol/kernel-symbols.h"
#include "symbol/lines.h"

static struct dso *next_dso(struct preloader *preloader)
{
	HOLD(&preloader->lock);
	while (!preloader->stopping && preloader->next == preloader->queue.count)
		pthread_cond_wait(&preloader->changed, &preloader->lock);
	return preloader->stopping ? NULL : preloader->queue.at[preloader->next++];
}

static void load(const struct preloader *preloader, struct dso *dso)
{
	if (!dso->embedded)
		dso_load_functions(dso);
	if (preloader->with_lines)
		dso_open_lines(dso);
}

static void *run(void *context)
{
	for (struct dso *dso; (dso = next_dso(context));) {
		if (dso->kind == DSO_KERNEL)
			kernel_symbols_preload(dso->dsos);
		else
			load(context, dso);
	}
	return NULL;
}

void preloader_start(struct preloader *preloader, bool with_lines)
{
	*preloader = (struct preloader){true, with_lines, .lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER};
	preloader->thread = thread_start(run, preloader);
}

void preloader_add(struct preloader *preloader, struct dso *dso)
{
	if (!preloader->running || (dso->kind != DSO_FILE && dso->kind != DSO_KERNEL) ||
	    (dso->embedded &&
	     (dso->kind == DSO_KERNEL || !preloader->with_lines || dso->embedded->packed_details.size)))
		return;
	/* This reads the recording's table, which only the caller's thread may do while a stream adds to it. */
	dso_build_id(dso);

	HOLD(&preloader->lock);
	vec_push(&preloader->queue, dso);
	pthread_cond_signal(&preloader->changed);
}

void preloader_stop(struct preloader *preloader)
{
	if (!preloader->running)
		return;
	pthread_mutex_lock(&preloader->lock);
	preloader->stopping = true;
	pthread_cond_signal(&preloader->changed);
	pthread_mutex_unlock(&preloader->lock);
	pthread_join(preloader->thread, NULL);
	vec_release(&preloader->queue);
	preloader->running = false;
}
