/* The framing of every session file: a header, then checksummed, compressed chunks. */
#ifndef XP_SESSION_CHUNK_H
#define XP_SESSION_CHUNK_H

#include <glib.h>

#include "libsession/entry.h"

enum {
	XP_CHUNK_MAX_BYTES = 64 << 20 /* of a payload */
};

void xp_chunk_put_header(GString *out, uint32_t version);
void xp_chunk_put(GString *out, const GString *payload);

/* Appends a chunk of this one entry. */
void xp_chunk_put_entry(GString *out, const struct xp_entry *entry);

/* False unless a file's first `size` bytes have an intact chunk that begins with such an entry. */
bool xp_chunk_first_entry(int fd, size_t size, enum xp_entry_tag tag, GStringChunk *strings,
			  struct xp_entry *entry);

/* Whether a file starts as ours do, or as a crash may leave them: empty, or with zeros. */
bool xp_chunk_file_is_ours(int fd);

struct xp_chunk_reader {
	struct xp_cursor file;
	uint8_t *payload;
	size_t capacity;
	uint64_t patience; /* the bytes that may yet be checksummed in vain */
	uint32_t version;  /* 0 if the header is damaged */
	unsigned damaged;  /* stretches skipped */
	bool torn;	   /* the file ends inside a chunk */
};

/* `data` is borrowed until xp_chunk_reader_clear(). */
void xp_chunk_reader_init(struct xp_chunk_reader *reader, const void *data, size_t size);

/* The next intact payload, valid until the next call. False at the end. */
bool xp_chunk_next(struct xp_chunk_reader *reader, struct xp_cursor *payload);

void xp_chunk_reader_clear(struct xp_chunk_reader *reader);

#endif
