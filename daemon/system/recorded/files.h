/* Finds the files that a recording mapped, and takes none that may be another. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_FILES_H
#define XP_DAEMON_SYSTEM_RECORDED_FILES_H

#include "daemon/system/image.h"
#include "daemon/system/recorded/path_history.h"
#include "daemon/system/recorded/provenance.h"
#include "daemon/system/recorded/search_paths.h"

#define XP_RECORDED_KERNEL "[kernel.kallsyms]"

struct xp_files;

/* Borrows them all, and fills `path_history`. `hindsight` is that of an earlier reading, or NULL.
 */
struct xp_files *xp_files_new(const struct xp_provenance *provenance,
			      const struct xp_search_paths *search_paths,
			      struct xp_path_history *path_history,
			      const struct xp_path_history *hindsight);
void xp_files_free(struct xp_files *files);

const struct xp_provenance *xp_files_provenance(const struct xp_files *files);

/*
 * `path` is the mapping's, without a mark of deletion. Never NULL: a file that cannot be had gives
 * an image with a `problem`. The image is borrowed until the next call.
 */
struct xp_image *xp_files_find(struct xp_files *files, const struct xp_mapping_record *mapping,
			       const char *path, uint64_t mapped_ns);

/* A pipe may give a file's build ID after its mapping, though before its first sample. */
void xp_files_learn(struct xp_files *files, const char *path);

/* The build ID, in hex, that the mapping has or else the recording lists; or "". Free it. */
char *xp_files_build_id(const struct xp_provenance *provenance,
			const struct xp_mapping_record *mapping);

/* Whether `fd`, with this status, is the inode that was mapped. It may have been written since. */
bool xp_files_is_inode(const struct xp_provenance *provenance, int fd, const struct stat *status,
		       const struct xp_mapping_record *mapping);

#endif
