/* Decodes what JIT compilers say of their code. Takes bytes and gives values; no system calls. */
#ifndef XP_DAEMON_STACK_RUNTIME_JIT_ANNOUNCEMENT_H
#define XP_DAEMON_STACK_RUNTIME_JIT_ANNOUNCEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XP_DUMP_HEADER_BYTES = 40
};

struct xp_announcement {
	uint64_t start, size; /* a size of 0: it announces no code */
	const char *name;     /* borrowed, and without a NUL; NULL if the code has only moved */
	size_t name_length;
	uint64_t moved_from;
	uint64_t time_ns; /* 0 if it does not say */
};

/*
 * These decode what is at the start of `bytes`, and return how many bytes of the file it takes,
 * which for a jitdump may be more than were given; 0 if they need more; or -EBADMSG.
 */

/* "START SIZE NAME", in hex. A line of another form announces nothing. */
int64_t xp_perf_map_line(const char *bytes, size_t size, struct xp_announcement *code);

/* *timed says whether its times are those of the monotonic clock. */
int64_t xp_dump_header(const char *bytes, size_t size, bool *timed);
int64_t xp_dump_record(const char *bytes, size_t size, struct xp_announcement *code);

#endif
