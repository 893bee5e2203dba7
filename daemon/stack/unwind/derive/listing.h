/* Decodes code for the sake of one question, and bounds the work that this may take. */
#ifndef XP_DAEMON_STACK_UNWIND_LISTING_H
#define XP_DAEMON_STACK_UNWIND_LISTING_H

#include <glib.h>

#include "daemon/stack/unwind/derive/shape.h"

enum {
	XP_LISTING_STEPS = 1 << 15, /* instructions, and the like in other work */
	XP_LISTING_PAGES = 8,
	XP_LISTING_PAGE_BYTES = 2048,
};

/* A binary's code. */
struct xp_text {
	const struct xp_arch *arch;
	xp_code_reader *read;
	const void *source;
	GHashTable *dead_ends; /* as xp_dead_ends_read() gives them; may be NULL */
	uint64_t writable;     /* the lowest address of data that can change */
};

struct xp_listing {
	struct xp_text text;
	int steps_left;
	GHashTable *callees; /* what xp_listing_returns() has found */
	uint64_t page_ends[XP_LISTING_PAGES];
	uint8_t pages[XP_LISTING_PAGES][XP_LISTING_PAGE_BYTES + XP_INSTRUCTION_BYTES];
};

void xp_listing_init(struct xp_listing *listing, struct xp_text text);
void xp_listing_clear(struct xp_listing *listing);

/* Once the steps are used up, every instruction is XP_FLOW_STOP. */
struct xp_action xp_listing_at(struct xp_listing *listing, uint64_t address);

/* Whether the call at `address` comes back. After one that does not, any code may follow. */
enum xp_answer xp_listing_returns(struct xp_listing *listing, uint64_t address);

/*
 * The lowest and the highest address that the function at `entry` can get to without a call. False
 * if it may get anywhere, as by a jump through a pointer.
 */
bool xp_listing_reach(struct xp_listing *listing, uint64_t entry, uint64_t *first, uint64_t *last);

/*
 * The registers that the call at `address` may change, if all that it runs can be read; else
 * UINT64_MAX. Calls to such a helper need not keep to the conventions.
 */
uint64_t xp_listing_helper_writes(struct xp_listing *listing, uint64_t address);

#endif
