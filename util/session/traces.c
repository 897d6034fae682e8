#include "session/traces.h"

#include "base/text.h"

static char *name_function(void *context, unsigned long long *address, char **module)
{
	struct frames *frames = context;

	*module = NULL;
	if (!session_kernel_map(frames->session, *address))
		return NULL;
	preloader_stop(&frames->preloader);

	const struct frame *frame = frames_named(frames, frames_at(frames, NULL, PERF_RECORD_MISC_KERNEL, *address));

	if (!frame->symbol)
		return NULL;
	*address -= frame->address - frame->symbol->start;
	return (char *)symbol_name(frame->symbol);
}

void traces_init(struct traces *traces, struct frames *frames)
{
	*traces = (struct traces){
		frames, {frames->session->recording, name_function, frames, &frames->session->kernel_version}};
}

void traces_release(struct traces *traces)
{
	trace_formats_release(&traces->formats);
	interner_release(&traces->texts);
	buffer_release(&traces->scratch);
}

bool traces_number_in(const struct telling_field *telling, const struct thread *thread, const struct sample *sample,
		      struct named_number *number)
{
	u64 value;

	if (telling->meaning == MEANS_FUNCTION || !telling_field_value(telling, sample, &value))
		return false;
	*number = (struct named_number){NUMBER_OF_USER, (u32)value};
	if (telling->meaning == MEANS_USER)
		return true;
	/* A 32-bit program numbers its system calls in its own way, and only its maps tell it apart. */
	number->kind = process_is_32_bit(thread->process) ? NUMBER_OF_32_BIT_CALL : NUMBER_OF_64_BIT_CALL;
	return thread->process->maps;
}

void traces_add_text(struct traces *traces, struct buffer *out, const struct thread *thread,
		     const struct sample *sample)
{
	const struct session *session = traces->frames->session;
	const struct trace_format *format = trace_format_of(&traces->formats, sample->event);
	struct named_number number;

	trace_formats_print(&traces->formats, out, sample);
	for (size_t i = 0; format && session->number_names.count && i < format->telling.count; i++) {
		const struct telling_field *telling = &format->telling.at[i];
		__auto_type known = traces_number_in(telling, thread, sample, &number) ?
					    table_find(&session->number_names, number) :
					    NULL;

		if (!known)
			continue;
		buffer_add_string(out, " [");
		buffer_add_printable(out, telling->meaning == MEANS_USER ? telling->field->name : "syscall");
		buffer_add_char(out, '=');
		buffer_add_string(out, known->name);
		buffer_add_char(out, ']');
	}
}

u32 traces_intern_text(struct traces *traces, const struct thread *thread, const struct sample *sample)
{
	traces->scratch.size = 0;
	traces_add_text(traces, &traces->scratch, thread, sample);

	const char *text = buffer_string(&traces->scratch);

	return intern(&traces->texts, text, traces->scratch.size);
}

void traces_find_frames(struct traces *traces, const struct sample *sample)
{
	const struct trace_format *format = trace_format_of(&traces->formats, sample->event);
	u64 address;

	for (size_t i = 0; format && i < format->telling.count; i++)
		if (format->telling.at[i].meaning == MEANS_FUNCTION &&
		    telling_field_value(&format->telling.at[i], sample, &address) &&
		    session_kernel_map(traces->frames->session, address))
			frames_at(traces->frames, NULL, PERF_RECORD_MISC_KERNEL, address);
}
