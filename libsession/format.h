/* What a segment holds. doc/format.md gives the bytes; every number here is part of them. */
#ifndef XP_SESSION_FORMAT_H
#define XP_SESSION_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define XP_FORMAT_VERSION 2

#define XP_TABLES_FILE "tables"
#define XP_STACKS_FILE "stacks"
#define XP_BRANCHES_FILE "branches"
#define XP_SAMPLES_SUFFIX ".samples"
#define XP_ROLLUP_SUFFIX ".rollup"

/* Per segment. The collector starts a new one well before these; readers refuse more. */
enum {
	XP_MAX_EVENTS = 64,
	XP_MAX_CPUS = 8192,
	XP_UNKNOWN_CPU = XP_MAX_CPUS - 1, /* also any beyond it */
	XP_MAX_IMAGES = 1 << 20,
	XP_MAX_CONTEXTS = 1 << 22,
	XP_MAX_NODES = 1 << 25,
	XP_MAX_CALLERS = 1 << 15, /* of one sample */
	XP_MAX_CHUNK_ROWS = 1 << 16,
};

#define XP_MAX_ROW_COUNT UINT32_MAX

/* Why the walk up a sample's stack ended. */
enum xp_walk_end {
	XP_WALK_NONE,	      /* stacks were not recorded */
	XP_WALK_ROOT,	      /* reached the outermost frame */
	XP_WALK_SHORT_COPY,   /* the caller lies beyond the copied stack */
	XP_WALK_NO_RULE,      /* nothing describes the frame */
	XP_WALK_UNMAPPED,     /* an address lies in no known mapping */
	XP_WALK_BAD_FRAME,    /* the description gave an impossible frame */
	XP_WALK_TOO_DEEP,     /* the frame limit of the kernel or of the collector */
	XP_WALK_CHAIN_END,    /* the kernel's frame-pointer chain stopped short of a known root */
	XP_WALK_STACK_GAP,    /* the copy ended early, at a page that was not in memory */
	XP_WALK_OTHER_STACK,  /* the caller is on another of Go's stacks, or in a JVM's heap */
	XP_WALK_UNRECORDED,   /* readers only: XP_WALK_NONE in a profile that has stacks */
	XP_WALK_DAMAGED,      /* readers only: the stored callers are lost */
	XP_WALK_SKIPPED,      /* reached the outermost frame, but a [skipped] one marks a gap */
	XP_WALK_NO_REGISTERS, /* the kernel gave none for the user's part */
	XP_WALK_STALLED,      /* a binary's file system did not answer */
	XP_WALK_REDUCED_COPY, /* the collector was behind, and had less of the stack copied */
	XP_WALK_UNKNOWN,      /* readers only: a reason that a later xprof has stored */
	XP_WALK_RED_ZONE,     /* the frame's address is kept below sp, which was not copied */
	XP_WALK_GUESSED_END,  /* the copy stopped where the stack was thought to end */
	XP_WALK_UNREAD,	      /* a wait was over before its thread could be read */
	XP_WALK_END_COUNT,
};

static inline enum xp_walk_end xp_walk_end_known(uint64_t stored)
{
	return stored < XP_WALK_END_COUNT ? (enum xp_walk_end)stored : XP_WALK_UNKNOWN;
}

enum xp_stack_mode {
	XP_STACKS_NONE,
	XP_STACKS_CFI,
	XP_STACKS_CHAIN,
};

enum xp_target_kind {
	XP_TARGET_COMMAND,
	XP_TARGET_PIDS,
	XP_TARGET_SYSTEM,
	XP_TARGET_CGROUP,
};

/* The recording that a segment is part of. */
struct xp_run_info {
	uint64_t started_unix_ns; /* of the segment; slices count from here */
	uint64_t slice_ns;
	uint64_t target; /* enum xp_target_kind */
	uint64_t stack_mode;
	uint64_t stack_copy; /* bytes */
	uint64_t per_task;   /* 1 if every task starts a fresh sampling period */
	uint64_t part;	     /* 0 for a recording's first segment, and so on */
	const char *description;
	const char *host;
	const char *kernel;
	const char *machine;
	uint64_t offset_ns;	  /* from the start of the recording, on the monotonic clock */
	uint64_t repeat, repeats; /* its number, from 1, in a series of so many; else zeros */
	uint64_t earlier_samples; /* that the recording stored in its earlier segments */
	uint64_t left_out; /* descendants of -p's processes that were there already, unsampled */
	uint64_t resolution_ns; /* the most that a row's time is rounded to; 0 in version 1 */
};

