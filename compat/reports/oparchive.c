#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "compat/reports/subset.h"
#include "libbase/file.h"
#include "libsession/cache.h"
#include "libsession/layout.h"

struct packing {
	struct xp_op_options options;
	int list; /* only name the files */
	struct xp_op_samples samples;
	char *samples_dir;
	GHashTable *done; /* the keys and the paths so far */
	int result;
	struct xp_error err;
};

static void parse(int argc, char **argv, struct xp_op_options *o, int *list)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "output-directory", 'o', POPT_ARG_STRING, &o->output, 0, "Where to write", "DIR" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &o->own_only, 0,
		  "Leave out libraries and the kernel", NULL },
		{ "list-files", 'l', POPT_ARG_NONE, list, 0,
		  "Only list the files that would be read", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_op_input_table(o), 0, "Input:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "oparchive",
		.synopsis = "-o DIR [OPTION...] [SPEC...]",
		.about =
			"Copies samples, with their binaries and debug files, for later or for another machine.\n"
			"'opreport --help' says what a SPEC is.",
		.examples = "  oparchive -o before\n"
			    "  opreport -l { archive:before } { }\n",
		.options = table,
		.takes_operands = true,
	};

	xp_op_options_parse(o, &usage, false, argc, argv);
}

/* Private, as sessions are. */
static void copy_file(struct packing *packing, int fd, const char *path)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autoptr(GError) failure = NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, &failure);

	if (g_mkdir_with_parents(dir, 0700))
		packing->result = xp_fail(&packing->err, -errno, "cannot make %s", dir);
	else if (!file || !g_file_set_contents_full(path, g_mapped_file_get_contents(file),
						    (gssize)g_mapped_file_get_length(file),
						    G_FILE_SET_CONTENTS_CONSISTENT |
							    G_FILE_SET_CONTENTS_ONLY_EXISTING,
						    0700, &failure))
		packing->result = xp_refuse(&packing->err, -EIO, "%s", failure->message);
}

/* Whether some binary has the key, and its path was still free. */
static bool place_binary(struct packing *packing, const char *key, int fd)
{
	const struct xp_profile *profile = packing->samples.profile;
	bool placed = false;

	for (guint i = 0; i < profile->images->len && !packing->result; i++) {
		const struct xp_profile_image *image = XP_IMAGE(profile, i);
		g_autofree char *rooted = NULL, *path = NULL;

		if (image->unwanted || *image->info.path != '/' ||
		    !g_str_equal(image->info.identity, key))
			continue;
		rooted = g_canonicalize_filename(image->info.path, "/");
		if (!g_hash_table_add(packing->done, g_strdup(rooted)))
			continue;
		placed = true;
		if (packing->list) {
			xp_op_put_line(stdout, "%s", image->info.path);
			continue;
		}
		path = g_build_filename(packing->options.output, rooted, NULL);
		copy_file(packing, fd, path);
	}
	return placed;
}

/* What has no path of its own, as debug files and a second build, goes to the archive's cache. */
static void add_used_file(void *user, const char *key, int fd)
{
	struct packing *packing = user;
	g_autofree char *name = xp_cache_entry_name(key), *path = NULL;

	if (packing->result || !name || !g_hash_table_add(packing->done, g_strdup(key)) ||
	    place_binary(packing, key, fd))
		return;
	if (packing->list) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

		path = g_file_read_link(link, NULL);
		xp_op_put_line(stdout, "%s", path ? path : key);
		return;
	}
	path = g_build_filename(packing->samples_dir, XP_CACHE_DIR, name, NULL);
	copy_file(packing, fd, path);
}

static int list_samples(const struct xp_op_samples *samples, struct xp_error *err)
{
	for (guint i = 0; samples->sessions[i]; i++) {
		__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
		int result = xp_session_find(samples->base, samples->located[i], &session, err);

		if (result)
			return result;
		for (guint k = 0; k < session.segments->len; k++) {
			g_autoptr(GPtrArray)
				names = xp_file_list(AT_FDCWD, session.segments->pdata[k]);

			for (guint n = 0; names && n < names->len; n++) {
				g_autofree char *path = g_build_filename(session.segments->pdata[k],
									 names->pdata[n], NULL);

				xp_op_put_line(stdout, "%s", path);
			}
		}
	}
	return 0;
}

static bool is_same_dir(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* It gets the files that a report with every line and caller would use. */
static int pack(struct packing *packing)
{
	const struct xp_op_options *o = &packing->options;
	struct xp_op_samples *samples = &packing->samples;

	if (!packing->list &&
	    (is_same_dir(o->output, "/") || is_same_dir(packing->samples_dir, samples->dir)))
		return xp_refuse(&packing->err, -EINVAL,
				 "an archive in %s would replace its own originals", o->output);
	packing->result = packing->list ?
				  list_samples(samples, &packing->err) :
				  xp_op_subset_write(samples, packing->samples_dir, &packing->err);
	if (packing->result)
		return packing->result;
	samples->profile->lookup.use = add_used_file;
	samples->profile->lookup.user = packing;
	xp_op_samples_name(samples, !o->own_only);
	/* Only a lack of names is worth a warning here. */
	samples->selection->lines = false;
	xp_op_samples_warn(samples);
	return packing->result;
}

int main(int argc, char **argv)
{
	static struct packing packing;
	const struct xp_needs needs = { .callers = true, .lines = true, .inlines = true };
	struct xp_op_options *o = &packing.options;
	g_autofree char *top = NULL;

	parse(argc, argv, o, &packing.list);
	if (!packing.list && (!o->output || !*o->output))
		return xp_op_error("name the archive with --output-directory");
	top = g_build_filename(o->output ? o->output : "", XP_OP_SYSTEM_DIR, NULL);
	packing.samples_dir = xp_op_samples_dir(top);
	packing.done = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if ((!packing.list && xp_layout_refuse_foreign(top, &packing.err)) ||
	    xp_op_samples_open(&packing.samples, o, o->specs, needs, &packing.err) ||
	    pack(&packing))
		return xp_command_finish(xp_op_error("%s", packing.err.message));
	return xp_command_finish(EXIT_SUCCESS);
}
