#include "ui/attr-text.h"

#define SAMPLE_FIELDS                                                                                           \
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT " \
	"DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT"
#define READ_FIELDS "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"
#define BRANCH_KINDS                                                                                          \
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL " \
	"NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS"
#define FLAGS                                                                                                         \
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq "       \
	"inherit_stat enable_on_exec task watermark precise_ip - mmap_data sample_id_all exclude_host exclude_guest " \
	"exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward "  \
	"namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap "    \
	"defer_callchain defer_output"

enum { PRECISE_IP_BIT = 15 };

static const struct field {
	const char *name;
	u8 offset, size;
	enum { DECIMAL, HEX, NAMED_BITS, FLAG_BITS } form;
	const char *bits;
} fields[] = {
	{"type", 0, 4, DECIMAL},
	{"size", 4, 4, DECIMAL},
	{"config", 8, 8, HEX},
	{"{ sample_period, sample_freq }", 16, 8, DECIMAL},
	{"sample_type", 24, 8, NAMED_BITS, SAMPLE_FIELDS},
	{"read_format", 32, 8, NAMED_BITS, READ_FIELDS},
	{NULL, ATTR_FLAGS_OFFSET, 8, FLAG_BITS, FLAGS},
	{"{ wakeup_events, wakeup_watermark }", 48, 4, DECIMAL},
	{"bp_type", 52, 4, DECIMAL},
	{"{ bp_addr, config1 }", 56, 8, HEX},
	{"{ bp_len, config2 }", 64, 8, HEX},
	{"branch_sample_type", 72, 8, NAMED_BITS, BRANCH_KINDS},
	{"sample_regs_user", 80, 8, HEX},
	{"sample_stack_user", 88, 4, DECIMAL},
	{"clockid", 92, 4, DECIMAL},
	{"sample_regs_intr", 96, 8, HEX},
	{"aux_watermark", 104, 4, DECIMAL},
	{"sample_max_stack", 108, 2, DECIMAL},
	{"aux_sample_size", 112, 4, DECIMAL},
	{"sig_data", 120, 8, DECIMAL},
	{"config3", 128, 8, HEX},
	{"config4", 136, 8, HEX},
};

static void add_bits(struct buffer *text, const struct field *field, u64 value, const char *equals)
{
	const char *name = field->bits, *between = "";

	for (int bit = 0; *name; bit++) {
		int length = (int)strcspn(name, " ");
		u64 set = value >> bit & (field->form == FLAG_BITS && bit == PRECISE_IP_BIT ? 3 : 1);

		if (set && *name != '-') {
			buffer_add_format(text, "%s%.*s", between, length, name);
			if (field->form == FLAG_BITS)
				buffer_add_format(text, "%s%" PRIu64, equals, set);
			between = field->form == FLAG_BITS ? ", " : "|";
		}
		name += length + !!name[length];
	}
}

void attr_text_add(struct buffer *text, const struct event *event, const char *equals)
{
	const char *between = "";

	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		struct cursor bytes = cursor_over(event->attr_bytes + field->offset, field->size);
		u64 value = field->size == 8 ? cursor_u64(&bytes) :
			    field->size == 4 ? cursor_u32(&bytes) :
					       cursor_u16(&bytes);

		if (!value)
			continue;
		buffer_add_string(text, between);
		between = ", ";
		if (field->name)
			buffer_add_format(text, "%s%s", field->name, equals);
		if (field->bits)
			add_bits(text, field, value, equals);
		else
			buffer_add_format(text, field->form == HEX ? "%#" PRIx64 : "%" PRIu64, value);
	}
}
