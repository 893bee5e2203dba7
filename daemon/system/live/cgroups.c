#include "daemon/system/live/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libprocess/procfs.h"
#include "libsession/cgroup_path.h"

enum {
	MAX_DEPTH = 64
};

static bool lists_perf_event(const char *list)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);

	return g_strv_contains((const char *const *)items, "perf_event");
}

/* The controller is on a version 1 hierarchy if one lists it, and otherwise on version 2. */
static char *cgroup_of(pid_t pid, bool *version_1)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
	g_autofree char *text = xp_file_text(pid ? path : "/proc/self/cgroup");
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
	/* The file is empty until a hierarchy has been mounted. */
	char *own = text ? g_strdup("/") : NULL;

	*version_1 = false;
	for (char **line = lines; *line && !*version_1; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

		if (g_strv_length(fields) < 3)
			continue;
		*version_1 = lists_perf_event(fields[1]);
		if (*version_1 || !*fields[1]) {
			g_free(own);
			own = g_strdup(fields[2]);
		}
	}
	return own;
}

/* NULL if none is mounted. */
static char *find_mount(void)
{
	bool version_1;
	g_autofree char *own = cgroup_of(0, &version_1);
	FILE *mounts = own ? setmntent("/proc/self/mounts", "re") : NULL;
	struct mntent entry;
	char line[8192], *mount = NULL;

	while (mounts && !mount && getmntent_r(mounts, &entry, line, sizeof(line)))
		if (version_1 ?
			    !strcmp(entry.mnt_type, "cgroup") && lists_perf_event(entry.mnt_opts) :
			    !strcmp(entry.mnt_type, "cgroup2"))
			mount = g_strdup(entry.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return mount;
}

static bool is_within(const char *path, const char *cgroup)
{
	return !strcmp(cgroup, "/") ||
	       (g_str_has_prefix(path, cgroup) && strchr("/", path[strlen(cgroup)]));
}

bool xp_cgroups_has_task(const char *path, pid_t tid)
{
	bool version_1;
	g_autofree char *own = cgroup_of(tid, &version_1);

	return own && is_within(own, path);
}

void xp_cgroups_include(char **path, pid_t tid)
{
	bool version_1;
	g_autofree char *own = xp_procfs_is_usable() ? cgroup_of(tid, &version_1) : g_strdup("/");

	if (!*path)
		*path = g_steal_pointer(&own);
	while (own && !is_within(own, *path)) {
		g_autofree char *below = *path;

		*path = g_path_get_dirname(below);
	}
}

static GPtrArray *children_of(int fd)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct stat status;
	DIR *dir;

	/* Two links: it has no directory below it. */
	if (fstat(fd, &status) || status.st_nlink == 2 ||
	    !(dir = fdopendir(xp_file_open_dir(fd, "."))))
		return names;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (entry->d_type == DT_DIR && entry->d_name[strspn(entry->d_name, ".")])
			g_ptr_array_add(names, g_strdup(entry->d_name));
	closedir(dir);
	return names;
}

static void walk(int fd, const char *path, int depth, xp_cgroup_visitor *visit, void *user)
{
	g_autoptr(GPtrArray) children = children_of(fd);
	struct stat status;

	if (!fstat(fd, &status))
		visit(user, status.st_ino, path);
	for (guint i = 0; i < children->len && depth < MAX_DEPTH; i++) {
		XP_AUTO_FD child = xp_file_open_dir(fd, children->pdata[i]);
		g_autofree char *below = g_build_filename(path, children->pdata[i], NULL);

		walk(child, below, depth + 1, visit, user);
	}
}

void xp_cgroups_walk(xp_cgroup_visitor *visit, void *user)
{
	g_autofree char *mount = find_mount();
	XP_AUTO_FD fd = mount ? xp_file_open_dir(AT_FDCWD, mount) : -1;

	walk(fd, "/", 0, visit, user);
}

struct search {
	const char *name;
	GPtrArray *paths;
};

static void offer(void *user, uint64_t id G_GNUC_UNUSED, const char *path)
{
	const struct search *search = user;

	if (xp_cgroup_is_called(path, search->name))
		g_ptr_array_add(search->paths, g_strdup(path));
}

static int open_below(const char *mount, const char *name, char **path)
{
	g_autofree char *below = g_canonicalize_filename(name, "/");
	g_autofree char *whole = g_build_filename(mount, below, NULL);
	int fd = xp_file_open_dir(AT_FDCWD, whole);

	if (fd < 0)
		return -errno;
	*path = g_steal_pointer(&below);
	return fd;
}

int xp_cgroups_open(const char *name, char **path, struct xp_error *err)
{
	g_autofree char *mount = find_mount();
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	int fd;

	if (!mount)
		return xp_refuse(err, -ENOENT, "no cgroup file system with perf_event is mounted");
	if (g_str_has_prefix(name, mount) && strchr("/", name[strlen(mount)]))
		fd = open_below(mount, name + strlen(mount), path);
	else
		fd = *name ? open_below(mount, name, path) : -ENOENT;
	if (fd == -ENOENT && *name)
		xp_cgroups_walk(offer, &(struct search){ name, paths });
	if (paths->len > 1)
		return xp_refuse(err, -EINVAL,
				 "%u cgroups fit '%s', among them %s and %s; give the path of one",
				 paths->len, name, (const char *)paths->pdata[0],
				 (const char *)paths->pdata[1]);
	if (paths->len)
		fd = open_below(mount, paths->pdata[0], path);
	if (fd == -ENOENT)
		return xp_refuse(err, fd, "there is no cgroup, unit or container '%s' under %s",
				 name, mount);
	return fd < 0 ? xp_fail(err, fd, "cannot open the cgroup %s", name) : fd;
}

int xp_cgroups_open_path(const char *path)
{
	g_autofree char *mount = find_mount(), *opened = NULL;

	/* Outside our cgroup namespace, a path starts with "/..". */
	return mount && !g_str_has_prefix(path, "/..") ? open_below(mount, path, &opened) : -ENOENT;
}
