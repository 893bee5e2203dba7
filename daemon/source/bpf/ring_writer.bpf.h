/* The BPF program's side of a ring: copies a range of user memory to it, whole or as changes. */
#ifndef XP_DAEMON_SOURCE_BPF_RING_WRITER_BPF_H
#define XP_DAEMON_SOURCE_BPF_RING_WRITER_BPF_H

#include "daemon/source/bpf/ring.bpf.h"

enum {
	LANES = 4,  /* of the hash, which a CPU works on side by side */
	STEPS = 18, /* its square is more than XP_COPY_MAX_PAGES */
};

/* Appends a chunk of the scratch page after `size` bytes, if it has changed. Returns whether. */
__noinline int send_chunk(uint32_t cpu, uint64_t mirror, uint64_t chunk, uint64_t size)
{
	enum {
		WORDS = XP_COPY_CHUNK / sizeof(uint64_t)
	};
	struct xp_copy_ring *ring = ring_of(cpu);
	uint64_t hash = settings.seed, lanes[LANES] = { hash, hash, hash, hash }, *known;
	const uint64_t *words;

	if (!ring)
		return false;
	words = ring->scratch + chunk % XP_PAGE_CHUNKS * WORDS;
	known = &ring->hashes[(mirror * XP_PAGE_CHUNKS + chunk) % XP_MIRROR_CHUNKS];
#pragma nounroll
	for (uint64_t at = 0; at < WORDS; at += LANES) {
#pragma unroll
		for (unsigned i = 0; i < LANES; i++)
			lanes[i] = mix(lanes[i], words[at + i]);
	}
#pragma unroll
	for (unsigned i = 0; i < LANES; i++)
		hash = mix(hash * MULTIPLIER, lanes[i]);
	if (*known == hash)
		return false;
	*known = hash;
	bpf_probe_read_kernel((uint8_t *)next_in(ring) + sizeof(struct xp_copy_page) +
				      (size & (XP_COPY_PAGE - XP_COPY_CHUNK)),
			      XP_COPY_CHUNK, words);
	return true;
}

/* Sends the chunks of a page that have changed. Returns their bytes, or -1 if it is missing. */
static __always_inline int64_t send_changes(uint32_t cpu, struct xp_copy_ring *ring,
					    struct xp_copy_page *page)
{
	uint64_t start = page->address % XP_COPY_PAGE, size = 0;
	uint64_t first = start / XP_COPY_CHUNK;
	uint64_t count = (start + page->size - 1) / XP_COPY_CHUNK + 1 - first;

	/* The verifier sees the scratch page and the bytes after it as one. */
	if (!read_user((uint8_t *)ring->scratch + first * XP_COPY_CHUNK,
		       at_most(count * XP_COPY_CHUNK, XP_COPY_PAGE),
		       page->address - start % XP_COPY_CHUNK))
		return -1;
	for (uint64_t i = 0; i < XP_PAGE_CHUNKS && i < count; i++) {
		uint64_t changed = send_chunk(cpu, page->mirror, first + i, size) & 1;

		barrier_var(changed);
		page->changed |= changed << (first + i);
		size += changed * XP_COPY_CHUNK;
	}
	return (int64_t)size;
}

/* No two pages of one sample may take the same place in the mirror. */
static __always_inline uint16_t place_in_mirror(struct xp_copy_progress *progress, uint64_t address)
{
	uint64_t place = (address / XP_COPY_PAGE + progress->salt) % XP_MIRROR_PAGES;
	uint64_t *taken = &progress->taken[place / 64], bit = 1ULL << place % 64;

	if (progress->plain_bytes || (*taken & bit))
		return XP_NOT_MIRRORED;
	*taken |= bit;
	return place;
}

/* Sends bytes that lie within one page. Returns whether the copy may go on. */
__noinline int send_page(uint32_t cpu, uint64_t address, uint64_t size)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_copy_progress *progress;
	struct xp_copy_page *page;
	int64_t sent;

	if (!ring)
		return false;
	progress = &ring->progress;
	if (unread(ring) + XP_COPY_SLACK > settings.ring_bytes) {
		progress->gap = XP_GAP_NO_ROOM;
		return false;
	}
	page = next_in(ring);
	*page = (struct xp_copy_page){ address, size, place_in_mirror(progress, address), 0,
				       progress->gap };
	if (page->mirror != XP_NOT_MIRRORED)
		sent = send_changes(cpu, ring, page);
	else
		sent = read_user(page + 1, at_most(size, XP_COPY_PAGE), address) ? (int64_t)size :
										   -1;
	if (sent < 0) {
		/* The last piece ends for the first reason that there was. */
		if (progress->gap == XP_GAP_GUESS)
			progress->gap = XP_GAP_MISSING;
		return !progress->stops_at_gap || address + size <= progress->sp;
	}
	advance(ring, sizeof(*page) + sent);
	progress->plain_bytes -= at_most(size, progress->plain_bytes);
	progress->gap = XP_GAP_GUESS;
	progress->pages++;
	return true;
}

/* Copies or skips from `progress.at`, up to the next boundary. Returns whether there is more. */
__noinline int step(uint32_t cpu, uint64_t end)
{
	struct xp_copy_ring *ring = ring_of(cpu);
	struct xp_copy_progress *progress;
	uint64_t at, size;

	if (!ring)
		return false;
	progress = &ring->progress;
	at = progress->at;
	if (!progress->left_bytes || progress->pages >= XP_COPY_MAX_PAGES) {
		if (progress->allowed_bytes < settings.most_bytes)
			progress->gap = XP_GAP_NO_ROOM;
		else if (progress->gap == XP_GAP_GUESS)
			progress->gap = XP_GAP_LIMIT;
		return false;
	}
	if (at >= end)
		return false;
	size = at_most(at_most(XP_COPY_PAGE - at % XP_COPY_PAGE, end - at), progress->left_bytes);
#pragma nounroll
	for (uint64_t i = 0; i < XP_HINT_FRAMES; i++) {
		if (at - progress->skip_from[i] < progress->skip_bytes[i]) {
			progress->at = progress->skip_from[i] + progress->skip_bytes[i];
			return true;
		}
		size = at_most(size - 1, progress->skip_from[i] - at - 1) + 1;
	}
	progress->at += size;
	progress->left_bytes -= size;
	progress->tried_bytes += size;
	return send_page(cpu, at, size);
}

__noinline int steps(uint32_t cpu, uint64_t end)
{
#pragma nounroll
	for (unsigned i = 0; i < STEPS; i++)
		if (!step(cpu, end))
			return false;
	return true;
}

/* Two short loops are verified sooner than one long one. */
__noinline int copy_range(uint32_t cpu, uint64_t start, uint64_t end)
{
	struct xp_copy_ring *ring = ring_of(cpu);

	if (!ring)
		return 0;
	ring->progress.at = start & ~7ULL;
#pragma nounroll
	for (unsigned i = 0; i < STEPS && steps(cpu, (end + 7) & ~7ULL); i++)
		;
	return 0;
}

#endif
