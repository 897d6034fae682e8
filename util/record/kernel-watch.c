#include "record/kernel-watch.h"

#include "base/file.h"
#include "base/sort.h"
#include "base/text.h"

static bool was_there(const struct kernel_watch *watch, const struct loaded_module *module)
{
	size_t count = vec_count_up_to(&watch->modules, module->start);

	return count && watch->modules.at[count - 1].start == module->start &&
	       string_equal(watch->modules.at[count - 1].name, module->name);
}

static void add_new_modules(struct kernel_watch *watch, const struct record_sink *sink, loaded_module_vec now)
{
	if (now.count && !watch->index.at) {
		AUTO_FREE char *folder = modules_folder();
		AUTO_FREE char *path = string_format("%s/modules.dep", folder);

		buffer_add_file(&watch->index, path);
	}
	vec_each (module, &now)
		if (!was_there(watch, module))
			proc_records_for_module(sink, module, buffer_string(&watch->index));
	vec_release(&watch->modules);
	watch->modules = now;
}

void kernel_watch_start(struct kernel_watch *watch, const struct record_sink *sink)
{
	loaded_module_vec now = {0};

	running_modules(&now);
	proc_records_for_kernel(sink, &now);
	add_new_modules(watch, sink, now);
}

void kernel_watch_update(struct kernel_watch *watch, const struct record_sink *sink)
{
	loaded_module_vec now = {0};

	running_modules(&now);
	add_new_modules(watch, sink, now);
}

void kernel_watch_release(struct kernel_watch *watch)
{
	vec_release(&watch->modules);
	buffer_release(&watch->index);
}
