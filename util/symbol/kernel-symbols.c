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
	return starts_with(name, "asm_") || starts_with(name, "el1h_64_") || starts_with(name, "__x86_indirect_thunk");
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

void kernel_explain_missing_names(struct dso *dso)
{
	AUTO_FREE char *cure = kernel_addresses_cure();
	const char *given = dso->dsos->options.kallsyms;
	const struct kallsyms *running = shared_list(dso->dsos, KALLSYMS_RUNNING);
	struct build_id id = dso_build_id(dso);

	if (dso->base_symbol && !dso->base)
		dso_set_problem(dso, "its address was hidden from the recorder; run %s, and record again", cure);
	else if (given)
		dso_set_problem(
			dso,
			"%s has no usable addresses for it; copy /proc/kallsyms as root, in the boot that was recorded",
			given);
	else if (running && running->hidden)
		dso_set_problem(dso, "the kernel hides its addresses from you; run %s", cure);
	else
		dso_set_problem(dso,
				"its symbols%s%s%s are neither running here nor cached; %s, or give a copy of the "
				"recorded machine's /proc/kallsyms with --kallsyms",
				id.size ? " (build-id " : "", build_id_text(&id).hex, id.size ? ")" : "",
				dso->kind == DSO_KERNEL ? "give its vmlinux with -k" :
							  "run perf in the folder that has its .ko");
}

static const struct symtab *kernel_functions(struct dso *dso, u64 *slide)
{
	for (enum kallsyms_source source = 0; source < KALLSYMS_SOURCES && (dso->base || !dso->base_symbol); source++) {
		const struct kallsyms *list = shared_list(dso->dsos, source);
		u64 reference = list && dso->base_symbol ? kallsyms_reference(list, dso->base_symbol) : 0;

		if (list && !list->hidden && (reference || !dso->base_symbol)) {
			*slide = dso->base_symbol ? dso->base - reference : 0;
			return &list->functions;
		}
	}
	return NULL;
}

/* Where the running kernel has the module, if it is this build or the build is not known; or 0. */
static u64 running_base(const char *name, const struct build_id *recorded)
{
	struct build_id running = running_module_build_id(name);
	AUTO_VEC loaded_module_vec modules = {0};

	if (!recorded->size || build_id_matches(recorded, &running))
		running_modules(&modules);
	vec_each (module, &modules)
		if (string_equal(module->name, name))
			return module->start;
	return 0;
}

static const struct symtab *module_in_shared_list(struct dso *dso, enum kallsyms_source source, u64 *slide)
{
	AUTO_FREE char *name = module_name_from_path(dso->path);
	struct build_id recorded = dso_build_id(dso);
	bool by_build_id = recorded.size && source != KALLSYMS_GIVEN;

	/* A copy that was kept for the kernel says nothing about which build of a module it saw. */
	u64 base = !by_build_id ? dso->base : source == KALLSYMS_RUNNING ? running_base(name, &recorded) : 0;
	/* The recorder's shared list may be older than a module that was loaded while it ran. */
	bool needs_own = base && source == KALLSYMS_RUNNING && dso->mapped_at && dso->dsos->open_held;
	const struct kallsyms *list =
		needs_own ? (dso->fresh_kallsyms = dso->fresh_kallsyms ?: kallsyms_open(PROC_KALLSYMS)) :
		base	  ? shared_list(dso->dsos, source) :
			    NULL;
	const struct symtab *functions = list && !list->hidden ? kallsyms_module(list, name) : NULL;
	const struct symtab_entry *first = functions ? symtab_find(functions, base) : NULL;

	/* A module starts with a function, so one at the recorded address shows that this list is of the same load. */
	if (!functions || (!by_build_id && (!first || first->start != base)))
		return NULL;
	*slide = 0 - base;
	return functions;
}

static const struct symtab *module_functions(struct dso *dso, u64 *slide)
{
	AUTO_FREE char *path = dso->dsos->options.kallsyms || dso->own_kallsyms ? NULL : cached_list_path(dso);
	const struct symtab *functions = NULL;

	/* The recorder caches a module's own list, relative to its start. */
	if (path)
		dso->own_kallsyms = kallsyms_open(path);
	if (dso->own_kallsyms) {
		*slide = 0;
		return &dso->own_kallsyms->functions;
	}
	for (enum kallsyms_source source = 0; source < KALLSYMS_SOURCES && !functions; source++)
		functions = module_in_shared_list(dso, source, slide);
	return functions;
}

const struct symtab *kernel_listed_functions(struct dso *dso, u64 *slide)
{
	return dso->kind == DSO_KERNEL ? kernel_functions(dso, slide) : module_functions(dso, slide);
}

bool kernel_is_as_recorded(struct dso *dso)
{
	struct dso *kernel = dso->dsos->kernel;

	if (dso->dsos->options.symfs || dso->dsos->origin == ORIGIN_ELSEWHERE || !kernel || !kernel->base ||
	    !is_running(kernel) || kernel_reference_in(PROC_KALLSYMS).address != kernel->base)
		return false;

	AUTO_FREE char *name = module_name_from_path(dso->path);
	struct build_id recorded = dso_build_id(dso);

	return dso->kind == DSO_KERNEL ? dso == kernel : running_base(name, &recorded) == dso->base;
}

struct build_id kernel_known_build_id(struct dso *dso)
{
	AUTO_FREE char *name = module_name_from_path(dso->path);
	struct build_id recorded = dso_build_id(dso);

	if (recorded.size || !kernel_is_as_recorded(dso))
		return recorded;
	return dso->kind == DSO_KERNEL ? running_kernel_build_id() : running_module_build_id(name);
}
