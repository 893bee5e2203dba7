#include "libbinary/blocks.h"

#include <glib.h>
#include <string.h>
#include <sys/uio.h>

#include "libbase/interner.h"

enum {
	BLOCK_BYTES = 2048,
	SLOTS = 1024
};

struct label {
	uint64_t serial, number;
	size_t size;
};

/* It is never held during a read, which may block for good. */
static GMutex lock;
static struct label labels[SLOTS];
static uint8_t blocks[SLOTS][BLOCK_BYTES];
static _Atomic uint64_t fetched;

uint64_t xp_blocks_fetched(void)
{
	return fetched;
}

struct xp_block_file xp_block_file_of(int fd)
{
	static _Atomic uint64_t last_serial;

	return (struct xp_block_file){ fd, ++last_serial };
}

/* Of bytes that lie in one block. */
static size_t read_part(struct xp_block_file file, uint64_t file_off, uint8_t *bytes, size_t size,
			bool may_wait)
{
	uint64_t number = file_off / BLOCK_BYTES;
	size_t into = file_off % BLOCK_BYTES, slot = (xp_hash(file.serial, 0) + number) % SLOTS;
	struct label *label = &labels[slot];
	uint8_t fresh[BLOCK_BYTES];
	bool is_cached;
	ssize_t got;

	g_mutex_lock(&lock);
	is_cached = label->serial == file.serial && label->number == number &&
		    into + size <= label->size;
	if (is_cached)
		memcpy(bytes, blocks[slot] + into, size);
	g_mutex_unlock(&lock);
	if (is_cached)
		return size;

	fetched++;
	got = preadv2(file.fd, &(struct iovec){ fresh, sizeof(fresh) }, 1, (off_t)(file_off - into),
		      may_wait ? 0 : RWF_NOWAIT);
	if (got <= (ssize_t)into)
		return 0;
	g_mutex_lock(&lock);
	*label = (struct label){ file.serial, number, (size_t)got };
	memcpy(blocks[slot], fresh, (size_t)got);
	g_mutex_unlock(&lock);
	size = MIN(size, (size_t)got - into);
	memcpy(bytes, fresh + into, size);
	return size;
}

size_t xp_blocks_read(struct xp_block_file file, uint64_t file_off, void *bytes, size_t size,
		      bool may_wait)
{
	size_t done = 0, wanted, got;

	do {
		wanted = MIN(size - done, BLOCK_BYTES - (file_off + done) % BLOCK_BYTES);
		got = read_part(file, file_off + done, (uint8_t *)bytes + done, wanted, may_wait);
		done += got;
	} while (got == wanted && done < size);
	return done;
}
