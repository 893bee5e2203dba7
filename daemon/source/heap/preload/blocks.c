#include "daemon/source/heap/preload/blocks.h"

#include <sys/mman.h>

#include "daemon/source/heap/layout.h"

enum {
	FEWEST_BITS = 8
};

/* With linear probing, and at most half full. */
struct xp_block_table {
	unsigned bits;
	struct slot {
		_Atomic uintptr_t address; /* 0 if it is empty */
		uint64_t number;
	} slots[];
};

static size_t slot_count(unsigned bits)
{
	return (size_t)1 << bits;
}

static size_t table_bytes(unsigned bits)
{
	return sizeof(struct xp_block_table) + slot_count(bits) * sizeof(struct slot);
}

/* Its slot, or the empty one in which the search ends. */
static struct slot *find(struct xp_block_table *table, unsigned bits, uintptr_t address)
{
	size_t at = xp_block_hash(address, bits);

	for (uintptr_t held; (held = table->slots[at].address) && held != address;)
		at = (at + 1) & (slot_count(bits) - 1);
	return &table->slots[at];
}

/* A search that overlaps a change may miss its block, so it counts only if none did. */
bool xp_live_blocks_seem_to_have(struct xp_live_blocks *blocks, uintptr_t address)
{
	unsigned changes = blocks->changes;
	struct xp_block_table *table = blocks->table;
	unsigned bits = table ? *(volatile unsigned *)&table->bits : 0;

	return (bits && find(table, bits, address)->address) || changes % 2 ||
	       changes != blocks->changes;
}

bool xp_live_blocks_make_room(struct xp_live_blocks *blocks)
{
	struct xp_block_table *old = blocks->table, *table;
	unsigned bits = old ? old->bits + 1 : FEWEST_BITS;

	if (old && blocks->count < slot_count(old->bits) / 2)
		return true;
	if (blocks->count >= XP_HEAP_MOST_LIVE)
		return false;
	table = mmap(NULL, table_bytes(bits), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (table == MAP_FAILED)
		return false;
	madvise(table, table_bytes(bits), MADV_DONTFORK);
	table->bits = bits;
	for (size_t i = 0; old && i < slot_count(old->bits); i++)
		if (old->slots[i].address)
			*find(table, bits, old->slots[i].address) = old->slots[i];
	blocks->changes++;
	blocks->table = table;
	/* Another thread may still be searching it, so it stays mapped, as zeros. */
	if (old)
		madvise(old, table_bytes(old->bits), MADV_DONTNEED);
	blocks->changes++;
	return true;
}

static void count(struct xp_live_blocks *blocks, uintptr_t address, int change)
{
	_Atomic uint8_t *counter = &blocks->filter[xp_block_hash(address, XP_FILTER_BITS)];

	if (*counter < UINT8_MAX)
		*counter += change;
	blocks->count += (size_t)change;
}

void xp_live_blocks_add(struct xp_live_blocks *blocks, uintptr_t address, uint64_t number)
{
	*find(blocks->table, blocks->table->bits, address) = (struct slot){ address, number };
	count(blocks, address, 1);
}

uint64_t xp_live_blocks_remove(struct xp_live_blocks *blocks, uintptr_t address)
{
	struct xp_block_table *table = blocks->table;
	struct slot *slot = table ? find(table, table->bits, address) : NULL;
	size_t mask, hole;
	uint64_t number;

	if (!slot || !slot->address)
		return 0;
	number = slot->number;
	mask = slot_count(table->bits) - 1;
	hole = (size_t)(slot - table->slots);
	blocks->changes++;
	/* Each block whose search passes the hole moves back into it. */
	for (size_t at = (hole + 1) & mask; table->slots[at].address; at = (at + 1) & mask) {
		size_t home = xp_block_hash(table->slots[at].address, table->bits);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole].address = 0;
	blocks->changes++;
	count(blocks, address, -1);
	return number;
}
