/* Loads a socket filter named "busy_filter", attached to nothing, and test-runs it as rounds.c spins. */
#include "spin.h"

#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LENGTH = 2000 };

static int load(void)
{
	static struct bpf_insn code[LENGTH] = {{.code = BPF_ALU64 | BPF_MOV, .imm = 1}};
	static union bpf_attr attr;

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL, .imm = 7};
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = LENGTH;
	attr.license = (uintptr_t) "GPL";
	memcpy(attr.prog_name, "busy_filter", sizeof("busy_filter"));
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(void)
{
	static union bpf_attr attr;
	static char packet[64];
	char byte;

	attr.test.prog_fd = (uint32_t)load();
	attr.test.data_in = (uintptr_t)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = 1000;
	do
		for (long long end = thread_microseconds() + 50000; thread_microseconds() < end;)
			if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)))
				return 1;
	while (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1);
	return 0;
}
