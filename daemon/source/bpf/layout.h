/*
 * What the BPF program and the collector share. Each CPU has a ring. For each sample the program
 * writes a struct xp_copy_head to it, and then a struct xp_copy_page with its bytes for each page
 * of the stack. For a thread of Go, a struct xp_go_thread comes between. None of these wraps round:
 * one that starts within the ring may run on into the slack after it, and the next then starts at
 * 0. Last come the parts of a reading, each after a struct xp_reading_part.
 */
#ifndef XP_DAEMON_SOURCE_BPF_LAYOUT_H
#define XP_DAEMON_SOURCE_BPF_LAYOUT_H

#include "daemon/copy_hint.h"
#include "daemon/go_thread.h"
#include "daemon/reading.h"

enum {
	XP_COPY_PAGE = 4096, /* the unit of copying, whatever the kernel's page is */
	XP_COPY_CHUNK = 512, /* the unit of "unchanged" */
	XP_PAGE_CHUNKS = XP_COPY_PAGE / XP_COPY_CHUNK,
	XP_MIRROR_PAGES = XP_LARGEST_BPF_COPY / XP_COPY_PAGE,
	XP_MIRROR_CHUNKS = XP_MIRROR_PAGES * XP_PAGE_CHUNKS,
	XP_COPY_MAX_PAGES = XP_MIRROR_PAGES + 64, /* of one sample, with the partial ones */
	XP_COPY_SLACK = XP_COPY_PAGE + 64,
	XP_NOT_MIRRORED = UINT16_MAX,
	XP_GO_SEARCHES = 16,
	XP_MAX_READERS = 4,
	XP_ORDER_SETS = 128,
	XP_ORDER_WAYS = 4,
};

/* Why some of a stack was not copied. */
enum xp_copy_gap {
	XP_GAP_GUESS, /* the stack was thought to end there, or a hint left it out */
	XP_GAP_LIMIT,
	XP_GAP_MISSING, /* the page is not in memory */
	XP_GAP_NO_ROOM, /* or no time */
};

struct xp_copy_settings {
	uint64_t seed;
	uint32_t ring_bytes, wake_bytes;
	uint32_t most_bytes;  /* of one stack */
	uint32_t plain_bytes; /* of a stack that are sent even if they have not changed */
	uint32_t hint_count;
	uint32_t red_zone;	     /* below the stack pointer */
	uint32_t saved_sp;	     /* in a signal's frame: its distance from uc_stack */
	uint32_t only_counted_tasks; /* a task without counters of its own is not the target's */
	uint32_t has_readers;	     /* the kernel lets the program go on to another */
	uint16_t next_reader, tag;   /* of a reader */
};

struct xp_copy_head {
	/* Where perf's ring will have the sample, plus 1. It is 0 where the next head will be. */
	uint64_t position;
	uint64_t key;	  /* as in the hint */
	uint64_t own_end; /* of the thread's own stack */
	uint32_t hint;	  /* its index */
	uint16_t pages;
	uint8_t gap;		/* after the last page */
	uint8_t wants_hint : 1; /* the collector was woken to make one */
	uint8_t of_go : 1;
	uint8_t in_exec : 1; /* the old memory is gone, and the new has no stack yet */
	uint8_t reading_tag;
	uint32_t reading_bytes; /* without the heads of its parts */
};

/*
 * The collector keeps a mirror of the chunks that each CPU has sent, and the program their hashes.
 * Of a mirrored page only the chunks that have changed follow; of any other, `size` bytes.
 */
struct xp_copy_page {
	uint64_t address;
	uint16_t size;
	uint16_t mirror; /* the index of the page there, or XP_NOT_MIRRORED */
	uint8_t changed; /* a bit for each chunk of the whole page */
	uint8_t gap;	 /* before this page, if there is one */
};

struct xp_reading_part {
	uint64_t size; /* a multiple of 8, up to XP_COPY_PAGE */
};

/* The orders of one reader whose keys fall in one set. */
struct xp_order_set {
	struct xp_order ways[XP_ORDER_WAYS];
};

static inline uint32_t xp_order_set_of(uint64_t key)
{
	return (key >> 40) % XP_ORDER_SETS;
}

/* The program's own, while it copies one stack. */
struct xp_copy_progress {
	uint64_t sp, at;
	uint64_t taken[XP_MIRROR_PAGES / 64]; /* a bit for each place in the mirror */
	uint64_t skip_from[XP_HINT_FRAMES], skip_bytes[XP_HINT_FRAMES];
	uint32_t allowed_bytes, tried_bytes, left_bytes, plain_bytes;
	uint32_t salt, pages, gap, stops_at_gap;
};

/* The program's search for the word in which one process's threads keep Go's current `g`. */
struct xp_go_search {
	uint64_t process;
	uint32_t distance; /* from the thread pointer, up to which it has looked */
	uint32_t found;
};

struct xp_copy_ring {
	uint64_t read; /* the only field that the collector writes */
	uint64_t apart[7];
	uint64_t written, offset;
	uint64_t next_wake, next_hint_ns;
	uint64_t paid_ns;    /* when its debt for costly copies is gone */
	uint64_t solvent_ns; /* when that is small enough for another */
	struct xp_copy_progress progress;
	uint64_t head_offset;		/* of the sample that a reader is given */
	uint64_t order[XP_ORDER_WORDS]; /* and its order */
	struct xp_go_thread go;
	uint64_t go_fp; /* 0 unless the frame pointer may lead to the goroutine */
	struct xp_go_search searches[XP_GO_SEARCHES];
	uint64_t hashes[XP_MIRROR_CHUNKS];
	uint64_t scratch[XP_COPY_PAGE / sizeof(uint64_t)];
	uint8_t bytes[];
};

#endif
