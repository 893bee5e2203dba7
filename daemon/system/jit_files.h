/* The files in which a process names its generated code: its perf map and its jitdump. */
#ifndef XP_DAEMON_SYSTEM_JIT_FILES_H
#define XP_DAEMON_SYSTEM_JIT_FILES_H

#include <glib.h>

#include "daemon/system/maps.h"

/* What a file has gained, for the writing thread to read. Times are monotonic. */
struct xp_jit_update {
	struct xp_image *image; /* the process's generated code; a reference */
	int fd;			/* owned. If it is not -1, the content begins anew, at `from` */
	bool is_dump;		/* a jitdump, and not a perf map */
	bool doubtful;		/* another process may have written some of it */
	bool foreign;		/* it was written after the process had ended */
	bool other_clock;	/* the samples' times cannot be compared with a jitdump's */
	bool mid_line;
	bool ended; /* only says that the process's names are no longer needed */
	uint64_t from, size;
	char *bytes;	/* owned: those between the two, or NULL if they are left in the file */
	guint checksum; /* see xp_jit_checksum() */
	uint64_t after_ns, by_ns; /* when it grew to that */
	uint64_t last_ns;	  /* the last write was no earlier */
};

/* What the files of all processes share. A zeroed struct is empty. */
struct xp_jit_queue {
	GQueue open;	 /* struct xp_jit_files */
	GArray *updates; /* struct xp_jit_update, since they were last taken; or NULL */
	uint64_t copied; /* the bytes that those own */
	guint maps;	 /* perf maps that are being polled */
};

struct xp_jit_process {
	uint32_t pid, tid;
	uint64_t began_ns;	/* the time of its fork or exec; 0 if that is unknown */
	struct xp_image *image; /* stands for all its generated code; borrowed */
	struct xp_jit_queue *queue;
};

/* The first member of what a system gives. Any of these calls may add to the queue. */
struct xp_jit_files {
	/* A process announces its jitdump by mapping it. */
	void (*add_dump)(struct xp_jit_files *files, const struct xp_ancestry *ancestry,
			 const struct xp_mapping_record *mapping);
	void (*poll)(struct xp_jit_files *files); /* only those of a running system have this */

	/* Takes a last look, and frees them. `ended_ns` is UINT64_MAX if the process runs on. */
	void (*close)(struct xp_jit_files *files, uint64_t ended_ns);
	struct xp_jit_process process;
};

/* Takes over what `update` owns, and gives it the process's image. */
void xp_jit_queue_add(const struct xp_jit_process *process, struct xp_jit_update update);

/* A checksum of the last bytes before `end`, which shows that a file has not been rewritten. */
guint xp_jit_checksum(int fd, uint64_t end, bool *mid_line);

void xp_jit_update_clear(void *update);

#endif
