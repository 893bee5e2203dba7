/* Where the bytes of a perf.data file come from. No reader of them makes a system call. */
#ifndef XP_PERF_DATA_BYTES_H
#define XP_PERF_DATA_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	XP_PIPE_HEADER_BYTES = 16
};

struct xp_bytes {
	/*
	 * Returns how many it has read, 0 at the end, or -errno. Of a recording in pipe form, each
	 * byte is asked for once, in order.
	 */
	int64_t (*read)(void *user, uint64_t offset, void *to, size_t size);
	void *user;
};

/* The same, but short only at the end. */
static inline int64_t xp_bytes_read(const struct xp_bytes *bytes, uint64_t offset, void *to,
				    size_t size)
{
	size_t done = 0;

	for (int64_t got = 1; got && done < size; done += (size_t)got)
		if ((got = bytes->read(bytes->user, offset + done, (char *)to + done,
				       size - done)) < 0)
			return got;
	return (int64_t)done;
}

#endif
