/* The files of one image: the very binary that was sampled, and its debug file. */
#ifndef XP_REPORT_SYMBOLS_BINARY_OBJECT_H
#define XP_REPORT_SYMBOLS_BINARY_OBJECT_H

#include "report/symbols/binary/search.h"

struct xp_object {
	struct xp_image_info info;
	struct xp_search search;
	struct xp_binary *binary;
	uint64_t slide;	  /* of the kernel: an address less the one that its file has */
	bool needs_dwarf; /* of its debug file; at first, as the profile does */

	/* Private. */
	struct xp_binary *debug_file;
	char *debug_path;
	bool sought_here, sought_on_servers;
};

/*
 * Of a file or the kernel. NULL, and in *why a lasting reason, if no file has its identity.
 * `attempts`, which may be NULL, gains a struct xp_attempt for each file that it tries.
 */
struct xp_object *xp_object_open(const struct xp_profile *profile, uint32_t index,
				 GPtrArray *attempts, const char **why);
void xp_object_close(struct xp_object *object);

/* The address that the binary has for an offset in the image. */
bool xp_object_vaddr(const struct xp_object *object, uint64_t offset, uint64_t *elf_vaddr);

/* Its separate debug file, borrowed; or NULL. Without `fetch`, no server is asked. */
struct xp_binary *xp_object_debug_file(struct xp_object *object, bool fetch);

/* The file with its DWARF, which is one of those two, and that file's directory; or NULL. */
struct xp_binary *xp_object_dwarf_file(struct xp_object *object, char **dir);

/* A name for one more of its files in a cache. Free it with g_free(). */
char *xp_object_key(const struct xp_object *object, const char *kind);

#endif
