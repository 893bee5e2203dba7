#include "report/archive/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>

#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "report/archive/tar.h"

enum {
	READ_BYTES = 1 << 20,
	FILES_UNCOUNTED = 1 << 12, /* so many are unpacked before the others are counted */

	/* A header of tar's. */
	HEADER_BYTES = 512,
	SIZE_AT = 124,
	SIZE_DIGITS = 11,
	TYPE_AT = 156,
	MAGIC_AT = 257,
};

/* `format` is one of libarchive's archive_read_support_format functions. */
static struct archive *open_as(int (*format)(struct archive *), int fd, int *status)
{
	struct archive *in = archive_read_new();

	archive_read_support_filter_zstd(in);
	archive_read_support_filter_gzip(in);
	format(in);
	*status = archive_read_open_fd(in, fd, READ_BYTES);
	return in;
}

static uint64_t size_in(const char *header)
{
	uint64_t size = 0;

	for (int i = 0; i < SIZE_DIGITS; i++)
		size = size << 3 | (header[SIZE_AT + i] & 7);
	return size;
}

/*
 * To unpack millions of files takes minutes, and even to list them takes libarchive many seconds.
 * This only steps from one header to the next, as far as they are plain ones.
 */
static bool has_too_many_files(const char *path)
{
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, path);
	g_autofree char *block = g_malloc(READ_BYTES);
	struct archive_entry *entry;
	uint64_t at = 0, files = 0;
	int status;
	struct archive *in = open_as(archive_read_support_format_raw, fd, &status);
	bool plain = !status && !archive_read_next_header(in, &entry);

	for (ssize_t got; plain && files <= XP_MAX_ARCHIVED_FILES; at -= READ_BYTES) {
		got = archive_read_data(in, block, READ_BYTES);
		while (plain && got > 0 && at + HEADER_BYTES <= (uint64_t)got) {
			const char *header = block + at;

			plain = !memcmp(header + MAGIC_AT, "ustar", strlen("ustar"));
			files += plain && header[TYPE_AT] == '0';
			at += HEADER_BYTES +
			      (size_in(header) + HEADER_BYTES - 1) / HEADER_BYTES * HEADER_BYTES;
		}
		plain &= got == READ_BYTES;
	}
	archive_read_free(in);
	return files > XP_MAX_ARCHIVED_FILES;
}

/* The part of an entry's path below the top, if that is a place for one of our files; else NULL. */
static char *place_of(struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry);
	g_auto(GStrv) parts = g_strsplit(path ? path : "", "/", -1);
	guint first = parts[0] && !strcmp(parts[0], "."), count = g_strv_length(parts) - first;
	char **part = parts + first;

	if (count < 3 || strcmp(part[0], XP_ARCHIVE_TOP) != 0 || !*part[count - 1] ||
	    *part[count - 1] == '.')
		return NULL;
	if ((count == 3 && !strcmp(part[1], XP_CACHE_DIR)) ||
	    (count == 4 && !strcmp(part[1], XP_CURRENT) && xp_is_segment_name(part[2])))
		return g_strjoinv("/", part + 1);
	return NULL;
}

static int unpack_file(struct archive *in, struct archive_entry *entry, const char *name,
		       const char *path, struct xp_error *err)
{
	g_autofree char *parent = g_path_get_dirname(path);
	uint64_t size = (uint64_t)archive_entry_size(entry);
	XP_AUTO_FD fd = -1;
	struct statvfs disk;

	if (g_mkdir_with_parents(parent, 0700) ||
	    (fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)) < 0)
		return xp_fail(err, -errno, "cannot unpack %s into %s", name, parent);
	if (!fstatvfs(fd, &disk) && disk.f_blocks && size / disk.f_frsize > disk.f_bavail)
		return xp_refuse(err, -ENOSPC,
				 "%s holds a file of %s, for which %s has no room; set TMPDIR",
				 name, xp_text_size(size).text, parent);
	return archive_read_data_into_fd(in, fd) ? xp_tar_refuse(in, "unpack", name, err) : 0;
}

int xp_archive_unpack(const char *path, const char *dir, struct xp_error *err)
{
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, path);
	struct archive *in;
	struct archive_entry *entry;
	int result = 0, status, files = 0;

	if (fd < 0)
		return xp_fail(err, fd, "cannot read %s", path);
	in = open_as(archive_read_support_format_tar, fd, &status);
	while (!result && status >= ARCHIVE_WARN &&
	       (status = archive_read_next_header(in, &entry)) != ARCHIVE_EOF &&
	       status >= ARCHIVE_WARN) {
		g_autofree char *place = archive_entry_filetype(entry) == AE_IFREG ?
						 place_of(entry) :
						 NULL;
		g_autofree char *target = place ? g_build_filename(dir, place, NULL) : NULL;

		if (!place)
			continue;
		if (++files > XP_MAX_ARCHIVED_FILES ||
		    (files == FILES_UNCOUNTED && has_too_many_files(path)))
			result = xp_refuse(err, -E2BIG, "%s has more than %d files", path,
					   XP_MAX_ARCHIVED_FILES);
		else
			result = unpack_file(in, entry, path, target, err);
	}
	if (!result && !files)
		result = xp_refuse(
			err, -EBADMSG,
			"%s is neither a session directory nor a whole archive from 'xprof archive'",
			path);
	else if (!result && status != ARCHIVE_EOF)
		result = xp_tar_refuse(in, "unpack", path, err);
	archive_read_free(in);
	return result;
}
