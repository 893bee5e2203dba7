/*
 * Matches a few sampled addresses against many ranges. Each range looks the addresses up, so the
 * ranges, of which a binary may have 100,000, are never sorted.
 */
#ifndef XP_REPORT_SYMBOLS_BINARY_MATCH_H
#define XP_REPORT_SYMBOLS_BINARY_MATCH_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct xp_range {
	uint64_t start, size;
	const char *name;
	uint32_t rank; /* among the ranges with one start, the lowest wins */
	bool found;
	bool minor;	   /* a weak, internal or outdated name, as a mere alias usually is */
	const char *scope; /* the source file of a static function, or NULL */

	/* Set by xp_elf_names(); see struct xp_function. */
	const char *aliases;
	bool shared;
};

/* A name's rank, below 2^23. `binding` is an STB_ value; only old programs use an outdated name. */
uint32_t xp_alias_rank(const char *name, unsigned binding, bool outdated);

/* For each of `count` sorted addresses. */
struct xp_matches {
	const uint64_t *addresses;
	size_t count;
	GArray *outranked; /* may be NULL; gains the ranges that lost to one with the same start */

	/* Private. */
	GArray *kept; /* struct xp_range: one that is not found, then each that ever won */
	uint32_t *holding, *preceding; /* indexes into `kept` */
	uint32_t *first_in; /* the index of the first address in each of `count` equal stretches */
	unsigned shift;
};

/* Borrows `addresses`. */
void xp_matches_init(struct xp_matches *matches, const uint64_t *addresses, size_t count);
void xp_matches_clear(struct xp_matches *matches);

void xp_matches_offer(struct xp_matches *matches, struct xp_range range);

/* If a range needs no name, since it can name no address, offers it without and returns true. */
bool xp_matches_pass_over(struct xp_matches *matches, uint64_t start, uint64_t size);

/* The innermost range that holds address `i`, if `found`. Valid until the next offer. */
static inline const struct xp_range *xp_matches_holding(const struct xp_matches *matches, size_t i)
{
	return &g_array_index(matches->kept, struct xp_range, matches->holding[i]);
}

/* Call it after the last offer and before xp_matches_preceding(). */
void xp_matches_settle(struct xp_matches *matches);

/* The last range to start at or before address `i`, if `found`. */
static inline const struct xp_range *xp_matches_preceding(const struct xp_matches *matches,
							  size_t i)
{
	return &g_array_index(matches->kept, struct xp_range, matches->preceding[i]);
}

bool xp_matches_all_held(const struct xp_matches *matches);

#endif
