/* Cuts a run of bytes into records, and unpacks those that `perf record -z` has compressed. */
#ifndef XP_PERF_DATA_STREAM_H
#define XP_PERF_DATA_STREAM_H

#include <glib.h>

#include "libbase/error.h"
#include "libperf/data/bytes.h"

#define XP_NO_END UINT64_MAX

struct xp_stream;

struct xp_raw_record {
	uint32_t type;
	uint16_t size;
	uint8_t *bytes; /* with its header; borrowed until the next call on the stream */
};

/* Borrows `bytes`. With XP_NO_END it reads them all. */
struct xp_stream *xp_stream_new(const struct xp_bytes *bytes, uint64_t start, uint64_t end,
				bool big_endian);
void xp_stream_free(struct xp_stream *stream);

/* Returns 1, or 0 at the end; -EBADMSG where it is cut short or damaged; or another -errno. */
int xp_stream_next(struct xp_stream *stream, struct xp_raw_record *record, struct xp_error *err);

/* Takes what follows the last record and is no part of its size. `kept` may be NULL. */
int xp_stream_payload(struct xp_stream *stream, uint64_t size, GByteArray *kept,
		      struct xp_error *err);

#endif
