/* The vDSO, which is an ELF file in memory only. */
#ifndef XP_DAEMON_SYSTEM_LIVE_VDSO_H
#define XP_DAEMON_SYSTEM_LIVE_VDSO_H

#include "daemon/system/image.h"
#include "libperf/record.h"

/* Whether the mapping is the vDSO of 32-bit tasks under a 64-bit collector. */
bool xp_vdso_is_compat(const struct xp_mapping_record *mapping);

/* A file with the vDSO that `pid` has at `mapping`, or -1. */
int xp_vdso_copy(uint32_t pid, const struct xp_mapping_record *mapping);

/* An image of the vDSO that `pid` has at `mapping`. NULL if it cannot be read any more. */
struct xp_image *xp_vdso_read(uint32_t pid, const struct xp_mapping_record *mapping);

#endif
