/*
 * Unwinding reads a few bytes at a time from all over large tables. The blocks that were read last
 * are kept in one small cache for the whole process, which any thread may use.
 */
#ifndef XP_BINARY_BLOCKS_H
#define XP_BINARY_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct xp_block_file {
	int fd;
	uint64_t serial; /* never reused, as descriptors are */
};

/* Borrows `fd`. It sees nothing that was cached for another. */
struct xp_block_file xp_block_file_of(int fd);

/*
 * Returns how many bytes it has read: fewer at the end of the file or after an error, and, unless
 * it `may_wait`, if the kernel does not have them in memory or cannot tell.
 */
size_t xp_blocks_read(struct xp_block_file file, uint64_t file_off, void *bytes, size_t size,
		      bool may_wait);

/* Grows whenever any read goes to a file, which may have been written to since it was opened. */
uint64_t xp_blocks_fetched(void);

#endif
