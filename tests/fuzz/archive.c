/*
 * The input is an archive. The checksums of its tar headers are put right, so that names and sizes
 * can change. Unpacking must leave only a session's and a cache's files, and only where it may.
 */
#include <ftw.h>
#include <string.h>

#include "report/archive/unpack.h"
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

/* Deep, so that a name with ".." in it would land where it is seen. */
#define OUTER "unpacked"
#define INNER OUTER "/1/2/3/4"

enum {
	BLOCK_BYTES = 512,
	SUM_AT = 148,
	SUM_BYTES = 8,
	MAGIC_AT = 257
};

static void mend_header(uint8_t *block)
{
	unsigned sum = 0;

	if (memcmp(block + MAGIC_AT, "ustar", strlen("ustar")) != 0)
		return;
	memset(block + SUM_AT, ' ', SUM_BYTES);
	for (int i = 0; i < BLOCK_BYTES; i++)
		sum += block[i];
	g_snprintf((char *)block + SUM_AT, SUM_BYTES - 1, "%06o", sum);
}

static int inspect(const char *path, const struct stat *status, int type G_GNUC_UNUSED,
		   struct FTW *place)
{
	g_autofree char *inner = fuzz_path(INNER), *cache = fuzz_path(INNER "/.cache");
	g_autofree char *session = fuzz_path(INNER "/current");

	g_assert_cmpuint(status->st_mode & 07077, ==, 0);
	if (S_ISDIR(status->st_mode) && g_str_has_prefix(inner, path))
		return 0;
	g_assert_true(g_str_has_prefix(path, cache) || g_str_has_prefix(path, session));
	if (place->level == (g_str_has_prefix(path, cache) ? 6 : 7))
		g_assert_true(S_ISREG(status->st_mode) && status->st_nlink == 1);
	else
		g_assert_true(S_ISDIR(status->st_mode));
	return 0;
}

bool fuzz_archive(const uint8_t *data, size_t size)
{
	g_autofree char *path = fuzz_path("archive"), *outer = fuzz_path(OUTER);
	g_autofree char *inner = fuzz_path(INNER);
	g_autofree uint8_t *mended = g_memdup2(data, size);
	struct xp_error err = { "" };
	int result;

	for (size_t at = 0; at + BLOCK_BYTES <= size; at += BLOCK_BYTES)
		mend_header(mended + at);
	fuzz_write("archive", mended, size);
	g_assert_cmpint(g_mkdir_with_parents(inner, 0700), ==, 0);
	result = xp_archive_unpack(path, inner, &err);
	g_assert_true(!result || *err.message);
	g_assert_cmpint(nftw(outer, inspect, 8, FTW_PHYS), ==, 0);
	fuzz_remove(INNER);
	return !result;
}
