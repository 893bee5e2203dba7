/* What the draining thread has seen of a JIT compiler's file, for the writing thread to read. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_GROWTH_H
#define XP_DAEMON_STACK_RUNTIME_JIT_GROWTH_H

#include <glib.h>

#include "daemon/system/image.h"

/* Times are monotonic. */
struct xp_jit_growth {
	struct xp_image *image; /* the process's generated code; a reference */
	int fd;			/* owned. If it is not -1, the content begins anew, at `from` */
	bool is_dump;		/* a jitdump, and not a perf map */
	bool doubtful;		/* another process may have written some of it */
	bool foreign;		/* it was written after the process had ended */
	bool other_clock;	/* the samples' times cannot be compared with a jitdump's */
	bool mid_line;
	bool ended; /* the process's last, which has nothing else */
	uint64_t from, size;
	char *bytes; /* owned: those between the two, or NULL if they are left in the file */
	guint mark;  /* see xp_jit_mark() */
	uint64_t after_ns, by_ns; /* when it grew to that */
	uint64_t last_ns;	  /* the last write was no earlier */
};

/* A checksum of the last bytes before `end`, which shows that a file has not been rewritten. */
guint xp_jit_mark(int fd, uint64_t end, bool *mid_line);

void xp_jit_growth_clear(void *growth);

#endif