/* Version 1 gave each row the middle one of 25 slices. */
static inline uint64_t xp_run_resolution(const struct xp_run_info *run)
{
	return run->resolution_ns ? run->resolution_ns : 25 * run->slice_ns;
}

enum xp_event_flag {
	XP_EVENT_NO_USER = 1,
	XP_EVENT_NO_KERNEL = 2,
	XP_EVENT_KERNEL_DENIED = 4,   /* kernel mode was wanted, but not permitted */
	XP_EVENT_REPLACES_CYCLES = 8, /* stands in for cycles, for want of a PMU */
	XP_EVENT_NANOSECONDS = 16,    /* this and the next give its kind: see event_kind.h */
	XP_EVENT_WAITS = 32,
	XP_EVENT_IMPORTED = 64,	 /* perf recorded it */
	XP_EVENT_DATA = 128,	 /* its samples have data addresses */
	XP_EVENT_BRANCHES = 256, /* and branch stacks */
	XP_EVENT_BYTES = 512,	 /* this and the next give its kind too */
	XP_EVENT_FREES = 1024,
	XP_EVENT_WAKERS = 2048, /* its waits have their wakers */
	XP_EVENT_LOCKS = 4096,	/* and their futexes */
};

struct xp_event_info {
	uint64_t id;
	uint64_t type, config;
	uint64_t flags;
	uint64_t frequency, period; /* one of them is zero */
	const char *name;
};

/* A sum or ratio of the events. A report shows the first by default. */
struct xp_metric_info {
	const char *name;
	const char *expression;
};

/* A fact that whoever started the recording has attached to it. */
struct xp_note {
	const char *key, *value;
};

/* The key of notes that each have a sentence on what the profile lacks. */
#define XP_CAVEAT_KEY "caveat"

enum xp_image_kind {
	XP_IMAGE_FILE,	    /* offsets are file offsets */
	XP_IMAGE_ANONYMOUS, /* offsets are addresses, as for the kinds below */
	XP_IMAGE_UNMAPPED,
	XP_IMAGE_KERNEL,
	XP_IMAGE_MODULE,
	XP_IMAGE_RUNTIME, /* a runtime's frames: an offset is its symbol's start plus its line */
};

/* The size of a symbol in a runtime's image. */
enum {
	XP_FUNCTION_LINES = 1 << 20
};

/* A binary under one path. */
struct xp_image_info {
	uint64_t id;
	uint64_t kind;
	uint64_t size;
	const char *path;
	const char *build_id; /* hex, or "" */
	const char *identity; /* see binary.h; "" if the file could not be read */
	const char *problem;  /* why the collector could not read or name it, or "" */
	const char *load;     /* of code in no file: images that agree in it share their offsets */
	uint64_t modified_unix_ns; /* of a file; 0 if unknown */
	const char *runtime;	   /* that a file is the binary of, as "python"; else "" */
};

/* An image that stands for no file. */
static inline struct xp_image_info xp_made_up_image(uint64_t kind, const char *path,
						    const char *problem)
{
	return (struct xp_image_info){ 0, kind, 0, path, "", "", problem, "", 0, "" };
}

/* The names of its code come with XP_ENTRY_JIT, and depend on the time. */
static inline bool xp_is_jit_image(const struct xp_image_info *image)
{
	return image->kind == XP_IMAGE_ANONYMOUS && *image->load;
}

/* Its offsets hold for one load, and that is unknown. */
static inline bool xp_image_holds_for_one_segment(const struct xp_image_info *image)
{
	return image->kind >= XP_IMAGE_KERNEL && !*image->load;
}

enum {
	XP_CONTEXT_IDLE = 1
};

