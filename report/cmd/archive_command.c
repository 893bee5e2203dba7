#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/cache.h"
#include "libsession/snapshot.h"
#include "report/archive/scratch.h"
#include "report/archive/tar.h"
#include "report/cmd/commands.h"
#include "report/cmd/lookup_options.h"
#include "report/cmd/memory_limit.h"
#include "report/load/load.h"
#include "report/load/unpacked.h"
#include "report/model/gaps.h"
#include "report/symbols/symbolize.h"

struct packing {
	char *given_dir, *session_name, *output, *since, *until; /* as popt leaves them */
	const char *dir; /* the first of those, or where it was unpacked */
	struct xp_session session;
	char *scratch; /* holds the session as it was at one moment */
	struct xp_profile *profile;
	struct xp_tar *tar;
	GHashTable *keys; /* of the files so far */
};

static volatile sig_atomic_t interrupted;
static const char *partial_file; /* while it is being written */

static void parse(int argc, char **argv, struct packing *job)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "output", 'o', POPT_ARG_STRING, &job->output, 0, "The archive; - for stdout", "FILE" },
		{ "session-dir", 'd', POPT_ARG_STRING, &job->given_dir, 0,
		  "Where to read (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "session", 0, POPT_ARG_STRING, &job->session_name, 0,
		  "current (default), previous, or one that was saved", "NAME" },
		{ "since", 0, POPT_ARG_STRING, &job->since, 0, "Only the segments from this time", "TIME" },
		{ "until", 0, POPT_ARG_STRING, &job->until, 0, "Only those up to this time", "TIME" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_lookup_options, 0, "Symbols:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "archive",
		.synopsis = "-o FILE [OPTION...]",
		.about =
			"Packs a session with its binaries and debug files. Every reader opens the\n"
			"archive with -d, on any machine.",
		.examples = "  xprof archive -o slow.tar.zst\n"
			    "  xprof report -d slow.tar.zst\n",
		.options = table,
	};

	xp_command_parse(&usage, argc, argv);
}

static int take_session(struct packing *job, const struct xp_window *window, struct xp_error *err)
{
	struct xp_profile *profile = job->profile;
	int result = xp_session_find(job->dir, job->session_name, &job->session, err);

	if (result)
		return result;
	xp_session_narrow(&job->session, window);
	if (!job->session.segments->len)
		return xp_refuse(err, -ENOENT, "%s has nothing of that time", job->session.path);
	job->scratch = xp_scratch_new(err);
	result = job->scratch ? xp_snapshot_save(&job->session, job->scratch, XP_CURRENT, err) :
				-EIO;
	if (!result)
		result = xp_profile_load(profile,
					 &(struct xp_load_options){ .dir = job->scratch,
								    .needs = { .callers = true,
									       .idle = true,
									       .lines = true,
									       .inlines = true } },
					 err);
	/* The copies of its binaries may lie beside the original. */
	g_free(profile->dir);
	profile->dir = g_strdup(job->session.dir);
	return result;
}

static void add_segments(const struct packing *job)
{
	XP_AUTO_FD top_fd = xp_file_open_dir(AT_FDCWD, job->scratch);
	g_autoptr(GPtrArray) segments = xp_file_list(top_fd, XP_CURRENT);

	for (guint i = 0; segments && i < segments->len && !interrupted; i++) {
		g_autofree char *segment = g_build_filename(XP_CURRENT, segments->pdata[i], NULL);
		g_autoptr(GPtrArray) names = xp_file_list(top_fd, segment);

		for (guint k = 0; names && k < names->len; k++) {
			g_autofree char *path = g_build_filename(segment, names->pdata[k], NULL);
			XP_AUTO_FD fd = xp_file_open_regular(top_fd, path);

			/* A rollup may hold the samples of segments outside the window. */
			if ((!job->since && !job->until) ||
			    !g_str_has_suffix(path, XP_ROLLUP_SUFFIX))
				xp_tar_add(job->tar, path, fd);
		}
	}
}

static void add_used_file(void *user, const char *key, int fd)
{
	struct packing *job = user;
	g_autofree char *name = xp_cache_entry_name(key);
	g_autofree char *path = name ? g_build_filename(XP_CACHE_DIR, name, NULL) : NULL;

	if (path && !interrupted && g_hash_table_add(job->keys, g_strdup(key)))
		xp_tar_add(job->tar, path, fd);
}

