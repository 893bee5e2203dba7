/* The BPF programs that were loaded before the kernel could announce them to us. */
#ifndef XP_DAEMON_SYSTEM_LIVE_BPF_H
#define XP_DAEMON_SYSTEM_LIVE_BPF_H

#include "libperf/record.h"

typedef void xp_code_sink(void *user, const struct xp_code_record *code);

/* Finds none without CAP_SYS_ADMIN. */
void xp_bpf_list(xp_code_sink *sink, void *user);

#endif
