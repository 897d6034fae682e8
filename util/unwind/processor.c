#include "unwind/processor.h"

#include "base/text.h"

#include <linux/perf_event.h>
#include <sys/utsname.h>

const struct processor *processor_for(const char *machine, u64 abi)
{
	bool is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;

	if (starts_with(machine, "x86") || (machine[0] == 'i' && ends_with(machine, "86")))
		return is_64_bit ? &processor_x86_64 : &processor_i386;
	return is_64_bit && (string_equal(machine, "aarch64") || string_equal(machine, "arm64")) ? &processor_arm64 :
												   NULL;
}

const struct processor *host_processor(void)
{
	struct utsname system = {0};

	uname(&system);
	return processor_for(system.machine,
			     sizeof(long) == sizeof(u64) ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
}
