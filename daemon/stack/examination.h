/* Finds out which runtime a binary is, if any, from what it exports. For the draining thread. */
#ifndef XP_DAEMON_STACK_EXAMINATION_H
#define XP_DAEMON_STACK_EXAMINATION_H

#include "daemon/stack/runtime/runtime.h"

/* An image keeps its own. */
struct xp_examination {
	struct xp_io_job job;
	const struct xp_runtime *const *runtimes;
	int fd;

	size_t runtime;		   /* the index of the one that has given the facts */
	struct xp_vm_facts *facts; /* NULL for an ordinary binary */
	bool is_detected;	   /* some runtime's detect() knows it */
	GArray *loads;		   /* with the facts: as in struct xp_binary */
};

/* Each image is examined once. NULL for as long as its file system has not answered. */
const struct xp_examination *xp_examine(struct xp_image *image,
					const struct xp_runtime *const *runtimes);

/* An address in a mapping of the binary, less its elf_vaddr. False if that holds no code. */
bool xp_examination_bias(const struct xp_examination *examination, const struct xp_mapping *mapping,
			 uint64_t *bias);

#endif
