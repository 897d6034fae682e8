#include "data/event-names.h"

#include "base/text.h"

#include <strings.h>

/* Indexed by config. The first spelling is the one that is printed. */
struct spellings {
	const char *names[4];
};

static const struct spellings hardware[] = {
	{{"cycles", "cpu-cycles"}},
	{{"instructions"}},
	{{"cache-references"}},
	{{"cache-misses"}},
	{{"branches", "branch-instructions"}},
	{{"branch-misses"}},
	{{"bus-cycles"}},
	{{"stalled-cycles-frontend", "idle-cycles-frontend"}},
	{{"stalled-cycles-backend", "idle-cycles-backend"}},
	{{"ref-cycles"}},
};

static const struct spellings software[] = {
	{{"cpu-clock"}},
	{{"task-clock"}},
	{{"page-faults", "faults"}},
	{{"context-switches", "cs"}},
	{{"cpu-migrations", "migrations"}},
	{{"minor-faults"}},
	{{"major-faults"}},
	{{"alignment-faults"}},
	{{"emulation-faults"}},
	{{"dummy"}},
	{{"bpf-output"}},
	{{"cgroup-switches"}},
};

static const struct spellings caches[] = {
	{{"L1-dcache", "l1-d", "l1d", "L1-data"}},
	{{"L1-icache", "l1-i", "l1i", "L1-instruction"}},
	{{"LLC", "L2"}},
	{{"dTLB", "d-tlb", "Data-TLB"}},
	{{"iTLB", "i-tlb", "Instruction-TLB"}},
	{{"branch", "bpu", "btb", "bpc"}},
	{{"node"}},
};

static const struct spellings cache_operations[] = {
	{{"load", "loads", "read"}},
	{{"store", "stores", "write"}},
	{{"prefetch", "prefetches", "speculative-read", "speculative-load"}},
};

static const struct spellings cache_results[] = {
	{{"refs", "Reference", "ops", "access"}},
	{{"misses", "miss"}},
};

/* If the text starts with a spelling that ends at a dash or the end, steps past it and returns its index. */
static int take_word(const char **text, const struct spellings *table, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < ARRAY_SIZE(table->names) && table[i].names[j]; j++) {
			size_t length = strlen(table[i].names[j]);
			const char *end = *text + length;

			if (strncasecmp(*text, table[i].names[j], length) == 0 && (!*end || (*end == '-' && end[1]))) {
				*text = *end ? end + 1 : end;
				return (int)i;
			}
		}
	}
	return -1;
}

#define TAKE_WORD(text, table) take_word(text, table, ARRAY_SIZE(table))

static bool set_event(struct perf_event_attr *attr, u32 type, u64 config)
{
	attr->type = type;
	attr->config = config;
	return true;
}

bool event_name_to_attr(const char *name, struct perf_event_attr *attr)
{
	const char *rest = name;
	int index = TAKE_WORD(&rest, hardware);
	u64 raw;

	if (index >= 0 && !*rest)
		return set_event(attr, PERF_TYPE_HARDWARE, (u64)index);
	rest = name;
	index = TAKE_WORD(&rest, software);
	if (index >= 0 && !*rest)
		return set_event(attr, PERF_TYPE_SOFTWARE, (u64)index);
	if (name[0] == 'r' && parse_u64(name + 1, 16, &raw))
		return set_event(attr, PERF_TYPE_RAW, raw);
	rest = name;
	index = TAKE_WORD(&rest, caches);

	int operation = TAKE_WORD(&rest, cache_operations);
	int result = TAKE_WORD(&rest, cache_results);

	return index >= 0 && !*rest &&
	       set_event(attr, PERF_TYPE_HW_CACHE, (u64)(index | MAX(operation, 0) << 8 | MAX(result, 0) << 16));
}

void event_base_name(struct buffer *name, const struct perf_event_attr *attr)
{
	u32 config = (u32)attr->config; /* the upper half names a hybrid CPU's PMU */
	u8 cache = (u8)config, operation = (u8)(config >> 8), missed = (u8)(config >> 16);

	if (attr->type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware))
		buffer_add_string(name, hardware[config].names[0]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software))
		buffer_add_string(name, software[config].names[0]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(caches) &&
		 operation < ARRAY_SIZE(cache_operations))
		buffer_add_format(name, "%s-%s%s", caches[cache].names[0], cache_operations[operation].names[!missed],
				  missed ? "-misses" : "");
	else if (attr->type == PERF_TYPE_RAW)
		buffer_add_format(name, "raw 0x%llx", attr->config);
	else
		buffer_add_format(name, "type %u config 0x%llx", attr->type, attr->config);
}

void event_name_from_attr(struct buffer *name, const struct perf_event_attr *attr)
{
	bool some_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;

	event_base_name(name, attr);
	buffer_add_char(name, ':');

	size_t bare = name->size;

	if (some_levels)
		buffer_add_format(name, "%s%s%s", attr->exclude_kernel ? "" : "k", attr->exclude_user ? "" : "u",
				  attr->exclude_hv ? "" : "h");
	buffer_add_repeated(name, 'p', (ptrdiff_t)attr->precise_ip);
	/* Modifiers exclude guests by default, and so does upstream's printing of them. */
	if (attr->exclude_host || attr->exclude_guest == (some_levels || attr->precise_ip))
		buffer_add_format(name, "%s%s", attr->exclude_host ? "" : "H", attr->exclude_guest ? "" : "G");
	name->size -= name->size == bare;
}

const char *const *event_spellings(u32 type, size_t config)
{
	if (type == PERF_TYPE_HARDWARE)
		return config < ARRAY_SIZE(hardware) ? hardware[config].names : NULL;
	return config < ARRAY_SIZE(software) ? software[config].names : NULL;
}

const char *event_name_suggestion(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(hardware) + ARRAY_SIZE(software); i++) {
		const char *known =
			(i < ARRAY_SIZE(hardware) ? hardware[i] : software[i - ARRAY_SIZE(hardware)]).names[0];

		if (edit_distance(name, known) <= 2)
			return known;
	}
	return NULL;
}
