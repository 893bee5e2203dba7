/* Counts samples by their contexts' `missing`, and words that for the recorder and for readers. */
#ifndef XP_SESSION_UNNAMED_H
#define XP_SESSION_UNNAMED_H

#include <glib.h>
#include <stdint.h>

enum {
	XP_UNNAMED_CAUSES = 32
};

/* A zeroed struct is empty. Once it is full, a new sentence takes the place of the rarest. */
struct xp_unnamed {
	struct xp_unnamed_cause {
		const char *sentence; /* borrowed; equal ones must have one address */
		uint64_t samples;
	} causes[XP_UNNAMED_CAUSES];
};

/* Does nothing for NULL or "". */
void xp_unnamed_add(struct xp_unnamed *unnamed, const char *sentence, uint64_t samples);

/* Appends to `lines` a text (char *) for each notable share of `all`, the largest first. */
void xp_unnamed_caveats(const struct xp_unnamed *unnamed, uint64_t all, GPtrArray *lines);

#endif