/* A thread under one name. */
struct xp_context_info {
	uint64_t id;
	uint64_t pid, tid;
	uint64_t birth; /* tells apart the processes that had one pid */
	uint64_t flags;
	const char *command;
	const char *thread_name;
	const char *cgroup;  /* its path; "" if not recorded */
	const char *program; /* the path of its process's executable; "" if none is known */
	const char *missing; /* a sentence, if its runtime's functions have no names; else "" */
	const char *host;    /* not stored: readers that tell hosts apart set it; else "" */
};

/* What all the threads of one command and cgroup have in common. */
static inline struct xp_context_info xp_context_without_task(const struct xp_context_info *context)
{
	struct xp_context_info common = *context;

	common.pid = common.tid = common.birth = 0;
	common.thread_name = "";
	return common;
}

/* The name of code that no file holds. */
struct xp_symbol_info {
	uint64_t image;
	uint64_t start, size;
	const char *name;
	const char *file; /* its source; "" if unknown */
	uint64_t line;	  /* its first; 0 if unknown */
};

enum xp_jit_flag {
	XP_JIT_REPLACES = 1,   /* other code was known at some of its addresses */
	XP_JIT_HORIZON = 2,    /* no code: what came after it could not be read */
	XP_JIT_DOUBTFUL = 4,   /* another process may have announced it */
	XP_JIT_FROM_DUMP = 8,  /* of the process's jitdump, which is numbered apart from its map */
	XP_JIT_CUT = 16,       /* of a horizon: the file only ends inside a record */
	XP_JIT_FORK = 32,      /* no code: the process was forked from the load in `name` */
	XP_JIT_ANNOUNCES = 64, /* of a fork: the child has a perf map or a jitdump of its own */
	XP_JIT_SHARES = 128,   /* of a fork: it gives the range of code in shared memory */
};

enum {
	XP_MAX_JIT_BYTES = 1 << 28
};

/*
 * Code that a JIT compiler announced, at some moment from after_ns to by_ns. Those count from the
 * start of the recording. It may be stored in a later segment than its samples.
 */
struct xp_jit_info {
	const char *load;
	uint64_t order; /* of its announcement, within the load */
	uint64_t start, size;
	uint64_t after_ns, by_ns;
	uint64_t flags;
	const char *name;
	/* Where a time above is 0: how long before the start it was. */
	uint64_t after_early_ns, by_early_ns;
};

/* What became of an event's samples, from the start of the segment. */
struct xp_tally {
	uint64_t event;
	uint64_t stored;     /* samples in the sample files */
	uint64_t lost;	     /* dropped by the kernel */
	uint64_t dropped;    /* could not be written */
	uint64_t throttles;  /* times that the kernel paused the event */
	uint64_t weight;     /* of the samples that reached the collector */
	uint64_t counted;    /* the counter's own value */
	uint64_t running_ns; /* for how long it counted */
	uint64_t enabled_ns; /* the same, had it a counter to itself; 0 if unknown */

	/* Of an imported recording as a whole, and given with its first event. */
	uint64_t unreadable; /* samples that were malformed, or of no known event */
	uint64_t gaps;	     /* times that mappings may have been missed, or come out of order */
	/* Only in a rollup: the gains plus the losses of this segment's rows. */
	uint64_t busy_weight, idle_weight;
	uint64_t branches; /* in their file */
};

enum xp_segment_state {
	XP_SEGMENT_OPEN,
	XP_SEGMENT_CLOSED,
};

/* How far the segment got. */
struct xp_progress {
	uint64_t elapsed_ns;
	uint64_t cpu_ns;       /* used by the targets */
	uint64_t lost_records; /* about mappings and tasks */
	uint64_t state;
	uint64_t escaped_ns; /* the part of cpu_ns outside the sampled cgroup; no longer written */
	uint64_t idle_ns;    /* the part that was idle; measured only if no clock is sampled */
	uint64_t cpus_added; /* that came online, and were joined a moment later */
	uint64_t ending;     /* at the end of a recording, 1 plus its exit status; else 0 */
	uint64_t stolen_ns;  /* the most that a hypervisor took of cpu_ns; 0 if not measured */
};

