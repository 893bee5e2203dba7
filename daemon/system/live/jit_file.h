/* Follows one perf map or jitdump. The next process with that pid may rewrite it at any moment. */
#ifndef XP_DAEMON_SYSTEM_LIVE_JIT_FILE_H
#define XP_DAEMON_SYSTEM_LIVE_JIT_FILE_H

#include "daemon/system/jit_files.h"

struct xp_jit_file {
	int fd; /* owned, or -1 */
	bool is_dump;
	bool shared; /* another living process has the same file */
	struct stat status;
	bool seen;
	bool stale; /* all that it holds is an earlier process's */
	guint checksum;
};

/*
 * True, and in *update all but its image, if the file has changed since the last look, at
 * `looked_ns`. `status` is its present one. What is new is copied, if *budget has that many bytes.
 */
bool xp_jit_file_poll(struct xp_jit_file *file, const struct stat *status, uint64_t began_ns,
		      uint64_t looked_ns, uint64_t *budget, struct xp_jit_update *update);

#endif
