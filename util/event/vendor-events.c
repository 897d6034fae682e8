#include "event/vendor-events.h"

#include "base/library.h"

#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#define FUNCTIONS(each)                                                                                 \
	each(initialize) each(strerror) each(find_event) each(get_os_event_encoding) each(get_pmu_info) \
		each(get_event_next) each(get_event_info) each(get_event_attr_info)
#define DECLARE(name) LIBRARY_POINTER(pfm_, name)
#define LOAD(name) LIBRARY_LOAD(library, pfm_, name)

static struct {
	FUNCTIONS(DECLARE)
	bool tried, loaded;
} library;

bool vendor_events_available(void)
{
	if (!library.tried) {
		void *handle = dlopen("libpfm.so.4", RTLD_NOW);
		bool loaded = handle;

		FUNCTIONS(LOAD)
		library.loaded = loaded && library.initialize() == PFM_SUCCESS;
		library.tried = true;
	}
	return library.loaded;
}

static int find_event(const char *name)
{
	const char *source_end = strstr(name, "::"), *event = source_end ? source_end + 2 : name;
	AUTO_FREE char *bare = string_format("%.*s", (int)(event + strcspn(event, ".:") - name), name);

	return vendor_events_available() ? library.find_event(bare) : PFM_ERR_NOINIT;
}

bool vendor_event_exists(const char *name)
{
	int index = find_event(name);

	/* It says this of an event that needs a unit mask. */
	return index >= 0 || index == PFM_ERR_UMASK;
}

/* Intel's names for its fixed counters, which libpfm4 has under others. */
static const char *libpfm_spelling(const char *name)
{
	static const char *const spellings[][2] = {
		{"inst_retired.any", "inst_retired.any_p"},
		{"cpu_clk_unhalted.thread", "cpu_clk_unhalted.thread_p"},
		{"cpu_clk_unhalted.ref_tsc", "unhalted_reference_cycles"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (strcasecmp(name, spellings[i][0]) == 0)
			return spellings[i][1];
	return name;
}

static bool is_uncore(int index)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	pfm_pmu_info_t source = {.size = sizeof(source)};

	return library.get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
	       library.get_pmu_info(event.pmu, &source) == PFM_SUCCESS && source.type == PFM_PMU_TYPE_UNCORE;
}

static void translate_modifiers(const struct perf_event_attr *attr, char *letters)
{
	if (attr->exclude_user || attr->exclude_kernel)
		letters = stpcpy(letters, !attr->exclude_user ? "u" : !attr->exclude_kernel ? "k" : "h");
	if (!attr->exclude_guest && attr->exclude_host)
		letters = stpcpy(letters, "G");
	if (attr->exclusive)
		letters = stpcpy(letters, "e");
	memset(letters, 'p', attr->precise_ip);
}

const char *vendor_event_encode(const char *name, struct vendor_event *event)
{
	struct perf_event_attr attr = {.size = PERF_ATTR_SIZE_VER0};
	pfm_perf_encode_arg_t encoding = {.attr = &attr, .size = sizeof(encoding)};

	if (!vendor_events_available())
		return "libpfm.so.4 cannot be loaded; install libpfm4";

	int result = library.get_os_event_encoding(libpfm_spelling(name), PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						   PFM_OS_PERF_EVENT_EXT, &encoding);

	if (result != PFM_SUCCESS)
		return library.strerror(result);
	/* libpfm4 would pick the first unit, and its count would pass for the whole. */
	if (!strstr(name, "::") && is_uncore(encoding.idx))
		return "it needs the name of an uncore unit and '::' before it";
	*event = (struct vendor_event){
		.attr = {.type = attr.type, .config = attr.config, .config1 = attr.config1, .config2 = attr.config2},
		.period = attr.freq ? 0 : attr.sample_period,
		.frequency = attr.freq ? attr.sample_freq : 0,
	};
	translate_modifiers(&attr, event->modifiers);
	return NULL;
}

static const char *lower_case(char *text)
{
	for (char *at = text; *at; at++)
		*at = (char)tolower((u8)*at);
	return text;
}

static void add_names(struct arena *arena, const pfm_pmu_info_t *source, int index, vendor_name_vec *names)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	size_t before = names->count;

	if (library.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;

	int first = library.find_event(event.name);
	bool shadowed = source->type == PFM_PMU_TYPE_UNCORE || (first >= 0 && first != index);
	char *name = arena_format(arena, "%s%s%s", shadowed ? source->name : "", shadowed ? "::" : "", event.name);

	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = {.size = sizeof(mask)};

		if (library.get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			vec_push(names,
				 {lower_case(arena_format(arena, "%s.%s", name, mask.name)), source->name, mask.desc});
	}
	if (names->count == before)
		vec_push(names, {lower_case(name), source->name, event.desc});
}

void vendor_event_names(struct arena *arena, vendor_name_vec *names)
{
	/* The installed library may know more sources than the header that we were built with. */
	for (int id = 0; vendor_events_available() && id < 4 * PFM_PMU_MAX; id++) {
		pfm_pmu_info_t source = {.size = sizeof(source)};

		if (library.get_pmu_info((pfm_pmu_t)id, &source) != PFM_SUCCESS || !source.is_present ||
		    (source.type != PFM_PMU_TYPE_CORE && source.type != PFM_PMU_TYPE_UNCORE))
			continue;
		for (int index = source.first_event; index >= 0; index = library.get_event_next(index))
			add_names(arena, &source, index, names);
	}
}
