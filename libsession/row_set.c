#include "libsession/row_set.h"

#include <string.h>

#include "libbase/interner.h"
#include "libbase/weight.h"

enum {
	FEWEST_SLOTS = 32
};

/* All that tells rows apart. A new column is one more field. */
struct key {
	uint64_t offset, size;
	struct xp_row_data data;
	struct xp_row_wait wait;
	uint32_t unfreed;
	uint32_t image, caller, slice, length, event, context, cpu;
	uint16_t end, branch;
	/* A row keeps only a sum, so its error is right only if its weights are of one size. */
	uint32_t weight_bits, is_negative;
};

/* Keys are hashed and compared as words, so they have no padding. */
G_STATIC_ASSERT(offsetof(struct key, is_negative) + sizeof(uint32_t) == sizeof(struct key));

static struct key key_of(const struct xp_row *row)
{
	uint64_t size = xp_weight_size(row->weight);

	if (row->count > 1)
		size /= row->count;
	return (struct key){ row->leaf.offset,
			     row->size,
			     row->data,
			     row->wait,
			     row->unfreed,
			     row->leaf.image,
			     row->caller,
			     row->slice,
			     row->length,
			     row->event,
			     row->context,
			     row->cpu,
			     (uint16_t)row->end,
			     (uint16_t)row->branch,
			     64 - (uint32_t)__builtin_clzll(size | 1),
			     row->weight < 0 };
}

static uint32_t hash_of(const struct key *key)
{
	uint64_t words[sizeof(*key) / sizeof(uint64_t)], mixed = 0;

	memcpy(words, key, sizeof(words));
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		mixed = (mixed << 23 | mixed >> 41) + words[i] * 0x9e3779b97f4a7c15ULL;
	return xp_hash(mixed, 0);
}

static bool has_key(const struct xp_row *row, const struct key *key)
{
	struct key own = key_of(row);

	return !memcmp(&own, key, sizeof(own));
}

void xp_row_set_add(struct xp_row_set *set, GArray *rows, const struct xp_row *row)
{
	struct key key = key_of(row);
	uint32_t hash = hash_of(&key);

	if (set->count >= set->slot_count / 2) {
		uint32_t count = MAX(set->slot_count * 2, FEWEST_SLOTS);

		set->slots = xp_interner_grow_slots(set->slots, set->slot_count, count);
		set->slot_count = count;
	}
	for (uint32_t mask = set->slot_count - 1, at = hash & mask;; at = (at + 1) & mask) {
		struct xp_interner_slot *slot = &set->slots[at];
		struct xp_row *sum;

		if (!slot->number_plus_1) {
			*slot = (struct xp_interner_slot){ hash,
							   g_array_append_vals(rows, row, 1)->len };
			set->count++;
			return;
		}
		sum = &g_array_index(rows, struct xp_row, slot->number_plus_1 - 1);
		if (slot->hash == hash && has_key(sum, &key) &&
		    sum->count + row->count < XP_MAX_ROW_COUNT) {
			sum->count += row->count;
			xp_weight_add(&sum->weight, row->weight);
			return;
		}
	}
}

void xp_row_set_reset(struct xp_row_set *set)
{
	if (set->count)
		memset(set->slots, 0, set->slot_count * sizeof(*set->slots));
	set->count = 0;
}

void xp_row_set_clear(struct xp_row_set *set)
{
	g_free(set->slots);
	*set = (struct xp_row_set){ 0 };
}
