#include "event/ring.h"

#include <sys/mman.h>
#include <sys/syscall.h>

int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
	/* The kernel writes into an attr that it finds too long. */
	struct perf_event_attr copy = *attr;

	if (copy.config3)
		copy.size = sizeof(copy);
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr silent_event(clockid_t clock)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = ATTR_WRITTEN_SIZE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = clock,
	};
}

int ring_open(struct ring *ring, int cpu, size_t size, size_t wake_bytes, clockid_t clock)
{
	struct perf_event_attr attr = silent_event(clock);
	size_t page = (size_t)getpagesize();

	attr.watermark = true;
	attr.wakeup_watermark = (u32)wake_bytes;
	*ring = (struct ring){.fd = perf_event_open(&attr, 0, cpu, -1, 0), .cpu = cpu, .size = size};

	char *memory =
		ring->fd < 0 ? MAP_FAILED : mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (memory == MAP_FAILED)
		return -1;
	ring->control = (void *)memory;
	ring->data = memory + page;
	return 0;
}

void ring_release(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	cleanup_close(&ring->fd);
}

void ring_consume(struct ring *ring, struct buffer *scratch,
		  void (*take)(void *context, const struct record_header *header), void *context)
{
	u64 head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
	u64 released = tail;

	while (tail != head) {
		size_t at = tail & (ring->size - 1), before_wrap = ring->size - at;
		const struct record_header *header = (const void *)(ring->data + at);
		size_t size = header->size;

		if (size > before_wrap) {
			scratch->size = 0;
			buffer_add(scratch, header, before_wrap);
			buffer_add(scratch, ring->data, size - before_wrap);
			header = (const void *)scratch->at;
		}
		take(context, header);
		tail += size;
		/* Not after every record: the kernel reads this line of memory from another CPU. */
		if (tail == head || tail - released >= ring->size / 16)
			__atomic_store_n(&ring->control->data_tail, released = tail, __ATOMIC_RELEASE);
	}
}
