/*
 * A reading is what was taken from a runtime's heap at the moment of a sample, since a later look
 * would be too late. Only that runtime knows what its bytes mean. BPF programs include this too.
 */
#ifndef XP_DAEMON_READING_H
#define XP_DAEMON_READING_H

#include <stdint.h>

enum {
	XP_MAX_READING_BYTES = 128 << 10,
	XP_ORDER_WORDS = 30,
};

struct xp_reading {
	const uint8_t *bytes; /* aligned to 8 */
	uint32_t size;
	uint8_t tag; /* tells whose it is; 0 if there is none */
};

/* Tells a runtime's BPF program what to read in the processes that have this key. */
struct xp_order {
	uint64_t key;
	uint64_t used_ns;		/* when it was given, or last followed */
	uint64_t words[XP_ORDER_WORDS]; /* the runtime's own */
};

/* A forked child has its parent's, and so is read from its first sample on. */
static inline uint64_t xp_process_key(uint64_t first_sp, uint64_t code_end)
{
	return first_sp * 0x9e3779b97f4a7c15ULL + code_end;
}

#endif
