#include "daemon/source/bpf/copy_reader.h"

enum xp_walk_end xp_copy_gap_end(enum xp_copy_gap gap)
{
	static const enum xp_walk_end ends[] = { [XP_GAP_GUESS] = XP_WALK_GUESSED_END,
						 [XP_GAP_LIMIT] = XP_WALK_SHORT_COPY,
						 [XP_GAP_MISSING] = XP_WALK_STACK_GAP,
						 [XP_GAP_NO_ROOM] = XP_WALK_REDUCED_COPY };

	return ends[gap];
}

static const void *next_in(const struct xp_copy_reader *reader)
{
	return reader->ring->bytes + reader->offset;
}

static void advance(struct xp_copy_reader *reader, size_t size)
{
	reader->read += size;
	reader->offset = reader->offset + size < reader->ring_bytes ? reader->offset + size : 0;
}

/* Returns the page's bytes. */
static const uint8_t *take_page(struct xp_copy_reader *reader, const struct xp_copy_page *page)
{
	const uint8_t *sent = (const uint8_t *)(page + 1);
	uint8_t *mirrored;
	size_t size = 0;

	if (page->mirror == XP_NOT_MIRRORED) {
		advance(reader, sizeof(*page) + page->size);
		return sent;
	}
	mirrored = reader->mirror[page->mirror];
	for (unsigned left = page->changed; left; left &= left - 1, size += XP_COPY_CHUNK)
		memcpy(mirrored + (size_t)__builtin_ctz(left) * XP_COPY_CHUNK, sent + size,
		       XP_COPY_CHUNK);
	advance(reader, sizeof(*page) + size);
	return mirrored + page->address % XP_COPY_PAGE;
}

static void take_reading(struct xp_copy_reader *reader, struct xp_copied_stack *stack)
{
	for (size_t size = 0; size < stack->head.reading_bytes;) {
		const struct xp_reading_part *part = next_in(reader);

		memcpy((uint8_t *)stack->reading + size, part + 1, part->size);
		size += part->size;
		advance(reader, sizeof(*part) + part->size);
	}
}

static void take_stack(struct xp_copy_reader *reader, struct xp_copied_stack *stack)
{
	struct xp_stack_piece *last = NULL;

	stack->head = *(const struct xp_copy_head *)next_in(reader);
	stack->count = 0;
	advance(reader, sizeof(stack->head));
	stack->go = stack->head.of_go ? next_in(reader) : NULL;
	if (stack->go)
		advance(reader, sizeof(*stack->go));
	for (unsigned i = 0; i < stack->head.pages; i++) {
		const struct xp_copy_page *page = next_in(reader);
		const uint8_t *bytes = take_page(reader, page);

		if (last && last->address + last->size == page->address &&
		    last->bytes + last->size == bytes) {
			last->size += page->size;
			continue;
		}
		if (last)
			last->end = xp_copy_gap_end(page->gap);
		last = &stack->pieces[stack->count++];
		*last = (struct xp_stack_piece){ bytes, page->address, .size = page->size };
	}
	if (last)
		last->end = xp_copy_gap_end(stack->head.gap);
	take_reading(reader, stack);
}

/*
 * The program ran before perf wrote the sample, so perf's barrier has published every stack up to
 * this position, and the 0 after the last. A stack whose sample was lost has the position of the
 * LOST record, and so is never taken for another's.
 */
bool xp_copy_reader_take(struct xp_copy_reader *reader, uint64_t position,
			 struct xp_copied_stack *stack)
{
	uint64_t next;

	while ((next = __atomic_load_n((const uint64_t *)next_in(reader), __ATOMIC_RELAXED) - 1) <=
	       position) {
		take_stack(reader, stack);
		if (next == position)
			return true;
	}
	return false;
}

void xp_copy_reader_release(struct xp_copy_reader *reader)
{
	/* Pairs with the program's load: our reads end before it may overwrite. */
	__atomic_store_n(&reader->ring->read, reader->read, __ATOMIC_RELEASE);
}