/* It gets just the files that a report with every line and inlined call would use. */
static int write_archive(struct packing *job, int fd, struct xp_error *err)
{
	struct xp_lookup *lookup = &job->profile->lookup;
	int result;

	job->tar = xp_tar_new(fd, job->output);
	job->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	add_segments(job);
	lookup->use = add_used_file;
	lookup->user = job;
	xp_symbolize(job->profile);
	result = xp_tar_finish(job->tar, err);
	return interrupted ? xp_refuse(err, -EINTR, "interrupted") : result;
}

/* An earlier archive of that name stays until this one is whole. */
static int write_output(struct packing *job, struct xp_error *err)
{
	const char *path = job->output;
	g_autofree char *partial = g_strconcat(path, ".XXXXXX", NULL);
	struct stat status;
	bool in_place = !lstat(path, &status) && !S_ISREG(status.st_mode);
	XP_AUTO_FD fd = -1;
	int result;

	if (!strcmp(path, "-"))
		return write_archive(job, STDOUT_FILENO, err);
	fd = in_place ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) :
			g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return xp_fail(err, -errno, "cannot write %s", path);
	partial_file = in_place ? NULL : partial;
	result = write_archive(job, fd, err);
	partial_file = NULL;
	if (!result && !in_place && rename(partial, path))
		result = xp_fail(err, -errno, "cannot write %s", path);
	if (result && !in_place)
		unlink(partial);
	return result;
}

static void sum_up(const struct packing *job)
{
	const struct xp_profile *profile = job->profile;
	g_autoptr(xp_selection_t)
		all = xp_select(profile, &(struct xp_selection_options){ .inlines = true });
	g_autoptr(GArray) gaps = xp_gaps_find(all, false);
	uint64_t samples = xp_profile_samples(profile), lacking[XP_GAP_KINDS] = { 0 };
	guint files = g_hash_table_size(job->keys);

	for (guint i = 0; i < profile->warnings->len; i++)
		xp_say("warning: %s", (const char *)profile->warnings->pdata[i]);
	for (guint i = 0; i < gaps->len; i++)
		lacking[XP_AT(gaps, xp_gap, i)->kind] += XP_AT(gaps, xp_gap, i)->samples;
	xp_say("packed %s sample%s with %u binar%s and debug files into %s",
	       xp_text_count(samples).text, xp_plural(samples), files, files == 1 ? "y" : "ies",
	       job->output);
	for (int kind = 0; kind < XP_GAP_KINDS; kind++)
		if (lacking[kind])
			xp_say("%s of them %s; 'xprof report --missing%s' says why",
			       xp_text_percent((double)lacking[kind] / (double)samples).text,
			       xp_gap_phrase(kind),
			       kind == XP_GAP_NAMES ? "" : " --by line --inline");
}

static void on_signal(int signo)
{
	interrupted = signo;
}

static void remove_files(void)
{
	if (partial_file)
		unlink(partial_file);
	xp_scratch_abandon();
}

int xp_archive_main(int argc, char **argv)
{
	static const char *const formats[] = { "archive", NULL };
	static struct packing job;
	const struct sigaction once = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
	int status = 0;
	struct xp_window window;
	struct xp_error err;

	parse(argc, argv, &job);
	job.profile = xp_profile_new();
	if (!job.output || !*job.output || (!strcmp(job.output, "-") && isatty(STDOUT_FILENO)))
		status = xp_refuse(&err, -EINVAL, "name the archive with -o FILE");
	if (status || xp_format_choose(NULL, job.output, formats, &err) ||
	    xp_lookup_options_read(&job.profile->lookup, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	job.dir = job.given_dir;
	if (xp_unpacked_open(&job.dir, &err))
		return xp_say_error(&err, XP_EXIT_FAILURE);
	if (xp_session_window(job.dir, job.session_name, job.since, job.until, &window, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	/* To remove what is half made. */
	sigaction(SIGINT, &once, NULL);
	sigaction(SIGTERM, &once, NULL);
	signal(SIGPIPE, SIG_IGN);
	xp_memory_limit_enforce(xp_memory_limit(""), remove_files);
	if (take_session(&job, &window, &err) || write_output(&job, &err))
		status = xp_say_error(&err, XP_EXIT_FAILURE);
	else
		sum_up(&job);
	xp_scratch_free(job.scratch);
	return status;
}
