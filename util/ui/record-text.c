#include "ui/record-text.h"

#include "base/text.h"
#include "data/private.h"

#include <sys/mman.h>

static void add_mapping(struct buffer *text, const struct record_header *header)
{
	const struct mmap_record *old = (const void *)header;
	const struct mmap2_record *record = (const void *)header;

	buffer_add_format(text, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, old->pid, old->tid, old->start,
			  old->size, old->offset);
	if (header->type == PERF_RECORD_MMAP) {
		buffer_add_format(text, "]: %c ", header->misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x');
		buffer_add_printable(text, old->path);
		return;
	}
	if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		struct build_id id = build_id_from(record->build_id, record->build_id_size);

		buffer_add_format(text, " <%s>", build_id_text(&id).hex);
	} else {
		buffer_add_format(text, " %02x:%02x %" PRIu64 " %" PRIu64, record->major, record->minor, record->inode,
				  record->generation);
	}
	buffer_add_format(text, "]: %c%c%c%c ", record->protection & PROT_READ ? 'r' : '-',
			  record->protection & PROT_WRITE ? 'w' : '-', record->protection & PROT_EXEC ? 'x' : '-',
			  record->flags & MAP_SHARED ? 's' : 'p');
	buffer_add_printable(text, record->path);
}

static void add_switch(struct buffer *text, const struct record_header *header)
{
	bool out = header->misc & PERF_RECORD_MISC_SWITCH_OUT,
	     preempted = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	struct cursor body = record_body(header);
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);

	buffer_add_format(text, " %-11s", !out ? "IN" : preempted ? "OUT preempt" : "OUT");
	if (header->type == PERF_RECORD_SWITCH_CPU_WIDE)
		buffer_add_format(text, "  %s pid/tid: %5d/%-5d", out ? "next" : "prev", pid, tid);
}

static void add_namespaces(struct buffer *text, struct cursor body)
{
	static const char *const names[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);
	u64 count = cursor_u64(&body);

	buffer_add_format(text, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
	for (u64 i = 0; i < count && body.left; i++) {
		u64 device = cursor_u64(&body), inode = cursor_u64(&body);

		buffer_add_format(text, "%s%" PRIu64 "/%s: %" PRIu64 "/%#" PRIx64 "%s",
				  i && i % 4 == 0 ? "\n\t\t " : "", i, i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN",
				  device, inode, i + 1 < count ? ", " : "]");
	}
}

static void add_text_poke(struct buffer *text, struct cursor body, struct frames *frames)
{
	u64 address = cursor_u64(&body);
	u16 sizes[2];

	sizes[0] = cursor_u16(&body);
	sizes[1] = cursor_u16(&body);

	const struct frame *frame = frames_named(frames, frames_at(frames, NULL, PERF_RECORD_MISC_KERNEL, address));

	buffer_add_format(text, " %" PRIx64, address);
	if (frame->symbol)
		buffer_add_format(text, " %s+0x%" PRIx64, symbol_name(frame->symbol),
				  frame->address - frame->symbol->start);
	buffer_add_format(text, " old len %u new len %u", sizes[0], sizes[1]);
	for (int side = 0; side < 2; side++) {
		for (u16 i = 0; i < sizes[side] && body.left; i++) {
			if (i % 16 == 0)
				buffer_add_format(text, "\n            %s bytes:", side ? "New" : "Old");
			buffer_add_format(text, " %02x", cursor_u8(&body));
		}
	}
}

static void add_other(struct buffer *text, const struct record_header *header)
{
	const struct private_record *private = private_record_from(header);
	struct cursor body = record_body(header);

	if (header->type == PERF_RECORD_BPF_EVENT) {
		u16 kind = cursor_u16(&body), flags = cursor_u16(&body);

		buffer_add_format(text, " type %u, flags %u, id %u", kind, flags, cursor_u32(&body));
	} else if (header->type == PERF_RECORD_CGROUP) {
		buffer_add_format(text, " cgroup: %" PRIu64 " ", cursor_u64(&body));
		buffer_add_printable(text, cursor_string(&body));
	} else if (header->type == PERF_RECORD_LOST_SAMPLES) {
		buffer_add_format(text, ": lost samples :%" PRIu64, cursor_u64(&body));
	} else if (private) {
		buffer_add_format(text, ": private type %u, version %u, %u bytes", private->type, private->version,
				  private->size);
	}
}

void record_text_add(struct buffer *text, const struct record *record, struct frames *frames)
{
	const struct record_header *header = record->header;
	const struct comm_record *comm = (const void *)header;
	const struct task_record *task = (const void *)header;
	const struct ksymbol_record *symbol = (const void *)header;

	buffer_add_format(text, "PERF_RECORD_%s", record_type_name(header->type) ?: "UNKNOWN");
	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		add_mapping(text, header);
		break;
	case PERF_RECORD_COMM:
		buffer_add_string(text, header->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec: " : ": ");
		buffer_add_printable(text, comm->name);
		buffer_add_format(text, ":%d/%d", comm->pid, comm->tid);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		buffer_add_format(text, "(%d:%d):(%d:%d)", task->pid, task->tid, task->parent_pid, task->parent_tid);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_switch(text, header);
		break;
	case PERF_RECORD_LOST:
		buffer_add_format(text, " lost %" PRIu64, ((const struct lost_record *)header)->lost);
		break;
	case PERF_RECORD_NAMESPACES:
		add_namespaces(text, record_body(header));
		break;
	case PERF_RECORD_KSYMBOL:
		buffer_add_format(text, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol->start,
				  symbol->size, symbol->kind, symbol->flags);
		buffer_add_printable(text, symbol->name);
		break;
	case PERF_RECORD_TEXT_POKE:
		add_text_poke(text, record_body(header), frames);
		break;
	default:
		add_other(text, header);
	}
	buffer_add_char(text, '\n');
}
