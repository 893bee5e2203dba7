/*
 * Stacks that a BPF program copies. perf still takes the samples, with their times, registers and
 * kernel frames; the program is attached to its counters, and stands in only for its copy.
 */
#ifndef XP_DAEMON_SOURCE_BPF_BPF_STACKS_H
#define XP_DAEMON_SOURCE_BPF_BPF_STACKS_H

#include "daemon/sample.h"
#include "daemon/source/bpf/layout.h"
#include "daemon/source/bpf/object.h"
#include "libbase/error.h"

struct xp_bpf_stacks;
struct xp_bpf_reader;

struct xp_bpf_setup {
	uint32_t cpus;		 /* one more than the highest number of a CPU */
	uint64_t ring_bytes;	 /* for each, with all else that it takes */
	bool ample;		 /* the collector may be woken at half full, and not at a quarter */
	uint64_t most_bytes;	 /* of one stack */
	bool only_changes;	 /* samples come too often to send what an earlier one had */
	bool only_counted_tasks; /* drop the samples of tasks that have no counters of their own */
};

int xp_bpf_stacks_open(const struct xp_bpf_setup *setup, struct xp_bpf_stacks **result,
		       struct xp_error *err);
void xp_bpf_stacks_close(struct xp_bpf_stacks *stacks);

/* A tracepoint's program would run for every listener, and on aarch64 a breakpoint's can hang. */
static inline bool xp_bpf_stacks_suit(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_STACK_USER) && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

/* Of the memory that the kernel has set aside for it. */
uint64_t xp_bpf_stacks_bytes(const struct xp_bpf_stacks *stacks);

/* Takes NULL too. */
bool xp_bpf_stacks_cover(const struct xp_bpf_stacks *stacks, int cpu);

/* All the counters of one CPU that it is attached to must write to one ring. 0 or -errno. */
int xp_bpf_stacks_attach(const struct xp_bpf_stacks *stacks, int counter_fd);

/* Becomes readable when the rings should be drained, until xp_bpf_stacks_hush(). */
int xp_bpf_stacks_bell(const struct xp_bpf_stacks *stacks);
void xp_bpf_stacks_hush(struct xp_bpf_stacks *stacks);

/* Adds its stack to the sample at a position in perf's ring. That lasts until the release. */
void xp_bpf_stacks_take(struct xp_bpf_stacks *stacks, uint64_t position, struct xp_sample *sample);
void xp_bpf_stacks_release(struct xp_bpf_stacks *stacks, uint32_t cpu);

/* Loads a reader (reader.bpf.h), whose readings get `tag`. The stacks own it. NULL if refused. */
struct xp_bpf_reader *xp_bpf_stacks_add_reader(struct xp_bpf_stacks *stacks,
					       const struct xp_bpf_object *object, uint8_t tag);

/* Replaces the order with that key, or else one that has long been unused. */
void xp_bpf_reader_order(struct xp_bpf_reader *reader, const struct xp_order *order);

#endif
