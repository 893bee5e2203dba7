#include "report/symbols/source_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "report/symbols/binary/servers.h"
#include "report/symbols/runtime_sources.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	TAB_STOP = 8
};

int xp_source_options_check(const struct xp_source_options *options, struct xp_error *err)
{
	g_autofree char *nothing = options->encoding ? g_convert("", 0, "UTF-8", options->encoding,
								 NULL, NULL, NULL) :
						       NULL;

	if (options->encoding && !nothing)
		return xp_refuse(err, -EINVAL,
				 "--encoding does not know '%s'; 'iconv -l' lists the names",
				 options->encoding);
	for (char *const *map = options->maps; map && *map; map++)
		if (!strchr(*map, '='))
			return xp_refuse(err, -EINVAL, "--source-map takes OLD=NEW, not '%s'",
					 *map);
	return 0;
}

/* NULL unless OLD is the path or a directory above it. "" and "." stand for any relative path. */
static char *mapped(const char *map, const char *path)
{
	const char *new = strchr(map, '=') + 1;
	g_autofree char *typed = g_strndup(map, (size_t)(new - 1 - map));
	g_autofree char *tidy = g_canonicalize_filename(typed, "/");
	const char *old = tidy + (*typed != '/');
	size_t length = strlen(old);
	/* No shell expands a tilde after the equals sign of an option. */
	bool at_home = *new == '~' && (!new[1] || new[1] == '/');

	if ((*typed == '/') != (*path == '/') || strncmp(path, old, length) != 0 ||
	    (tidy[1] && path[length] && path[length] != '/'))
		return NULL;
	return g_build_filename(at_home ? g_get_home_dir() :
				*new	? "" :
					  ".",
				new + at_home, path + length, NULL);
}

/* Sets *tried to the path that opened, or else to the first that did not. */
static int open_here(const struct xp_source_options *options, const char *sysroot, const char *path,
		     bool of_runtime, char **tried)
{
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	int first = 0;

	for (char *const *map = options->maps; map && *map; map++) {
		char *place = mapped(*map, path);

		if (place)
			g_ptr_array_add(places, place);
	}
	if (sysroot)
		g_ptr_array_add(places, g_build_filename(sysroot, path, NULL));
	g_ptr_array_add(places, g_strdup(path));
	if (of_runtime)
		xp_runtime_source_places(path, places);
	for (guint i = 0; i < places->len; i++) {
		int fd = xp_file_open_regular(AT_FDCWD, places->pdata[i]);

		first = i ? first : fd;
		if (fd >= 0) {
			*tried = g_strdup(places->pdata[i]);
			return fd;
		}
	}
	*tried = g_strdup(places->pdata[0]);
	return first;
}

static void check_age(const GArray *runs, const struct xp_image_info *image, int fd,
		      const char *path, GPtrArray *warnings)
{
	uint64_t built_ns = image->modified_unix_ns;
	struct stat status;

	/* A binary whose time was not recorded is at least older than the last recording. */
	if (!built_ns && runs->len)
		built_ns = XP_AT(runs, xp_run_info, runs->len - 1)->started_unix_ns;
	/* Packages and archives keep only whole seconds. */
	built_ns += built_ns % XP_SECOND ? 0 : XP_SECOND;
	if (!fstat(fd, &status) && xp_timespec_ns(status.st_mtim) > built_ns)
		xp_texts_add(warnings, "%s is newer than the %s, so these may be the wrong lines.",
			     path, image->kind == XP_IMAGE_RUNTIME ? "recording" : "binary");
}

static void end_line(GString *line, bool verbatim, GPtrArray *lines)
{
	g_ptr_array_add(lines, verbatim ? xp_text_printable_with_tabs(line->str) :
					  xp_text_printable(g_strchomp(line->str)));
	g_string_truncate(line, 0);
}

/* As compilers count them: a line ends in LF, CR LF or CR. */
static GPtrArray *split_lines(const char *text, size_t size, bool verbatim)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) line = g_string_new(NULL);
	size_t column = 0, mark = strlen(BYTE_ORDER_MARK);
	char last = '\0';

	for (size_t i = size >= mark && !memcmp(text, BYTE_ORDER_MARK, mark) ? mark : 0; i < size;
	     i++) {
		if (text[i] == '\r' || text[i] == '\n') {
			if (text[i] == '\r' || last != '\r')
				end_line(line, verbatim, lines);
			column = 0;
		} else if (text[i] == '\t' && !verbatim) {
			do
				g_string_append_c(line, ' ');
			while (++column % TAB_STOP);
		} else if (text[i]) {
			g_string_append_c(line, text[i]);
			column += (text[i] & 0xc0) != 0x80;
		}
		if (text[i])
			last = text[i];
	}
	if (line->len)
		end_line(line, verbatim, lines);
	return lines;
}

static GPtrArray *read_lines(int fd, const struct xp_source_options *options, GError **failure)
{
	const char *encoding = options->encoding;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, failure);
	size_t size = file ? g_mapped_file_get_length(file) : 0;
	const char *bytes = size ? g_mapped_file_get_contents(file) : "";
	g_autofree char *text = NULL;

	if (!file || !encoding)
		return file ? split_lines(bytes, size, options->verbatim) : NULL;
	text = g_convert(bytes, (gssize)size, "UTF-8", encoding, NULL, &size, failure);
	return text ? split_lines(text, size, options->verbatim) : NULL;
}

GPtrArray *xp_source_read(const struct xp_source_options *options, const struct xp_profile *profile,
			  uint32_t image, const char *path, GPtrArray *warnings)
{
	const struct xp_lookup *lookup = &profile->lookup;
	const struct xp_image_info *info = &XP_IMAGE(profile, image)->info;
	g_autofree char *tried = NULL;
	g_autoptr(GError) failure = NULL;
	bool of_runtime = info->kind == XP_IMAGE_RUNTIME;
	/* JavaScript's modules go by their URLs. */
	g_autofree char *local = of_runtime ? g_filename_from_uri(path, NULL, NULL) : NULL;
	XP_AUTO_FD fd = open_here(options, lookup->sysroot, local ? local : path, of_runtime,
				  &tried);
	int cause = -fd;
	bool is_here = fd >= 0;
	GPtrArray *lines;

	if (fd < 0 && *path == '/' && *info->build_id && xp_servers_are_set(lookup))
		fd = xp_servers_fetch(lookup, XP_FETCH_SOURCE, info->build_id, path);
	if (fd < 0 && of_runtime && !xp_runtime_source_is_file(path)) {
		xp_texts_add(warnings, "No source: the runtime did not read %s from a file.", path);
		return NULL;
	}
	if (fd < 0) {
		xp_texts_add(warnings, "Cannot read %s: %s. %s says where it is.", tried,
			     cause == EINVAL ? "Not a regular file" : g_strerror(cause),
			     options->cure ? options->cure : "--source-map OLD=NEW");
		return NULL;
	}
	lines = read_lines(fd, options, &failure);
	if (!lines)
		xp_texts_add(warnings, "Cannot read %s: %s.", tried, failure->message);
	else if (of_runtime && !xp_runtime_source_fits(profile, path, tried, lines, warnings))
		g_clear_pointer(&lines, g_ptr_array_unref);
	else if (is_here)
		check_age(profile->runs, info, fd, tried, warnings);
	return lines;
}
