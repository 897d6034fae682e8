#include "event/bpf-programs.h"

#include "symbol/kallsyms.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

enum { MAX_FUNCTIONS = 256 }; /* in one program: the verifier's limit */

struct function {
	u64 start;
	u32 size;
	bool needs_lookup; /* its full name is not in the program's info */
	char name[64];
};

typedef VEC(struct function) function_vec;

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static void add_program(u32 id, function_vec *functions)
{
	u64 starts[MAX_FUNCTIONS] = {0};
	u32 sizes[MAX_FUNCTIONS] = {0};
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;

	AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, &attr);

	attr.info.bpf_fd = (u32)fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || bpf(BPF_OBJ_GET_INFO_BY_FD, &attr))
		return;
	for (u32 i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS) && starts[i]; i++) {
		struct build_id tag = build_id_from(info.tag, sizeof(info.tag));
		struct function function = {starts[i], sizes[i]};

		function.needs_lookup = info.btf_id && (i || strlen(info.name) == sizeof(info.name) - 1);
		snprintf(function.name, sizeof(function.name), "bpf_prog_%.16s%s%.15s", build_id_text(&tag).hex,
			 *info.name ? "_" : "", info.name);
		vec_push(functions, function);
	}
}

void bpf_program_records(const struct record_sink *sink)
{
	AUTO_VEC function_vec functions = {0};
	struct kallsyms *kallsyms = NULL;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	for (; bpf(BPF_PROG_GET_NEXT_ID, &attr) == 0; attr.start_id = attr.next_id)
		add_program(attr.next_id, &functions);
	vec_each (function, &functions) {
		struct ksymbol_record record = {
			{PERF_RECORD_KSYMBOL, 0, 0}, function->start, function->size, PERF_RECORD_KSYMBOL_TYPE_BPF};

		if (function->needs_lookup && !kallsyms)
			kallsyms = kallsyms_open(PROC_KALLSYMS);

		const struct symtab *listed =
			function->needs_lookup && kallsyms ? kallsyms_module(kallsyms, "bpf") : NULL;
		const struct symtab_entry *entry = listed ? symtab_find(listed, function->start) : NULL;

		record_sink_add(sink, &record, sizeof(record),
				entry && entry->start == function->start ? entry->name : function->name);
	}
	kallsyms_free(kallsyms);
}
