/* Whether this kernel and this user may run the BPF program, as far as that shows without a try. */
#ifndef XP_DAEMON_SOURCE_BPF_SUPPORT_H
#define XP_DAEMON_SOURCE_BPF_SUPPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/utsname.h>

#include "libbase/error.h"

/* Returns the most bytes that one CPU's ring may have on that kernel, or fails. */
int xp_bpf_check_kernel(const struct utsname *host, struct xp_error *err);

/* Whether a program that has functions may go on to another program. */
bool xp_bpf_has_tail_calls(void);

/* The same as the first, for this process, on this machine. */
int xp_bpf_check(struct xp_error *err);

#endif
