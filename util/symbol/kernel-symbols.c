#include "symbol/kernel-symbols.h"

#include "base/error.h"
#include "base/text.h"
#include "base/workers.h"
#include "symbol/cache.h"
#include "symbol/dsos.h"
#include "symbol/kallsyms.h"
#include "symbol/running-kernel.h"

bool is_interrupt_entry(const char *name)
{
	return starts_with(name, "asm_") || starts_with(name, "el1h_64_");
}

static char *cached_list_path(struct dso *dso)
{
	struct cache_key key = {dso->dsos->cache, dso->path, dso_build_id(dso), false};

	return key.root && key.id.size ? cache_item_path(&key, "kallsyms") : NULL;
}

/* Without a build-id, only this very boot counts: the same release at the same, usually random, address. */
static bool is_running(struct dso *kernel)
{
	struct build_id recorded = dso_build_id(kernel), running = running_kernel_build_id();
	const struct dsos *dsos = kernel->dsos;

	if (recorded.size)
		return build_id_matches(&recorded, &running);
	return (dsos->origin == ORIGIN_UNKNOWN || dsos->same_kernel_release) &&
	       kernel_reference_in(PROC_KALLSYMS).address == kernel->base;
}

static char *source_path(const struct dsos *dsos, enum kallsyms_source source)
{
	if (source == KALLSYMS_GIVEN)
		return dsos->options.kallsyms ? string_copy(dsos->options.kallsyms) : NULL;
	if (dsos->options.kallsyms || !dsos->kernel)
		return NULL;
	if (source == KALLSYMS_CACHED)
		return cached_list_path(dsos->kernel);
	return !dsos->options.symfs && is_running(dsos->kernel) ? string_copy(PROC_KALLSYMS) : NULL;
}

/* The list from this source if it is of the recorded kernel, though perhaps from another boot; or NULL. */
static const struct kallsyms *shared_list(struct dsos *dsos, enum kallsyms_source source)
{
	HOLD(&dsos->kallsyms_lock);

	if (!dsos->kallsyms_tried[source]) {
		AUTO_FREE char *path = source_path(dsos, source);

		dsos->kallsyms_tried[source] = true;
		dsos->kallsyms[source] = path ? kallsyms_open(path) : NULL;
		if (dsos->kallsyms[source])
			verbose("kernel symbols: using %s", path);
	}
	return dsos->kallsyms[source];
}

void kernel_symbols_preload(struct dsos *dsos)
{
	for (enum kallsyms_source source = 0; source < KALLSYMS_SOURCES && !shared_list(dsos, source); source++)
		;
}

static void explain(struct dso *dso, bool hidden)
{
	const char *given = dso->dsos->options.kallsyms;
	struct build_id id = dso_build_id(dso);

	if (given)
		dso_set_problem(
			dso,
			"%s has no usable addresses for it; copy /proc/kallsyms as root, in the boot that was recorded",
			given);
	else if (hidden)
		dso_set_problem(dso, "the kernel hides its addresses from you; report as root, or run "
				     "'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
	else
		dso_set_problem(
			dso,
			"its symbols%s%s%s are neither running here nor cached; give a copy of the recorded machine's "
			"/proc/kallsyms with --kallsyms",
			id.size ? " (build-id " : "", build_id_text(&id).hex, id.size ? ")" : "");
}

static void load_kernel(struct dso *dso)
{
	bool hidden = false;

	if (dso->base_symbol && !dso->base) {
		dso_set_problem(dso, "its address was hidden from the recorder; record as root, or after "
				     "'sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1'");
		return;
	}
	for (enum kallsyms_source source = 0; source < KALLSYMS_SOURCES; source++) {
		const struct kallsyms *list = shared_list(dso->dsos, source);
		u64 reference = list && dso->base_symbol ? kallsyms_reference(list, dso->base_symbol) : 0;

		hidden |= list && list->hidden;
		if (!list || list->hidden || (dso->base_symbol && !reference))
			continue;
		dso->functions = &list->functions;
		dso->slide = dso->base_symbol ? dso->base - reference : 0;
		return;
	}
	explain(dso, hidden);
}

/* Where the running kernel has this build of the module, or 0. */
static u64 running_base(const char *name, const struct build_id *recorded)
{
	struct build_id running = running_module_build_id(name);
	AUTO_VEC loaded_module_vec modules = {0};

	if (build_id_matches(recorded, &running))
		running_modules(&modules);
	vec_each (module, &modules)
		if (string_equal(module->name, name))
			return module->start;
	return 0;
}

static bool use_module_list(struct dso *dso, enum kallsyms_source source, const char *name)
{
	struct build_id recorded = dso_build_id(dso);
	u64 base = dso->base;

	/* A copy kept for the kernel says nothing about which build of a module it saw. */
	if (recorded.size && source != KALLSYMS_GIVEN &&
	    !(base = source == KALLSYMS_RUNNING ? running_base(name, &recorded) : 0))
		return false;

	const struct kallsyms *list = shared_list(dso->dsos, source);
	const struct symtab *functions = list ? kallsyms_module(list, name) : NULL;
	const struct symtab_entry *first = functions ? symtab_find(functions, base) : NULL;

	/* A module starts with a function, so one at the recorded address shows that this list is of the same load. */
	if (!functions ||
	    (source != KALLSYMS_RUNNING || !recorded.size ? !first || first->start != base : list->hidden))
		return false;
	dso->functions = functions;
	dso->slide = 0 - base;
	return true;
}

static void load_module(struct dso *dso)
{
	AUTO_FREE char *name = module_name_from_path(dso->path);
	AUTO_FREE char *path = dso->dsos->options.kallsyms ? NULL : cached_list_path(dso);

	/* The recorder caches a module's own list, relative to its start. */
	dso->own_kallsyms = path ? kallsyms_open(path) : NULL;
	if (dso->own_kallsyms) {
		dso->functions = &dso->own_kallsyms->functions;
		return;
	}
	for (enum kallsyms_source source = 0; source < KALLSYMS_SOURCES; source++)
		if (use_module_list(dso, source, name))
			return;
	explain(dso, false);
}

void kernel_symbols_load(struct dso *dso)
{
	if (dso->kind == DSO_KERNEL)
		load_kernel(dso);
	else
		load_module(dso);
}
