/* The layouts and numbers of perf.data, and those of the kernel's ABI that older headers lack. */
#pragma once

#include "base/common.h"

#include <linux/version.h>

/* Headers before Linux 6.3 end the attr at sig_data, one field short of what a newer kernel's PMUs may ask for. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define sig_data sig_data, config3
#endif
#include <linux/perf_event.h>
#undef sig_data

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" from a little-endian writer */
#define FILE_MAGIC_V1 "PERFFILE"

enum {
	PIPE_HEADER_SIZE = 16,
	FEATURE_BITS = 256,
	RECORD_MAX_SIZE = 65535,
	RECORD_MAX_ALIGNED_SIZE = RECORD_MAX_SIZE - 7,
	ATTR_MAX_SIZE = 4096,
	/* Upstream refuses an attr longer than its own, and 6.1's is this long. */
	ATTR_WRITTEN_SIZE = 128,
	BUILD_ID_MAX_SIZE = 20,
};

struct file_section {
	u64 offset;
	u64 size;
};

struct file_header {
	u64 magic;
	u64 size;
	u64 attr_entry_size;
	struct file_section attrs;
	struct file_section data;
	struct file_section event_types;
	u64 features[FEATURE_BITS / 64];
};

enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_USER_START = 64,
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE = 65,
	RECORD_HEADER_TRACING_DATA = 66,
	RECORD_HEADER_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_HEADER_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
	RECORD_TYPES = 87,
};

enum { EVENT_UPDATE_NAME = 2 };

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURES_KNOWN,
};

enum { COMPRESSION_ZSTD = 1 };

#define FORMAT_LOST BIT(4)
#define BRANCH_COUNTERS BIT(19)
#define SAMPLE_REGS_ABI_SIMD BIT(2)
#define CONTEXT_USER_DEFERRED ((u64)-640)
/* The last entry of a call chain that does not reach the start of its thread. No code is ever mapped this low. */
#define TRUNCATION_MARK UINT64_C(0x100)
/* The address of a wait's sample, and the first of its call chain. */
#define BLOCKED_MARK UINT64_C(0x101)
#define PREEMPTED_MARK UINT64_C(0x102)
#define WAITS_EVENT_NAME "offcpu-time"
/* A kernel mapping of this name says that no module is there any more. */
#define NO_MODULE_NAME "[unknown]"
#define MISC_BUILD_ID_SIZE BIT(15)
#define ATTR_FLAGS_OFFSET 40

struct PACKED record_header {
	u32 type;
	u16 misc;
	u16 size;
};

/* Types below 64 are followed by the sample_id trailer. */

struct PACKED mmap_record {
	struct record_header header;
	s32 pid, tid;
	u64 start, size, offset;
	char path[];
};

struct PACKED mmap2_record {
	struct record_header header;
	s32 pid, tid;
	u64 start, size, offset;
	union PACKED {
		struct PACKED {
			u32 major, minor;
			u64 inode, generation;
		};
		struct PACKED { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			u8 build_id_size, reserved[3];
			u8 build_id[BUILD_ID_MAX_SIZE];
		};
	};
	u32 protection, flags;
	char path[];
};

struct PACKED comm_record {
	struct record_header header;
	s32 pid, tid;
	char name[];
};

/* FORK and EXIT */
struct PACKED task_record {
	struct record_header header;
	s32 pid, parent_pid, tid, parent_tid;
	u64 time;
};

struct PACKED lost_record {
	struct record_header header;
	u64 id, lost;
};

struct PACKED lost_samples_record {
	struct record_header header;
	u64 lost;
};

struct PACKED ksymbol_record {
	struct record_header header;
	u64 start;
	u32 size;
	u16 kind, flags;
	char name[];
};

struct PACKED build_id_record {
	struct record_header header;
	s32 machine_pid;
	u8 id[BUILD_ID_MAX_SIZE];
	u8 id_size, reserved[3];
	char path[];
};

struct PACKED event_update_record {
	struct record_header header;
	u64 kind, id;
	char body[];
};

struct PACKED branch {
	u64 from, to, flags;
};
