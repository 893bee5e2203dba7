/*
 * The hash table of the per-sample paths: numbers 128-bit keys 0, 1, 2... in order of arrival.
 * `keys` is the table by number, so callers keep their values in a parallel array.
 * A zeroed struct is an empty interner. Only growth allocates.
 */
#ifndef XP_BASE_INTERNER_H
#define XP_BASE_INTERNER_H

#include <stdint.h>

struct xp_key {
	uint64_t a, b;
};

struct xp_interner_slot {
	uint32_t hash;
	uint32_t number_plus_1;
};

struct xp_interner {
	struct xp_key *keys;
	struct xp_interner_slot *slots;
	uint32_t count;
	uint32_t capacity; /* of keys; there are twice as many slots */
};

/* Makes room for `more` new keys, which saves repeated growth when their number is known. */
void xp_interner_reserve(struct xp_interner *table, uint32_t more);

/* Forgets the keys and keeps the memory. */
void xp_interner_reset(struct xp_interner *table);

/* The key's number, or UINT32_MAX; it adds nothing. */
uint32_t xp_interner_find(const struct xp_interner *table, uint64_t a, uint64_t b);

void xp_interner_clear(struct xp_interner *table);

/* Declares one that is cleared at the end of its scope. */
#define XP_AUTO_INTERNER __attribute__((cleanup(xp_interner_clear))) struct xp_interner

static inline uint32_t xp_hash(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a ^ (a >> 31)) * 0x9e3779b97f4a7c15ULL + b;

	return (uint32_t)(((mixed ^ (mixed >> 29)) * 0xd6e8feb86659fd93ULL) >> 32);
}

/* Starts to fetch what xp_intern() will read first. */
static inline void xp_interner_prefetch(const struct xp_interner *table, uint64_t a, uint64_t b)
{
	if (table->slots)
		__builtin_prefetch(&table->slots[xp_hash(a, b) & (table->capacity * 2 - 1)]);
}

/* The key's number. A key is new if that equals the count before the call. */
static inline uint32_t xp_intern(struct xp_interner *table, uint64_t a, uint64_t b)
{
	uint32_t hash = xp_hash(a, b);

	if (table->count == table->capacity)
		xp_interner_reserve(table, 1);
	for (uint32_t mask = table->capacity * 2 - 1, at = hash & mask;; at = (at + 1) & mask) {
		struct xp_interner_slot *slot = &table->slots[at];

		if (!slot->number_plus_1) {
			table->keys[table->count] = (struct xp_key){ a, b };
			*slot = (struct xp_interner_slot){ hash, ++table->count };
			return table->count - 1;
		}
		if (slot->hash == hash) {
			const struct xp_key *key = &table->keys[slot->number_plus_1 - 1];

			if (key->a == a && key->b == b)
				return slot->number_plus_1 - 1;
		}
	}
}

/* For a table with keys of its own: replaces its slots by `count`, a power of two. */
struct xp_interner_slot *xp_interner_grow_slots(struct xp_interner_slot *old, uint32_t old_count,
						uint32_t count);

#endif
