/* The perf map and the jitdump that a recorded process has left behind. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_JIT_FILES_H
#define XP_DAEMON_SYSTEM_RECORDED_JIT_FILES_H

#include "daemon/stack/runtime/jit/growth.h"
#include "daemon/system/recorded/provenance.h"

struct xp_jit_life {
	uint32_t pid;
	uint64_t began_ns; /* 0 if it was there before the recording */
	uint64_t ended_ns; /* UINT64_MAX if it outlived it */
	int dump_fd;	   /* borrowed; or -1 */
};

/* The jitdump that was mapped, or -1. */
int xp_jit_files_open_dump(const struct xp_provenance *provenance,
			   const struct xp_mapping_record *mapping);

/* True, and in *growth the whole file, but not its image, if the process has one. */
bool xp_jit_files_find_map(const struct xp_provenance *provenance, const struct xp_jit_life *life,
			   struct xp_jit_growth *growth);
bool xp_jit_files_find_dump(const struct xp_provenance *provenance, const struct xp_jit_life *life,
			    struct xp_jit_growth *growth);

#endif
