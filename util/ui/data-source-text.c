#include "ui/data-source-text.h"

#include "data/format.h"

#define NAMES(...) (const char *const[]){__VA_ARGS__}, ARRAY_SIZE(((const char *const[]){__VA_ARGS__}))

/* Adds the names of the bits that are set and have one, and says whether there were any. */
static bool add_alternatives(struct buffer *text, u64 bits, const char *const *names, size_t count)
{
	bool any = false;

	for (size_t bit = 0; bit < count; bit++) {
		if (bits & BIT(bit) && names[bit]) {
			buffer_add_format(text, "%s%s", any ? " or " : "", names[bit]);
			any = true;
		}
	}
	return any;
}

static void add_hit_or_miss(struct buffer *text, u64 bits)
{
	buffer_add_format(text, "%s%s", bits & PERF_MEM_LVL_HIT ? " hit" : "", bits & PERF_MEM_LVL_MISS ? " miss" : "");
}

static void add_level(struct buffer *text, union perf_mem_data_src source)
{
	static const char *const numbered[16] = {
		NULL, "L1",  "L2",  "L3",	 "L4",	    "L5",  "L6",   "L7",
		"L8", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A",
	};

	buffer_add_string(text, source.mem_remote ? "Remote " : "");

	bool any = add_alternatives(text, source.mem_lvl,
				    NAMES("N/A", NULL, NULL, "L1", "LFB/MAB", "L2", "L3", "Local RAM",
					  "Remote RAM (1 hop)", "Remote RAM (2 hops)", "Remote Cache (1 hop)",
					  "Remote Cache (2 hops)", "I/O", "Uncached"));

	if (source.mem_lvl_num)
		buffer_add_format(text, "%s%s", any ? " or " : "", numbered[source.mem_lvl_num]);
	else if (!any)
		buffer_add_string(text, "N/A");
	add_hit_or_miss(text, source.mem_lvl);
}

void data_source_text_add(struct buffer *text, u64 bits)
{
	union perf_mem_data_src source = {bits};

	buffer_add_format(text, "%16" PRIx64 " |OP ", bits);
	if (!add_alternatives(text, source.mem_op, NAMES("N/A", "LOAD", "STORE", "PFETCH", "EXEC")))
		buffer_add_string(text, "No");
	buffer_add_string(text, "|LVL ");
	add_level(text, source);
	buffer_add_string(text, "|SNP ");
	if (!add_alternatives(text, source.mem_snoop | (u64)source.mem_snoopx << 5,
			      NAMES("N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer")))
		buffer_add_string(text, "N/A");
	buffer_add_string(text, "|TLB ");
	if (!add_alternatives(text, source.mem_dtlb, NAMES("N/A", NULL, NULL, "L1", "L2", "Walker", "Fault")))
		buffer_add_string(text, "N/A");
	add_hit_or_miss(text, source.mem_dtlb);
	buffer_add_format(text, "|LCK %s|BLK ",
			  source.mem_lock & PERF_MEM_LOCK_NA ? "N/A" :
			  source.mem_lock		     ? "Yes" :
							       "No");
	if (!add_alternatives(text, source.mem_blk, NAMES(" N/A", " Data", " Addr")))
		buffer_add_string(text, " N/A");
}
