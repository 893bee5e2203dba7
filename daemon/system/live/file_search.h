/* Tries each way to a mapped file, until one leads to the very file that was mapped. */
#ifndef XP_DAEMON_SYSTEM_LIVE_FILE_SEARCH_H
#define XP_DAEMON_SYSTEM_LIVE_FILE_SEARCH_H

#include "daemon/system/image.h"
#include "daemon/system/live/mapped_file.h"
#include "libbase/io_job.h"

/* What a record says of the mapped file. */
struct xp_wanted_file {
	struct xp_ancestry ancestry;
	struct xp_mapping_record mapping;
	const char *path; /* without XP_DELETED */
	const char *build_id;
	uint64_t mapped_ns, now_ns;
	uint64_t mapped_unix_ns, now_unix_ns;
};

/* Whether a file with such a time was changed after it was mapped. */
bool xp_is_since_mapping(const struct xp_wanted_file *wanted, struct timespec time);

struct xp_file_search {
	struct xp_io_job job;
	struct xp_wanted_file wanted; /* a copy */
	bool task_gone;
	struct xp_image *found; /* owned; or NULL, for this cause: */
	int cause;
	bool in_place; /* it was at the task's own path, untouched since the mapping */
};

/* Run it and free it as a job. */
struct xp_file_search *xp_file_search_new(const struct xp_wanted_file *wanted, bool task_gone);

/* Why nothing was found. Free it with g_free(). */
char *xp_file_search_problem(const struct xp_file_search *search);

#endif