/* The first entry of a rollup; see rollup.h. */
struct xp_rollup_info {
	uint64_t since_unix_ns, until_unix_ns;
	uint64_t row_chunks;
	uint64_t has_callers;
};

/* What a daemon says of itself, since its start. No segment holds this. */
struct xp_daemon_status {
	uint64_t started_unix_ns, uptime_ns;
	uint64_t beat_ns; /* when this was written, on the monotonic clock */
	uint64_t samples, lost, dropped, throttles, lost_records;
	uint64_t disk_bytes, max_bytes, max_age_ns;
	uint64_t cpu_ns, resident_bytes, ring_bytes, cpus;
	const char *events; /* a line for each: its frequency, its period and its name */
	const char *target;
	const char *fault; /* why samples are being dropped, or "" */
	const char *cache_dir;
	uint64_t cache_bytes, max_cache_bytes;
};

/* An address in an image. For a caller it lies inside the call instruction. */
struct xp_location {
	uint64_t offset;
	uint32_t image;
};

/* One caller. Node 0 is "no caller", and a parent's number is less than its child's. */
struct xp_node {
	uint32_t parent;
	uint32_t location;
};

/* The memory that a sample's instruction used. Each is 0 if it is not known. */
struct xp_row_data {
	uint64_t address;
	uint64_t offset; /* in a binary, the address that its symbols have; else as in a location */
	uint64_t source; /* the kernel's perf_mem_data_src */
	uint32_t image;	 /* plus 1. Any but a binary is anonymous, and named by its path. */
	uint32_t latency; /* in cycles */
};

/* The path of the image of data that no known mapping holds. */
#define XP_UNKNOWN_MAPPING "[unknown mapping]"

enum xp_branch_flag {
	XP_BRANCH_TAKEN = 1,
	XP_BRANCH_MISPREDICTED = 2,
	XP_BRANCH_PREDICTED = 4,
};

enum xp_futex_kind {
	XP_NO_FUTEX,
	XP_FUTEX,
	XP_FUTEX_OF_MUTEX, /* it was waited for as a contended mutex is */
};

/* What a wait was for, and who ended it. Each is 0 if it is not known. */
struct xp_row_wait {
	/* Within its recording, if it is stored in parts. The last of them has the waker. */
	uint32_t number;
	uint32_t waker;		/* the node of that one's innermost frame */
	uint32_t waker_context; /* plus 1; 0 if it is none of the target's threads */
	uint32_t waker_end;	/* enum xp_walk_end */
	/*
	 * enum xp_futex_kind. The row's `data` is then the futex. Registers do not tell which
	 * system call they are for, so where the stack has the kernel's frames, those must confirm
	 * it.
	 */
	uint32_t futex;
};

/* The leaf of a wait in which the thread could have run. */
#define XP_WAITING_FOR_CPU "[waiting for a CPU]"
#define XP_WAITING_TO_START "[waiting to start]"

/* The outermost frame of a waker that is none of the target's threads. */
#define XP_INTERRUPT "[interrupt]"
#define XP_KERNEL_THREAD "[kernel thread]"
#define XP_OTHER_PROCESS "[another process]"

/*
 * The samples that agree in everything but their weight. With `branch`, it counts a taken branch in
 * their branch stacks instead: the leaf is the branch, its caller the target, and that one's
 * caller, if it has one, the start of the straight run of code that the branch ended.
 */
struct xp_row {
	struct xp_location leaf;
	uint32_t slice;	 /* when it was taken; of a wait, when it ended */
	uint32_t length; /* the slices from the start of a wait, or from an allocation, to that */
	uint32_t event;
	uint32_t context;
	uint32_t cpu;
	uint32_t caller; /* a node */
	uint32_t end;	 /* enum xp_walk_end */
	uint32_t branch; /* enum xp_branch_flag */
	uint64_t count;
	int64_t weight;
	struct xp_row_data data;
	struct xp_row_wait wait;
	uint32_t unfreed; /* 1 in a free that is none: the block went with its process */
	uint64_t size;	  /* of each block of the heap, in bytes */
};

static inline uint64_t xp_row_samples(const struct xp_row *row)
{
	return row->branch ? 0 : row->count;
}

#endif
