#include "report/export/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_WRAPPER = 16,
	DEFAULT_MEM_LEVEL = 8,
};

struct xp_gzip {
	z_stream stream;
	GByteArray *file;
};

struct xp_gzip *xp_gzip_new(void)
{
	struct xp_gzip *gzip = g_new0(struct xp_gzip, 1);

	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 DEFAULT_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("no memory for zlib");
	gzip->file = g_byte_array_new();
	return gzip;
}

static void drain(struct xp_gzip *gzip, int flush)
{
	Bytef chunk[1 << 14];

	do {
		gzip->stream.next_out = chunk;
		gzip->stream.avail_out = sizeof(chunk);
		deflate(&gzip->stream, flush);
		g_byte_array_append(gzip->file, chunk, sizeof(chunk) - gzip->stream.avail_out);
	} while (!gzip->stream.avail_out);
	gzip->stream.next_out = NULL;
}

void xp_gzip_write(struct xp_gzip *gzip, const void *bytes, size_t size)
{
	gzip->stream.next_in = bytes;
	gzip->stream.avail_in = (uInt)size;
	drain(gzip, Z_NO_FLUSH);
}

static ssize_t write_cookie(void *gzip, const char *bytes, size_t size)
{
	xp_gzip_write(gzip, bytes, size);
	return (ssize_t)size;
}

FILE *xp_gzip_stream(struct xp_gzip *gzip)
{
	FILE *stream = fopencookie(gzip, "w", (cookie_io_functions_t){ .write = write_cookie });

	if (!stream)
		g_error("no memory for a stream");
	return stream;
}

GBytes *xp_gzip_finish(struct xp_gzip *gzip)
{
	GByteArray *file = gzip->file;

	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	g_free(gzip);
	return g_byte_array_free_to_bytes(file);
}
