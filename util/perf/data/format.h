/*
 * perf.data as it lies on disk, in the writer's byte order. Record types below 64 are the kernel's
 * own. If the attribute has sample_id_all, each of those but a sample ends in a trailer with the
 * TID, TIME, ID, STREAM_ID, CPU and IDENTIFIER fields that its sample_type selects, in that order.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define PERFDATA_FEATURE_BITS 256
#define PERFDATA_BUILD_ID_MAX 20

/* What ptool writes of each attribute: perf 6.1 refuses more. */
#define PERFDATA_ATTR_SIZE 128

/* A string in a feature is a 32-bit length, then that many bytes, padded with NULs to this. */
#define PERFDATA_STRING_ALIGN 64

/* The name of the kernel's own mapping opens with this; the symbol at its pgoff follows. */
#define PERFDATA_KERNEL_NAME "[kernel.kallsyms]"

struct file_section {
	uint64_t offset;
	uint64_t size;
};

/*
 * In pipe mode the header ends after size, and all else comes as records. Otherwise attrs holds
 * entries of attr_size bytes: an attribute, then the file_section of its 64-bit ids. After the data
 * comes a file_section per feature bit that is set. data.size is 0 until the writer has finished.
 */
struct file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size;
	struct file_section attrs;
	struct file_section data;
	struct file_section event_types;
	uint64_t features[PERFDATA_FEATURE_BITS / 64];
};

#define PERFDATA_PIPE_HEADER_SIZE 16

enum feature {
	FEATURE_TRACING_DATA = 1, /* see tracing_data.c */
	FEATURE_BUILD_ID = 2, /* record_build_id, repeated */
	FEATURE_HOSTNAME = 3, /* a string, as are the next three */
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7, /* u32 available, u32 online */
	FEATURE_CPUDESC = 8, /* a string */
	FEATURE_CPUID = 9, /* a string */
	FEATURE_TOTAL_MEM = 10, /* u64 KiB */
	FEATURE_CMDLINE = 11, /* u32 count, strings */
	/* u32 count, u32 attribute size; each: the attribute, u32 id count, name, u64 ids */
	FEATURE_EVENT_DESC = 12,
	/*
	 * u32 count and CPU lists, of the sockets and then of the cores. Newer files go on with
	 * u32 core and u32 socket per available CPU, and then with the same for dies.
	 */
	FEATURE_CPU_TOPOLOGY = 13,
	FEATURE_PMU_MAPPINGS = 16, /* u32 count; each: u32 type, name */
	FEATURE_GROUP_DESC = 17, /* u32 count; each: name, u32 leader's index, u32 members */
	FEATURE_AUXTRACE = 18, /* u64 count; each: the file_section of a record_auxtrace */
	FEATURE_DIR_FORMAT = 24,
	/*
	 * ptool's own, which perf skips in a file: the functions of modules that came or went.
	 * u32 count; each: name, build id in hex, u32 count; each: u32 offset, u32 STB_*, name
	 */
	FEATURE_MODULE_SYMBOLS = PERFDATA_FEATURE_BITS - 1,
};

/* In a call chain: a cookie follows in place of the user part. Linux 6.19 added it. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* From 64 up, these are what the recording tool adds to the kernel's, and have no trailer. */
enum record_type {
	RECORD_CALLCHAIN_DEFERRED = 22, /* the kernel's, but older headers lack it */
	RECORD_ATTR = 64, /* an attribute, then its ids */
	RECORD_EVENT_TYPE = 65, /* in old pipes: u64 config, then the event's name */
	RECORD_TRACING_DATA = 66, /* u32: the bytes that follow the record */
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68, /* every ring has been drained once since the last one */
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_AUXTRACE_ERROR = 72,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80, /* u64 enum feature, then its contents */
	RECORD_COMPRESSED = 81, /* a piece of one zstd stream of records */
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83, /* the same after a u64 size, and padded */
	RECORD_BPF_METADATA = 84,
	RECORD_SCHEDSTAT_CPU = 85,
	RECORD_SCHEDSTAT_DOMAIN = 86,
};

struct record_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, pgoff;
	char path[];
};

struct record_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, pgoff;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size, reserved[3];
			uint8_t build_id[PERFDATA_BUILD_ID_MAX];
		};
	};
	uint32_t prot, flags;
	char path[];
};

struct record_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct record_task {
	struct perf_event_header header;
	uint32_t pid, ppid, tid, ptid;
	uint64_t time;
};

struct record_lost {
	struct perf_event_header header;
	uint64_t id, lost;
};

struct record_lost_samples {
	struct perf_event_header header;
	uint64_t lost;
};

/* The read_format of struct record_read. Each figure is the increase since the last reading. */
#define PERFDATA_READ_FORMAT \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)

struct record_read {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t value, enabled_ns, running_ns, id;
};

struct record_ksymbol {
	struct perf_event_header header;
	uint64_t address;
	uint32_t length;
	uint16_t kind, flags;
	char name[];
};

/* The user part of the chain of each sample that has this cookie. A count and addresses follow. */
struct record_deferred_chain {
	struct perf_event_header header;
	uint64_t cookie;
};

struct record_aux {
	struct perf_event_header header;
	uint64_t offset, size, flags;
};

/* PERF_RECORD_ITRACE_START names the task, and PERF_RECORD_SWITCH_CPU_WIDE the other task. */
struct record_thread {
	struct perf_event_header header;
	uint32_t pid, tid;
};

/* In header.misc, beside the CPU mode: size is valid. Without it the id has 20 bytes. */
#define RECORD_MISC_BUILD_ID_SIZE (1 << 15)

struct record_build_id {
	struct perf_event_header header;
	int32_t pid; /* -1 for the host */
	uint8_t id[PERFDATA_BUILD_ID_MAX];
	uint8_t size, reserved[3];
	char path[];
};

struct id_index_entry {
	uint64_t id, ring, cpu, tid;
};

struct record_id_index {
	struct perf_event_header header;
	uint64_t count;
	struct id_index_entry entries[];
};

#define AUXTRACE_INTEL_PT 1

struct record_auxtrace_info {
	struct perf_event_header header;
	uint32_t type, reserved;
	uint64_t values[];
};

/* size bytes of trace follow, which header.size leaves out. */
struct record_auxtrace {
	struct perf_event_header header;
	uint64_t size, offset, reference;
	uint32_t ring, tid, cpu, reserved;
};

enum event_update {
	EVENT_UPDATE_UNIT = 0, /* data is a string */
	EVENT_UPDATE_SCALE = 1, /* a double */
	EVENT_UPDATE_NAME = 2, /* a string */
};

struct record_event_update {
	struct perf_event_header header;
	uint64_t kind;
	uint64_t id; /* any id of the event */
	char data[];
};

/* Older files end it after zero. */
struct record_time_conv {
	struct perf_event_header header;
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t has_zero, is_short, reserved[6];
};
