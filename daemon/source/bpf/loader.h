/* Loads the BPF programs. Only loader.c uses libbpf, and only for that. */
#ifndef XP_DAEMON_SOURCE_BPF_LOADER_H
#define XP_DAEMON_SOURCE_BPF_LOADER_H

#include "daemon/source/bpf/layout.h"
#include "daemon/source/bpf/object.h"
#include "libbase/error.h"

struct xp_bpf_fds {
	int program, rings, hints, bell, readers;
};

/* That of one CPU's struct xp_copy_ring. */
static inline uint64_t xp_copy_ring_size(const struct xp_copy_settings *settings)
{
	return sizeof(struct xp_copy_ring) + settings->ring_bytes + XP_COPY_SLACK;
}

/* The caller owns the descriptors. The message of a failure says what would mend it. */
int xp_bpf_load(const struct xp_copy_settings *settings, uint32_t cpus, struct xp_bpf_fds *fds,
		struct xp_error *err);

/* Puts a reader before `next_reader` in that program's row. Returns its orders' descriptor. */
int xp_bpf_load_reader(const struct xp_bpf_object *reader, const struct xp_copy_settings *settings,
		       const struct xp_bpf_fds *fds);

#endif
