/* A compiled BPF program, built into xprof. */
#ifndef XP_DAEMON_SOURCE_BPF_OBJECT_H
#define XP_DAEMON_SOURCE_BPF_OBJECT_H

#include "config.h"

struct xp_bpf_object {
	const char *start, *end;
};

/* Defines `name`, as the file at `path` in the build tree. Without BPF it is empty. */
#ifdef HAVE_BPF
#define XP_BPF_OBJECT(name, path)                                                               \
	extern const char name##_start[], name##_end[];                                         \
	__asm__(".pushsection .rodata; .globl " #name "_start, " #name "_end; .balign 8;" #name \
		"_start: .incbin \"" path "\";" #name "_end: .popsection");                     \
	static const struct xp_bpf_object name = { name##_start, name##_end }
#else
#define XP_BPF_OBJECT(name, path) static const struct xp_bpf_object name
#endif

#endif
