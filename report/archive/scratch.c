#include "report/archive/scratch.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "libbase/file.h"

enum {
	OPEN_DIRS = 8
};

static const char *in_use;

char *xp_scratch_new(struct xp_error *err)
{
	const char *parent = xp_file_scratch_dir();
	g_autofree char *path = g_build_filename(parent, "xprof-archive.XXXXXX", NULL);

	in_use = mkdtemp(path);
	if (in_use)
		return g_steal_pointer(&path);
	xp_refuse(err, -errno, "cannot make a directory in %s: %s; set TMPDIR", parent,
		  g_strerror(errno));
	return NULL;
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
		      int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
	return remove(path);
}

void xp_scratch_free(char *path)
{
	in_use = NULL;
	if (path)
		nftw(path, remove_one, OPEN_DIRS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	g_free(path);
}

void xp_scratch_abandon(void)
{
	if (in_use)
		execl("/proc/self/exe", "xprof-archive", "abandon", in_use, NULL);
}
