/* Decodes the kernel's records. Takes bytes and gives values; no system calls. */
#ifndef XP_PERF_RECORD_H
#define XP_PERF_RECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * Every event that writes to a ring has these, and sample_id_all. A sample then starts, and any
 * other record ends, alike for all events, so a record can be ordered before its event is known.
 */
#define XP_SAMPLE_BASE                                                                  \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

/* Where a record's time and its event's id lie, in bytes from its start. */
size_t xp_record_time_at(const struct perf_event_header *header);
size_t xp_record_id_at(const struct perf_event_header *header);

enum {
	XP_NO_CPU = UINT16_MAX,	       /* the sample does not say */
	XP_BRANCH_WORDS = 3,	       /* from, to, flags */
	XP_RECORD_DEFERRED_CHAIN = 22, /* newer than some of the headers that this builds with */
};

/* The last branches that were taken, the latest first. */
struct xp_branches {
	const void *words; /* uint64_t */
	size_t count;
	bool big_endian; /* the machine was, and so has its flags in the highest bits */
	bool are_all;	 /* no kind was left out, so the code ran straight from one to the next */
};

/* The pointers in these structs borrow from the record, and may be unaligned. */
struct xp_sample_record {
	uint64_t ip;
	uint64_t period;
	uint32_t cpu;
	bool in_kernel;
	bool in_user;	     /* neither: a hypervisor or a guest */
	uint8_t value_words; /* that each of `values` takes; the count is the first */
	uint8_t value_id_at; /* the word with its event's id; 0 if there is none */
	const void *values;  /* uint64_t: of its counter or its group, with PERF_SAMPLE_READ */
	size_t value_count;
	struct xp_branches branches;
	uint64_t address, source; /* of its data; and a perf_mem_data_src. 0 if it does not say. */
	uint32_t latency;	  /* of that access, in cycles; likewise */
	const void *chain;	  /* uint64_t, with context markers */
	size_t chain_length;
	const void *raw; /* in the record's byte order */
	size_t raw_size;
	uint64_t regs_abi; /* PERF_SAMPLE_REGS_ABI_NONE: the task has no user state */
	const void *regs;  /* uint64_t, one for each bit of sample_regs_user */
	const void *stack;
	size_t stack_room, stack_size; /* what was set aside, and the part that is valid */
	uint64_t cgroup;	       /* its id, or 0 */
};

struct xp_mapping_record {
	uint64_t start, length, file_off;
	const char *path;
	const uint8_t *build_id;
	size_t build_id_size; /* 0: device and inode are given instead */
	uint32_t major, minor;
	uint64_t inode, generation; /* 0 if it does not say */
	bool shared;
	bool is_data;	/* it cannot be executed */
	bool no_access; /* nor read or written */
};

/* Code that the kernel has generated, or is about to free. */
struct xp_code_record {
	uint64_t start, length;
	const char *name;
	bool is_bpf, gone;
};

struct xp_record {
	uint32_t type;	   /* PERF_RECORD_* */
	uint32_t pid, tid; /* UINT32_MAX if it does not say */
	uint64_t time_ns;  /* 0 if it does not say */
	uint16_t misc;
	union {
		struct xp_sample_record sample;
		struct xp_mapping_record mapping;
		struct {
			const char *name;
			bool exec;
		} comm;
		struct {
			uint32_t pid, tid, cpu;
			bool long_ago; /* perf made the record up, for a task that was there */
		} parent;	       /* FORK */
		uint64_t lost;
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		struct xp_code_record code; /* KSYMBOL */
		struct {
			uint64_t cookie;
			const void *chain; /* uint64_t, with no marker */
			size_t length;
		} callers; /* XP_RECORD_DEFERRED_CHAIN */
		struct {
			uint32_t cpu;
			uint32_t other_tid; /* that it gives way to, or follows; 0 if not told */
			bool out, preempted;
		} task_switch; /* SWITCH and SWITCH_CPU_WIDE */
	};
};

/* Whether the decoders know the place of every field in the samples of such an event. */
bool xp_record_knows_layout(const struct perf_event_attr *attr);

/* `attr` is that of the record's event. False if the record is malformed. */
bool xp_record_decode(const void *bytes, size_t size, const struct perf_event_attr *attr,
		      struct xp_record *record);

/* The same for a record in the other byte order. It turns the arrays of a sample round in place. */
bool xp_record_decode_swapped(void *bytes, size_t size, const struct perf_event_attr *attr,
			      struct xp_record *record);

/* Turns round, in place, an array of a record that its reader may change. It may be NULL. */
void xp_swap_words(const void *words, size_t count);

/* The id of a record's event, for any layout, in the record's byte order. False if it has none. */
bool xp_record_id(const void *bytes, size_t size, bool is_sample,
		  const struct perf_event_attr *attr, uint64_t *id);

static inline bool xp_record_is_switch(const struct xp_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static inline bool xp_record_is_guests(const struct xp_record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

static inline uint64_t xp_word_at(const void *words, size_t index)
{
	uint64_t word;

	memcpy(&word, (const uint8_t *)words + index * sizeof(word), sizeof(word));
	return word;
}

struct xp_branch_record {
	uint64_t from, to;
	bool mispredicted, predicted; /* neither, if the processor does not tell */
};

static inline struct xp_branch_record xp_branch_at(const struct xp_branches *branches, size_t index)
{
	size_t at = index * XP_BRANCH_WORDS;
	uint64_t flags = xp_word_at(branches->words, at + 2);

	return (struct xp_branch_record){ xp_word_at(branches->words, at),
					  xp_word_at(branches->words, at + 1),
					  flags >> (branches->big_endian ? 63 : 0) & 1,
					  flags >> (branches->big_endian ? 62 : 1) & 1 };
}

/* The kernel's names for memory that no file holds, but for "[heap]", "[stack]" and the like. */
static inline bool xp_path_is_anonymous(const char *path)
{
	return path[0] != '[' &&
	       (path[0] != '/' || path[1] == '/' || !strncmp(path, "/dev/zero", 9) ||
		!strncmp(path, "/anon_hugepage", 14));
}

#endif
