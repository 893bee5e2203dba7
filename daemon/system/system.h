/*
 * The machine whose addresses are sampled: the running one (live/), or one that perf has recorded
 * (recorded/). All is for the draining thread.
 */
#ifndef XP_DAEMON_SYSTEM_SYSTEM_H
#define XP_DAEMON_SYSTEM_SYSTEM_H

#include "daemon/system/cgroup_names.h"
#include "daemon/system/jit_files.h"
#include "daemon/system/stack_watcher.h"
#include "libprocess/procfs.h"

/* What only a process that still runs can be asked. The first three are as in procfs.h. */
struct xp_process_reader {
	char *(*program)(uint32_t pid);
	void (*mappings)(uint32_t pid, xp_mapping_sink *sink, void *user);
	void (*comm)(uint32_t pid, uint32_t tid, char name[XP_COMM_BYTES]);
	int (*memory)(uint32_t pid, uint64_t address, void *bytes, size_t size); /* 0 or -errno */
	int (*open_memory)(uint32_t pid); /* a file whose offsets are its addresses, or -errno */

	/* As in procfs.h, and when the fork was, on the monotonic clock. */
	uint32_t (*forker)(uint32_t pid, struct xp_window *forked);
	void (*all_mappings)(uint32_t pid, xp_mapping_sink *sink, void *user);
};

/* The mapping whose file is to be found. */
struct xp_file_query {
	const struct xp_ancestry *ancestry;
	const struct xp_mapping_record *mapping;
	const char *path;   /* without a mark of deletion */
	uint64_t mapped_ns; /* 0 for a mapping that the process reader gave */
};

/* The first member of each system. */
struct xp_system {
	/* The very file, or an image with a `problem`; borrowed until the next call. */
	struct xp_image *(*find_file)(struct xp_system *system, const struct xp_file_query *query);
	/* What held a kernel address, or NULL; borrowed until a call with a later time. */
	struct xp_image *(*kernel_image_at)(struct xp_system *system, uint64_t address,
					    uint64_t time_ns);

	/* Sees each record first. Returns true for one that is of no concern to the tasks. */
	bool (*take_record)(struct xp_system *system, const struct xp_record *record);

	struct xp_jit_files *(*open_jit_files)(struct xp_system *system,
					       const struct xp_jit_process *process);
	void (*free)(struct xp_system *system);

	const struct xp_process_reader *processes; /* NULL if they are of the past */
	const struct xp_stack_watcher *watcher;	   /* likewise */
	bool reads_generated_code;		   /* from its processes, to unwind it */
	struct xp_cgroup_names cgroups;
	GHashTable *anonymous; /* images by name; NULL until there is one */
};

/* The image behind any mapping of a process, as find_file() gives it. */
struct xp_image *xp_system_find_image(struct xp_system *system, const struct xp_ancestry *ancestry,
				      const struct xp_mapping_record *mapping, uint64_t mapped_ns);

void xp_system_free(struct xp_system *system);

#endif
