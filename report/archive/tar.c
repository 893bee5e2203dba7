#include "report/archive/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "libbase/file.h"

enum {
	BLOCK_BYTES = 1 << 20,
	PACKED_BYTES = 1 << 16,
};

struct xp_tar {
	struct archive *out;
	ZSTD_CCtx *zstd; /* NULL for a name that asks for plain tar */
	int fd;
	const char *name;
	int files;
	int result;
	struct xp_error err;
};

int xp_tar_refuse(struct archive *archive, const char *verb, const char *name, struct xp_error *err)
{
	int code = archive_errno(archive);
	bool is_system = code > 0 && code != EILSEQ && code != EINVAL;

	return xp_refuse(err, -EIO, "cannot %s %s: %s", verb, name,
			 is_system ? g_strerror(code) : "the archive is damaged or cut short");
}

static void check(struct xp_tar *tar, bool failed)
{
	if (failed && !tar->result)
		tar->result = xp_tar_refuse(tar->out, "write", tar->name, &tar->err);
}

static int write_all(int fd, const char *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, data + done, size - done);

		if (put < 0 && errno != EINTR)
			return -errno;
		done += (size_t)MAX(put, 0);
	}
	return 0;
}

/*
 * libarchive's own filter (in 3.6) writes no checksum, and tar has one for its headers alone. A
 * damaged binary or debug file would then unpack, and give wrong names.
 */
static int pack(struct xp_tar *tar, const void *data, size_t size, ZSTD_EndDirective mode)
{
	ZSTD_inBuffer input = { data, size, 0 };
	char packed[PACKED_BYTES];
	size_t held;
	int result;

	if (!tar->zstd)
		return write_all(tar->fd, data, size);
	do {
		ZSTD_outBuffer output = { packed, sizeof(packed), 0 };

		held = ZSTD_compressStream2(tar->zstd, &output, &input, mode);
		if (ZSTD_isError(held))
			return -ENOMEM;
		result = write_all(tar->fd, packed, output.pos);
	} while (!result && (input.pos < input.size || (mode == ZSTD_e_end && held)));
	return result;
}

static la_ssize_t write_block(struct archive *out, void *tar, const void *data, size_t size)
{
	int result = pack(tar, data, size, ZSTD_e_continue);

	if (result)
		archive_set_error(out, -result, "cannot write");
	return result ? -1 : (la_ssize_t)size;
}

struct xp_tar *xp_tar_new(int fd, const char *name)
{
	struct xp_tar *tar = g_new0(struct xp_tar, 1);

	tar->out = archive_write_new();
	tar->fd = fd;
	tar->name = name;
	if (fnmatch("*.tar", name, FNM_CASEFOLD)) {
		tar->zstd = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(tar->zstd, ZSTD_c_checksumFlag, 1);
	}
	archive_write_set_format_pax_restricted(tar->out);
	archive_write_set_bytes_in_last_block(tar->out, 1);
	check(tar, archive_write_open(tar->out, tar, NULL, write_block, NULL));
	return tar;
}

void xp_tar_add(struct xp_tar *tar, const char *path, int fd)
{
	g_autofree char *full = g_build_filename(XP_ARCHIVE_TOP, path, NULL),
			*block = g_malloc(BLOCK_BYTES);
	struct archive_entry *entry;
	struct stat status;

	if (!tar->result && ++tar->files > XP_MAX_ARCHIVED_FILES)
		tar->result =
			xp_refuse(&tar->err, -E2BIG,
				  "an archive holds %d files at most, and this session has more",
				  XP_MAX_ARCHIVED_FILES);
	if (tar->result)
		return;
	if (fd < 0 || fstat(fd, &status)) {
		tar->result = xp_fail(&tar->err, fd < 0 ? fd : -errno, "cannot read %s", path);
		return;
	}
	entry = archive_entry_new();
	archive_entry_set_pathname(entry, full);
	archive_entry_set_mode(entry, S_IFREG | 0600);
	archive_entry_set_size(entry, status.st_size);
	archive_entry_set_mtime(entry, status.st_mtime, 0);
	check(tar, archive_write_header(tar->out, entry));
	archive_entry_free(entry);
	for (off_t done = 0; done < status.st_size && !tar->result;) {
		ssize_t got = pread(fd, block, (size_t)MIN(BLOCK_BYTES, status.st_size - done),
				    done);

		if (got <= 0)
			tar->result = xp_fail(&tar->err, got ? -errno : -ESTALE, "cannot read %s",
					      path);
		else
			check(tar, archive_write_data(tar->out, block, (size_t)got) != got);
		done += got;
	}
}

int xp_tar_finish(struct xp_tar *tar, struct xp_error *err)
{
	int result;

	check(tar, archive_write_close(tar->out));
	archive_write_free(tar->out);
	result = tar->result;
	*err = tar->err;
	if (!result && (result = pack(tar, NULL, 0, ZSTD_e_end)))
		xp_fail(err, result, "cannot write %s", tar->name);
	ZSTD_freeCCtx(tar->zstd);
	g_free(tar);
	return result;
}
