/*
 * Our own records. They travel inside EVENT_UPDATE records of a kind that other readers skip and that upstream's
 * inject keeps. Documentation/file-format.md is their specification: a layout that has been released never changes.
 */
#pragma once

#include "data/record.h"

#define PRIVATE_KIND UINT64_C(0x3156495250465250) /* "PRFPRIV1" */

struct PACKED private_record {
	struct record_header header;
	u64 kind;
	u64 event_id;
	u64 time; /* orders it among the kernel's records; 0 acts at once */
	u16 type;
	u16 version;
	u32 size; /* of the payload, without padding */
	u8 payload[];
};

enum private_type {
	PRIVATE_START = 1,
	PRIVATE_END,
	PRIVATE_FILE_HASH,
	PRIVATE_TRACKING_LOST,
	PRIVATE_KERNEL_BUILD_ID,
	PRIVATE_MODULE_SECTIONS,
	PRIVATE_OBJECT,
	PRIVATE_NAMES,
	PRIVATE_DETAILS,
	PRIVATE_TRACING_DATA,
	PRIVATE_NUMBER_NAME,
	PRIVATE_TYPES,
};

/* Says what the file with this device and inode holds, for the mappings that follow. */
struct PACKED private_file_hash {
	u32 major, minor;
	u64 inode, generation;
	u8 hash_size; /* 0: the recorder could not get hold of the file */
	u8 hash[16];
};

/* Mapping and task records that did not fit in their ring. */
struct PACKED private_tracking_lost {
	u64 count;
};

/* For the next mapping of the kernel or a module at `start`. An MMAP2 could hold it, but samply ignores those.
 */
struct PACKED private_kernel_build_id {
	u64 start;
	struct build_id id;
};

/* Where the sections of the module at `start` are. Each that follows is a u64 address and a NUL-terminated name. */
struct PACKED private_module_sections {
	u64 start;
};

/* Gives a number to whatever is mapped at this address now, for the names and details that speak of it. */
struct PACKED private_object {
	u64 address;
	s32 pid;
	u32 number;
	u8 cpumode;
};

enum number_kind { NUMBER_OF_USER = 1, NUMBER_OF_32_BIT_CALL, NUMBER_OF_64_BIT_CALL };

/* In a PRIVATE_NUMBER_NAME record it is followed by the name. */
struct PACKED named_number {
	u32 kind, value;
};

/* The last record of all. Those before it that a reader of a file should take first are this many bytes. */
struct PACKED private_end {
	u64 closing_size;
};

/* A payload that is longer goes in pieces. */
#define PRIVATE_PIECE_SIZE (60 * KIB)

/* NULL unless this is a whole private record. */
const struct private_record *private_record_from(const struct record_header *header);
/* Whether this release can read it. */
bool private_record_is_known(const struct private_record *private);
/* The payload if the record is a readable one of this type, else NULL. */
const void *private_payload(const struct record_header *header, enum private_type type);

void private_record_build(struct buffer *out, const struct recording *recording, enum private_type type, u64 time,
			  const void *payload, size_t size);
