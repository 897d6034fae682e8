#include "session/number-names.h"

#include "base/error.h"
#include "base/library.h"

#include <pwd.h>
#include <seccomp.h>

#define LIBRARY "libseccomp.so.2"
#define FUNCTIONS(each) each(arch_native) each(syscall_resolve_num_arch)
#define DECLARE(name) LIBRARY_POINTER(seccomp_, name)
#define LOAD(name) LIBRARY_LOAD(library, seccomp_, name)

static struct {
	FUNCTIONS(DECLARE)
} library;

int number_names_init(struct number_names *names, const struct session *session)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = handle;

	*names = (struct number_names){0};
	if (session->dsos.origin == ORIGIN_ELSEWHERE)
		return error("the recording is of the machine '%s', whose users are not known here; run 'perf inject "
			     "--names' there",
			     recording_feature_string(session->recording, FEATURE_HOSTNAME));
	FUNCTIONS(LOAD)
	if (!loaded)
		return error("the names of system calls come from " LIBRARY
			     ", which cannot be loaded; install libseccomp2");

	u32 native = library.arch_native();

	names->conventions[0] = native == SCMP_ARCH_X86_64  ? SCMP_ARCH_X86 :
				native == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM :
							      0;
	names->conventions[1] = native;
	return 0;
}

void number_names_release(struct number_names *names)
{
	table_release(&names->looked_up);
}

static char *name_of(const struct number_names *names, struct named_number number)
{
	if (number.kind == NUMBER_OF_USER) {
		const struct passwd *user = getpwuid(number.value);

		return user ? string_copy(user->pw_name) : NULL;
	}

	u32 convention = names->conventions[number.kind == NUMBER_OF_64_BIT_CALL];

	/* Below zero are the library's made-up numbers. */
	return convention && number.value <= INT32_MAX ?
		       library.syscall_resolve_num_arch(convention, (int)number.value) :
		       NULL;
}

void number_names_take(struct number_names *names, struct traces *traces, const struct sample *sample,
		       struct writer *writer)
{
	const struct trace_format *format = trace_format_of(&traces->formats, sample->event);
	const struct thread *thread = session_thread_of(traces->frames->session, sample);
	struct named_number number;

	for (size_t i = 0; format && i < format->telling.count; i++) {
		if (!traces_number_in(&format->telling.at[i], thread, sample, &number) ||
		    table_find(&names->looked_up, number))
			continue;
		table_get(&names->looked_up, number);

		AUTO_FREE char *name = name_of(names, number);
		AUTO_BUFFER payload = {0};

		if (!name || strlen(name) > KIB)
			continue;
		buffer_add(&payload, &number, sizeof(number));
		buffer_add_terminated(&payload, name);
		private_record_build(&writer->pending, writer->recording, PRIVATE_NUMBER_NAME, 0, payload.at,
				     payload.size);
	}
}
