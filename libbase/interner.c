#include "libbase/interner.h"

#include <glib.h>
#include <string.h>

struct xp_interner_slot *xp_interner_grow_slots(struct xp_interner_slot *old, uint32_t old_count,
						uint32_t count)
{
	struct xp_interner_slot *slots = g_new(struct xp_interner_slot, count);

	/* Written before it is read: a fresh page that is read first faults twice. */
	memset(slots, 0, count * sizeof(*slots));
	for (uint32_t i = 0; i < old_count; i++) {
		uint32_t at = old[i].hash & (count - 1);

		if (!old[i].number_plus_1)
			continue;
		while (slots[at].number_plus_1)
			at = (at + 1) & (count - 1);
		slots[at] = old[i];
	}
	g_free(old);
	return slots;
}

void xp_interner_reserve(struct xp_interner *table, uint32_t more)
{
	size_t capacity = MAX(table->capacity, 256);

	while (capacity < (size_t)table->count + more)
		capacity *= 2;
	if (capacity == table->capacity)
		return;
	if (capacity > (1U << 30))
		g_error("a table would overflow 2^30 entries");
	table->slots = xp_interner_grow_slots(table->slots, table->capacity * 2,
					      (uint32_t)capacity * 2);
	table->keys = g_renew(struct xp_key, table->keys, capacity);
	table->capacity = (uint32_t)capacity;
}

void xp_interner_reset(struct xp_interner *table)
{
	if (table->count)
		memset(table->slots, 0, (size_t)table->capacity * 2 * sizeof(*table->slots));
	table->count = 0;
}

uint32_t xp_interner_find(const struct xp_interner *table, uint64_t a, uint64_t b)
{
	uint32_t mask = table->capacity * 2 - 1;

	for (uint32_t at = xp_hash(a, b) & mask; table->count && table->slots[at].number_plus_1;
	     at = (at + 1) & mask) {
		uint32_t number = table->slots[at].number_plus_1 - 1;

		if (table->keys[number].a == a && table->keys[number].b == b)
			return number;
	}
	return UINT32_MAX;
}

void xp_interner_clear(struct xp_interner *table)
{
	g_free(table->keys);
	g_free(table->slots);
	*table = (struct xp_interner){ 0 };
}
