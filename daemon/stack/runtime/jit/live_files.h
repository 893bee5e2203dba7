/* Opens the perf map and the jitdump of one living process, and sees what they have gained. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_LIVE_FILES_H
#define XP_DAEMON_STACK_RUNTIME_JIT_LIVE_FILES_H

#include "daemon/stack/runtime/jit/feed.h"
#include "daemon/system/live/route.h"
#include "libbase/io_job.h"
#include "libprocess/procfs.h"

/* What leads to a jitdump that a process has mapped. Free it with g_free(). */
struct xp_dump_mapping {
	struct xp_ancestry ancestry;
	struct xp_mapping_record record;
	char path[];
};

struct xp_dump_mapping *xp_dump_mapping_new(const struct xp_ancestry *ancestry,
					    const struct xp_mapping_record *record);

/* It is its own job: one look. Free it as one. */
struct xp_jit_live_files {
	struct xp_io_job job;
	uint64_t budget; /* the bytes that the look may still copy */
	GArray *growth;	 /* struct xp_jit_growth without an image, for the caller to take */
	struct xp_jit_feed map, dump;
	struct xp_dump_mapping *announced; /* owned: for the next look to open; or NULL */

	/* Private. */
	uint32_t pid, tid;
	struct xp_procfs_self self;
	uint64_t began_ns, looked_ns;
	int tmp_fd; /* keeps a container's /tmp within reach after its last process */
	bool opened, remote;
};

/* `began_ns` is the time of its fork or exec, or 0 if that is unknown. */
struct xp_jit_live_files *xp_jit_live_files_new(uint32_t pid, uint32_t tid, uint64_t began_ns);

/* Returns as xp_io_job_run() does. */
bool xp_jit_live_files_look(struct xp_jit_live_files *live_files, uint64_t budget);

#endif
