#include "libperf/data/recording.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"

#define MAIN_FILE "data"

enum {
	COPY_BYTES = 1 << 17
};

struct file {
	struct xp_bytes bytes;
	int fd;
	const volatile sig_atomic_t *stop;
	bool is_pipe;
	char lead[XP_PIPE_HEADER_BYTES]; /* what was taken from a pipe to see its form */
	size_t lead_size;
};

static int64_t read_file(void *user, uint64_t offset, void *to, size_t size)
{
	const struct file *file = user;
	ssize_t got;

	if (offset < file->lead_size) {
		size = MIN(size, file->lead_size - offset);
		memcpy(to, file->lead + offset, size);
		return (int64_t)size;
	}
	do {
		if (*file->stop)
			return -EINTR;
		got = file->is_pipe ? read(file->fd, to, size) :
				      pread(file->fd, to, size, (off_t)offset);
	} while (got < 0 && errno == EINTR);
	return got < 0 ? -errno : got;
}

static void file_free(void *file)
{
	xp_close(&((struct file *)file)->fd);
	g_free(file);
}

/* Takes over `fd`. */
static struct file *add_file(struct xp_recording *recording, int fd,
			     const volatile sig_atomic_t *stop)
{
	struct file *file = g_new(struct file, 1);

	*file = (struct file){ .bytes = { read_file, file }, .fd = fd, .stop = stop };
	g_ptr_array_add(recording->files, file);
	return file;
}

/* The file form has its build IDs at its end, and they are needed first. */
static int spool(struct file *file, struct xp_error *err)
{
	const char *dir = xp_file_scratch_dir();
	g_autofree char *path = g_build_filename(dir, "xprof-import.XXXXXX", NULL);
	g_autofree char *block = g_malloc(COPY_BYTES);
	XP_AUTO_FD fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	int result = fd < 0 || unlink(path) ? -errno : 0;
	int64_t got = 0;

	for (off_t done = 0;
	     !result && (got = read_file(file, (uint64_t)done, block, COPY_BYTES)) > 0; done += got)
		result = xp_file_write_at(fd, block, (size_t)got, done);
	if (result)
		return xp_fail(err, result, "cannot keep a copy of it in %s (see TMPDIR)", dir);
	if (got)
		return xp_fail(err, (int)got, "cannot read it");
	xp_close(&file->fd);
	file->fd = fd;
	file->is_pipe = false;
	fd = -1;
	return 0;
}

static int prepare_pipe(struct file *file, struct xp_error *err)
{
	int64_t got;

	if (isatty(file->fd))
		return xp_refuse(
			err, -ENOTTY,
			"it is a terminal; try 'perf record -o - COMMAND | xprof import -'");
	file->is_pipe = true;
	got = xp_bytes_read(&file->bytes, 0, file->lead, sizeof(file->lead));
	if (got < 0)
		return xp_fail(err, (int)got, "cannot read it");
	file->lead_size = (size_t)got;
	return xp_data_needs_seeking(file->lead) ? spool(file, err) : 0;
}

/* `perf record --threads` writes data.0, data.1 and so on. */
static int add_parts(struct xp_recording *recording, const char *dir,
		     const volatile sig_atomic_t *stop, struct xp_error *err)
{
	XP_AUTO_FD dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GPtrArray) names = dir_fd < 0 ? NULL : xp_file_list(dir_fd, ".");
	uint64_t expected = 0;

	if (!names)
		return xp_fail(err, -errno, "cannot list %s", dir);
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		guint64 number;
		int fd;

		if (!g_str_has_prefix(name, MAIN_FILE ".") ||
		    !g_ascii_string_to_unsigned(name + strlen(MAIN_FILE "."), 10, 0, INT_MAX,
						&number, NULL))
			continue;
		expected = MAX(expected, number + 1);
		fd = xp_file_open_regular(dir_fd, name);
		if (fd < 0)
			return xp_fail(err, fd, "cannot open its part %s", name);
		xp_data_reader_add_part(recording->reader, &add_file(recording, fd, stop)->bytes);
	}
	if (recording->files->len - 1 < expected)
		return xp_refuse(err, -ENOENT, "some of its parts data.0 to data.%u are missing",
				 (unsigned)expected - 1);
	return 0;
}

static uint64_t birth_unix_ns(int fd)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return 0;
	return (uint64_t)status.stx_btime.tv_sec * XP_SECOND + status.stx_btime.tv_nsec;
}

int xp_recording_open(struct xp_recording *recording, const char *path,
		      const volatile sig_atomic_t *stop, struct xp_error *err)
{
	bool is_stdin = !strcmp(path, "-");
	bool is_dir = !is_stdin && g_file_test(path, G_FILE_TEST_IS_DIR);
	g_autofree char *main_path = g_build_filename(path, is_dir ? MAIN_FILE : NULL, NULL);
	g_autofree char *dir = g_path_get_dirname(main_path);
	struct file *file;
	struct stat status;
	int result = 0;

	*recording = (struct xp_recording){ .files = g_ptr_array_new_with_free_func(file_free) };
	file = add_file(recording,
			is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				   open(main_path, O_RDONLY | O_NOCTTY | O_CLOEXEC),
			stop);
	if (file->fd < 0 && is_dir && errno == ENOENT)
		return xp_refuse(err, -EISDIR, "it is a directory, and has no file " MAIN_FILE);
	if (file->fd < 0 || fstat(file->fd, &status))
		return xp_refuse(err, -errno, "%s", g_strerror(errno));
	if (S_ISREG(status.st_mode)) {
		recording->made_unix_ns = birth_unix_ns(file->fd);
		recording->written_unix_ns = MAX(xp_timespec_ns(status.st_mtim), 1);
	} else {
		recording->made_unix_ns = xp_clock_ns(CLOCK_REALTIME);
		result = prepare_pipe(file, err);
	}
	if (!result)
		result = xp_recording_rewind(recording, err);
	if (result || !xp_data_reader_manifest(recording->reader)->is_directory)
		return result;
	result = is_stdin ? 0 : add_parts(recording, dir, stop, err);
	if (!result && recording->files->len == 1)
		return xp_refuse(err, -ENOENT,
				 "its samples are in the files data.0, data.1 and so on; "
				 "name the directory that perf made");
	return result;
}

bool xp_recording_can_rewind(const struct xp_recording *recording)
{
	return !((const struct file *)recording->files->pdata[0])->is_pipe;
}

int xp_recording_rewind(struct xp_recording *recording, struct xp_error *err)
{
	struct file **files = (struct file **)recording->files->pdata;
	int result;

	g_clear_pointer(&recording->reader, xp_data_reader_close);
	result = xp_data_reader_open(&files[0]->bytes, XP_DATA_BACKLOG_BYTES, &recording->reader,
				     err);
	for (guint i = 1; !result && i < recording->files->len; i++)
		xp_data_reader_add_part(recording->reader, &files[i]->bytes);
	return result;
}

void xp_recording_close(struct xp_recording *recording)
{
	g_clear_pointer(&recording->reader, xp_data_reader_close);
	g_clear_pointer(&recording->files, g_ptr_array_unref);
}
