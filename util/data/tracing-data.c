#include "data/tracing-data.h"

#include "base/text.h"

#define MAGIC "\x17\x08\x44tracing"

static void add_text(struct buffer *out, struct tracing_text text)
{
	buffer_add_u64(out, text.size);
	buffer_add(out, text.at, text.size);
}

void tracing_data_store(struct recording *recording, const struct tracing_data *data)
{
	AUTO_BUFFER out = {0};

	buffer_add_terminated(&out, MAGIC "0.6");
	buffer_add_char(&out, (char)data->big_endian);
	buffer_add_char(&out, (char)data->long_size);
	buffer_add_u32(&out, data->page_size);
	buffer_add_terminated(&out, "header_page");
	add_text(&out, data->header_page);
	buffer_add_terminated(&out, "header_event");
	add_text(&out, data->header_event);
	buffer_add_u32(&out, 0); /* formats of ftrace's own, which can be listed like any others */
	/* A system may be listed again and again. */
	buffer_add_u32(&out, (u32)data->tracepoints.count);
	vec_each (tracepoint, &data->tracepoints) {
		buffer_add_terminated(&out, tracepoint->system);
		buffer_add_u32(&out, 1);
		add_text(&out, tracepoint->format);
	}
	buffer_add_u32(&out, 0); /* kallsyms */
	buffer_add_u32(&out, (u32)data->printk_formats.size);
	buffer_add(&out, data->printk_formats.at, data->printk_formats.size);
	buffer_add_u64(&out, 0); /* names of threads */
	recording_set_feature(recording, FEATURE_TRACING_DATA, out.at, out.size);
}

static struct tracing_text take_text(struct cursor *in, u64 size)
{
	const char *at = cursor_take(in, size);

	return (struct tracing_text){at ? at : "", at ? size : 0};
}

static void take_system(struct cursor *in, const char *system, struct tracing_data *data)
{
	for (u32 count = cursor_u32(in); count && !in->overrun; count--)
		vec_push(&data->tracepoints, {system, take_text(in, cursor_u64(in))});
}

bool tracing_data_load(const struct recording *recording, struct tracing_data *data)
{
	struct cursor in = recording_feature(recording, FEATURE_TRACING_DATA);

	*data = (struct tracing_data){0};
	if (!starts_with(cursor_string(&in), MAGIC))
		return false;
	data->big_endian = cursor_u8(&in);
	data->long_size = cursor_u8(&in);
	in.foreign = data->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	data->page_size = cursor_u32(&in);
	cursor_string(&in);
	data->header_page = take_text(&in, cursor_u64(&in));
	cursor_string(&in);
	data->header_event = take_text(&in, cursor_u64(&in));
	take_system(&in, "ftrace", data);
	for (u32 count = cursor_u32(&in); count && !in.overrun; count--)
		take_system(&in, cursor_string(&in), data);
	take_text(&in, cursor_u32(&in));
	data->printk_formats = take_text(&in, cursor_u32(&in));
	return !in.overrun && (data->long_size == sizeof(u32) || data->long_size == sizeof(u64));
}
