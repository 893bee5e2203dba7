#include "libsession/chunk.h"

#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "libbase/put.h"

static const char file_magic[8] = "XPROF\r\n\032";
static const char marker[4] = "\xf7xc\x9d";

enum {
	HEADER_BYTES = 16,
	CHUNK_HEADER_BYTES = 12,
	COMPRESSION_LEVEL = 1,
	/* Every 12 bytes may claim the rest of the file as their chunk, which is quadratic. */
	MAX_PASSES = 16
};

static void free_compressor(void *context)
{
	ZSTD_freeCCtx(context);
}

static void free_decompressor(void *context)
{
	ZSTD_freeDCtx(context);
}

/* zstd's contexts are costly to make, so each thread keeps its own. */
static GPrivate compressor = G_PRIVATE_INIT(free_compressor);
static GPrivate decompressor = G_PRIVATE_INIT(free_decompressor);

static uint32_t checksum(const void *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

void xp_chunk_put_header(GString *out, uint32_t version)
{
	size_t start = out->len;

	g_string_append_len(out, file_magic, sizeof(file_magic));
	xp_put_le32(out, version);
	xp_put_le32(out, checksum(out->str + start, out->len - start));
}

void xp_chunk_put(GString *out, const GString *payload)
{
	size_t bound = ZSTD_compressBound(payload->len);
	g_autofree char *packed = g_malloc(bound);
	size_t size;

	if (!g_private_get(&compressor))
		g_private_set(&compressor, ZSTD_createCCtx());
	size = ZSTD_compressCCtx(g_private_get(&compressor), packed, bound, payload->str,
				 payload->len, COMPRESSION_LEVEL);
	/* With room for the bound, only a want of memory fails; GLib aborts on that too. */
	if (ZSTD_isError(size))
		g_error("cannot compress: %s", ZSTD_getErrorName(size));
	g_string_append_len(out, marker, sizeof(marker));
	xp_put_le32(out, (uint32_t)size);
	xp_put_le32(out, checksum(packed, size));
	g_string_append_len(out, packed, (gssize)size);
}

void xp_chunk_put_entry(GString *out, const struct xp_entry *entry)
{
	g_autoptr(GString) payload = g_string_new(NULL);

	xp_entry_put(payload, entry);
	xp_chunk_put(out, payload);
}

void xp_chunk_reader_init(struct xp_chunk_reader *reader, const void *data, size_t size)
{
	struct xp_cursor cur = xp_cursor_over(data, size);
	const void *magic = xp_cursor_take(&cur, sizeof(file_magic));
	uint32_t version = xp_cursor_le32(&cur);
	uint32_t stated = xp_cursor_le32(&cur);

	*reader = (struct xp_chunk_reader){ .file = cur, .patience = (uint64_t)size * MAX_PASSES };
	if (cur.failed)
		reader->torn = true;
	else if (memcmp(magic, file_magic, sizeof(file_magic)) != 0 ||
		 stated != checksum(data, HEADER_BYTES - sizeof(stated)))
		reader->damaged++;
	else
		reader->version = version;
}

static bool unpack(struct xp_chunk_reader *reader, const void *packed, size_t packed_size,
		   struct xp_cursor *payload)
{
	/* zstd's two error values are larger than the limit. */
	unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);

	if (size > XP_CHUNK_MAX_BYTES)
		return false;
	if (size > reader->capacity) {
		g_free(reader->payload);
		reader->capacity = size;
		reader->payload = g_malloc(size);
	}
	if (!g_private_get(&decompressor))
		g_private_set(&decompressor, ZSTD_createDCtx());
	if (ZSTD_decompressDCtx(g_private_get(&decompressor), reader->payload, size, packed,
				packed_size) != size)
		return false;
	*payload = xp_cursor_over(reader->payload, size);
	return true;
}

bool xp_chunk_next(struct xp_chunk_reader *reader, struct xp_cursor *payload)
{
	struct xp_cursor *file = &reader->file;

	while (xp_cursor_left(file)) {
		struct xp_cursor cur = *file;
		const void *mark = xp_cursor_take(&cur, sizeof(marker));
		bool marked = !cur.failed && !memcmp(mark, marker, sizeof(marker));
		uint32_t size = xp_cursor_le32(&cur);
		uint32_t stated = xp_cursor_le32(&cur);
		const void *packed = xp_cursor_take(&cur, size);
		const uint8_t *next;

		if (marked && !cur.failed && stated == checksum(packed, size) &&
		    unpack(reader, packed, size, payload)) {
			*file = cur;
			return true;
		}
		if (marked && !cur.failed)
			reader->patience -= MIN(reader->patience, size);
		next = reader->patience ? memmem(file->at + 1, xp_cursor_left(file) - 1, marker,
						 sizeof(marker)) :
					  NULL;
		if (!next && cur.failed && (marked || xp_cursor_left(file) < CHUNK_HEADER_BYTES))
			reader->torn = true;
		else
			reader->damaged++;
		file->at = next ? next : file->end;
	}
	return false;
}

void xp_chunk_reader_clear(struct xp_chunk_reader *reader)
{
	g_clear_pointer(&reader->payload, g_free);
}

bool xp_chunk_first_entry(int fd, size_t size, enum xp_entry_tag tag, GStringChunk *strings,
			  struct xp_entry *entry)
{
	g_autofree char *data = g_malloc(size);
	ssize_t length = pread(fd, data, size, 0);
	__attribute__((cleanup(xp_chunk_reader_clear))) struct xp_chunk_reader chunks;
	struct xp_cursor payload;

	xp_chunk_reader_init(&chunks, data, (size_t)MAX(length, 0));
	return xp_chunk_next(&chunks, &payload) && xp_entry_next(&payload, strings, entry) &&
	       entry->tag == tag;
}

bool xp_chunk_file_is_ours(int fd)
{
	static const char zeros[sizeof(file_magic)];
	char start[sizeof(file_magic)];
	ssize_t got = pread(fd, start, sizeof(start), 0);

	return got >= 0 &&
	       (!memcmp(start, file_magic, (size_t)got) || !memcmp(start, zeros, (size_t)got));
}
