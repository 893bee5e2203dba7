#include "report/cmd/lookup_options.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libbase/command.h"
#include "libbase/text.h"

enum {
	PROGRESS_WIDTH = 72
};

/* As popt leaves them. */
static char *sysroot, *vmlinux, *names, **debug_dirs;

/* clang-format off */
struct poptOption xp_lookup_options[] = {
	{ "debug-dir", 0, POPT_ARG_ARGV, &debug_dirs, 0,
	  "Also look here for debug files and unstripped binaries", "DIR" },
	{ "sysroot", 0, POPT_ARG_STRING, &sysroot, 0,
	  "The root of the recorded machine's or container's files", "DIR" },
	{ "vmlinux", 0, POPT_ARG_STRING, &vmlinux, 0,
	  "The kernel's file, for its lines and code", "FILE" },
	{ "names", 0, POPT_ARG_STRING, &names, 0,
	  "full (default), short (no parameters or template arguments) or mangled", "STYLE" },
	POPT_TABLEEND,
};
/* clang-format on */

static void say(const char *message, bool passing)
{
	g_autofree char *printable = xp_text_printable(message);
	g_autofree char *brief = xp_text_elide(printable, PROGRESS_WIDTH);

	if (!passing)
		xp_say("%s", message);
	else if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r\033[K%s%s", *brief ? "xprof: " : "", brief);
}

static int check_path(const char *option, const char *path, bool is_dir, struct xp_error *err)
{
	struct stat status;

	if (!path)
		return 0;
	if (stat(path, &status))
		return xp_fail(err, -errno, "%s %s", option, path);
	if (S_ISDIR(status.st_mode) != is_dir)
		return xp_fail(err, is_dir ? -ENOTDIR : -EISDIR, "%s %s", option, path);
	return 0;
}

/* Each value is a directory; or if there is none of that name, a list as in PATH. */
static char **split_dirs(char *const *values)
{
	g_autoptr(GStrvBuilder) dirs = g_strv_builder_new();

	for (; values && *values; values++) {
		g_auto(GStrv) parts = g_strsplit(*values, ":", access(*values, F_OK) ? -1 : 1);

		for (char **part = parts; *part; part++)
			if (**part)
				g_strv_builder_add(dirs, *part);
	}
	return g_strv_builder_end(dirs);
}

int xp_lookup_options_read(struct xp_lookup *lookup, struct xp_error *err)
{
	static const char *const styles[] = { "full", "short", "mangled", NULL };
	int style = xp_option_choice("--names", names, styles, err);
	int result = style < 0 ? style : check_path("--sysroot", sysroot, true, err);

	*lookup = (struct xp_lookup){ .style = MAX(style, 0),
				      .sysroot = sysroot,
				      .vmlinux = vmlinux,
				      .debug_dirs = split_dirs(debug_dirs),
				      .network = true,
				      .say = say };
	for (char *const *dir = lookup->debug_dirs; *dir && !result; dir++)
		result = check_path("--debug-dir", *dir, true, err);
	return result ? result : check_path("--vmlinux", vmlinux, false, err);
}
