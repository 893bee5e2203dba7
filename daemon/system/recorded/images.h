/* Finds the files that a recording mapped, and takes none that may be another. */
#ifndef XP_DAEMON_SYSTEM_RECORDED_IMAGES_H
#define XP_DAEMON_SYSTEM_RECORDED_IMAGES_H

#include "daemon/system/recorded/boot.h"
#include "daemon/system/recorded/path_history.h"
#include "daemon/system/recorded/search_paths.h"
#include "daemon/system/system.h"

#define XP_RECORDED_KERNEL "[kernel.kallsyms]"

struct xp_recorded_images;

/* Borrows them all, and fills `path_history`. */
struct xp_recorded_images *xp_recorded_images_new(const struct xp_recorded_boot *boot,
						  const struct xp_search_paths *search_paths,
						  struct xp_path_history *path_history);
void xp_recorded_images_free(struct xp_recorded_images *images);

/* See find_file() in system.h. */
struct xp_image *xp_recorded_images_find(struct xp_recorded_images *images,
					 const struct xp_file_query *query);

/* A pipe may give a file's build ID after its mapping, though before its first sample. */
void xp_recorded_images_learn(struct xp_recorded_images *images, const char *path);

/* The build ID, in hex, that the mapping has or else the recording lists; or "". Free it. */
char *xp_recorded_images_build_id(const struct xp_recorded_boot *boot,
				  const struct xp_mapping_record *mapping);

/* Whether `fd`, with this status, is the inode that was mapped. It may have been written since. */
bool xp_recorded_images_is_inode(const struct xp_recorded_boot *boot, int fd,
				 const struct stat *status,
				 const struct xp_mapping_record *mapping);

#endif
