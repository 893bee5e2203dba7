/* Finds the file of a recorded kernel, and how far KASLR had moved it. */
#ifndef XP_REPORT_SYMBOLS_BINARY_VMLINUX_H
#define XP_REPORT_SYMBOLS_BINARY_VMLINUX_H

#include "report/symbols/binary/search.h"

/* NULL if there is none. *slide is a recorded address less the file's. */
struct xp_binary *xp_vmlinux_find(struct xp_search *search, const struct xp_profile_image *image,
				  uint64_t *slide);

#endif
