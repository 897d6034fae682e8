#include "record/kernel-watch.h"

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"

static const struct loaded_module *same_place(const loaded_module_vec *modules, const struct loaded_module *module)
{
	size_t count = vec_count_up_to(modules, module->start);
	const struct loaded_module *found = count ? &modules->at[count - 1] : NULL;

	return found && found->start == module->start && string_equal(found->name, module->name) ? found : NULL;
}

static bool is_among(const loaded_module_vec *modules, const struct loaded_module *module)
{
	const struct loaded_module *found = same_place(modules, module);

	return found && memcmp(&found->build_id, &module->build_id, sizeof(found->build_id)) == 0;
}

static bool takes_over(const loaded_module_vec *before, const loaded_module_vec *now,
		       const struct loaded_module *module)
{
	vec_each (old, before)
		if (old->start < module->start + module->size && module->start < old->start + old->size &&
		    !is_among(now, old))
			return true;
	return false;
}

static void add_module(struct kernel_watch *watch, struct record_sink sink, u64 time,
		       const struct loaded_module *module)
{
	if (!watch->index.at) {
		AUTO_FREE char *folder = modules_folder();
		AUTO_FREE char *path = string_format("%s/modules.dep", folder);

		buffer_add_file(&watch->index, path);
	}
	sink.time = time;
	proc_records_for_module(&sink, module, buffer_string(&watch->index));
	/* It may be gone again by the time that its samples are looked at. */
	if (time)
		proc_records_for_sections(&sink, module->name, module->start, &module->build_id);
}

/*
 * A change happened at some time since the last check. A new module is dated from then and an old one kept until now,
 * unless they share addresses: samples there in between could be either's, and are left unnamed.
 */
static void add_changes(struct kernel_watch *watch, const struct record_sink *sink, const loaded_module_vec *now)
{
	struct record_sink earlier = *sink;

	earlier.time = watch->checked_at;
	vec_each (module, now) {
		if (takes_over(&watch->modules, now, module))
			proc_records_for_gone_module(&earlier, module);
		else if (!is_among(&watch->modules, module))
			add_module(watch, *sink, watch->checked_at, module);
	}
	vec_each (module, &watch->modules)
		if (!is_among(now, module))
			proc_records_for_gone_module(sink, module);
	vec_each (module, now)
		if (takes_over(&watch->modules, now, module))
			add_module(watch, *sink, sink->time, module);
}

void kernel_watch_check(struct kernel_watch *watch, const struct record_sink *sink)
{
	loaded_module_vec now = {0};

	running_modules(&now);

	s64 uevents = now.count ? read_number("/sys/kernel/uevent_seqnum", watch->uevents + 1) : 0;

	vec_each (module, &now) {
		const struct loaded_module *known =
			uevents == watch->uevents ? same_place(&watch->modules, module) : NULL;

		module->build_id =
			known && known->build_id.size ? known->build_id : running_module_build_id(module->name);
	}
	if (!watch->checked_at)
		proc_records_for_kernel(sink, &now);
	add_changes(watch, sink, &now);
	vec_release(&watch->modules);
	*watch = (struct kernel_watch){now, watch->index, uevents, sink->time};
}

void kernel_watch_release(struct kernel_watch *watch)
{
	vec_release(&watch->modules);
	buffer_release(&watch->index);
}
