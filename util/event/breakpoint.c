#include "event/breakpoint.h"

#include "base/error.h"
#include "base/text.h"

#include <linux/hw_breakpoint.h>

#if defined(__x86_64__) || defined(__i386__)
enum { ON_X86 = true };
#else
enum { ON_X86 = false };
#endif

/* The kernel's only answer to any of these is EINVAL. */
static int check_hardware(const char *text, const struct perf_event_attr *attr)
{
	if (attr->bp_type & HW_BREAKPOINT_X && attr->bp_type != HW_BREAKPOINT_X)
		return error("breakpoint '%s' cannot watch both data and execution; make it two events", text);
	if (ON_X86 && attr->bp_type == HW_BREAKPOINT_R)
		return error("breakpoint '%s' watches only reads, which x86 cannot do; use rw", text);
	if (ON_X86 && attr->bp_type == HW_BREAKPOINT_X && attr->bp_len != sizeof(long))
		return error("breakpoint '%s' watches an instruction, so leave out its length", text);
	if (ON_X86 && attr->bp_type != HW_BREAKPOINT_X && (attr->bp_len | attr->bp_addr) & (attr->bp_len - 1))
		return error(
			"breakpoint '%s' needs a length of 1, 2, 4 or 8 that divides its address, as in mem:0x%llx/1",
			text, attr->bp_addr);
	return 0;
}

ptrdiff_t breakpoint_parse(const char *text, struct perf_event_attr *attr)
{
	AUTO_FREE char *copy = string_copy(text);
	char *rest = copy + strlen(BREAKPOINT_PREFIX), *length_text = strsep(&rest, ":");
	size_t used = (size_t)(length_text - copy) + strlen(length_text);
	const char *address_text = strsep(&length_text, "/"), *access = rest ? strsep(&rest, ":") : "";
	u64 address, length = 0;

	if (!parse_u64(address_text, 0, &address) || (length_text && (!parse_u64(length_text, 0, &length) || !length)))
		return error("cannot make sense of the breakpoint '%s'; write it as mem:ADDRESS[/LENGTH][:rwx], as in "
			     "mem:0x404028/8:w",
			     text);
	if (*access && !access[strspn(access, "rwx")])
		used += 1 + strlen(access);
	else
		access = "rw";
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0U) | (strchr(access, 'w') ? HW_BREAKPOINT_W : 0U) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0U);
	attr->bp_addr = address;
	attr->bp_len = length					  ? length :
		       ON_X86 && attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) :
								    HW_BREAKPOINT_LEN_4;
	return check_hardware(text, attr) ? -1 : (ptrdiff_t)used;
}
