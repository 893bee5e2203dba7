#include "commands/stat/probes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/file.h"
#include "libevents/tracefs.h"

enum {
	/* Calls of a kernel function that may be in progress at once; the kernel's own limit. */
	MOST_ACTIVE = 4096
};

/* Definitions are shared by all pid namespaces, so a group is xprof_NAMESPACE_PID. */
struct xp_probes {
	int tracefs_fd;
	char *prefix, *group;
	unsigned count;
};

static const char *list_of(bool kernel)
{
	return kernel ? "kprobe_events" : "uprobe_events";
}

static char **read_lines(const struct xp_probes *probes, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", probes->tracefs_fd, name);
	g_autofree char *text = xp_file_text(path);

	return g_strsplit(text ? text : "", "\n", -1);
}

G_GNUC_PRINTF(3, 4)
static int command(const struct xp_probes *probes, bool kernel, const char *format, ...)
{
	/* Never O_TRUNC, which removes everyone's probes. */
	XP_AUTO_FD fd = openat(probes->tracefs_fd, list_of(kernel),
			       O_WRONLY | O_APPEND | O_CLOEXEC);
	g_autofree char *line = NULL;
	va_list args;

	if (fd < 0)
		return errno == ENOENT ? -ENODEV : -errno;
	va_start(args, format);
	line = g_strdup_vprintf(format, args);
	va_end(args);
	return write(fd, line, strlen(line)) < 0 ? -errno : 0;
}

/* Ours, and those of processes that are gone. A line starts "p:GROUP/EVENT ". */
static void remove_unused(const struct xp_probes *probes)
{
	for (int kernel = 0; kernel < 2; kernel++) {
		g_auto(GStrv) lines = read_lines(probes, list_of(kernel));

		for (char **line = lines; *line; line++) {
			const char *name = strchr(*line, ':');
			pid_t owner;

			if (!name++ || !g_str_has_prefix(name, probes->prefix))
				continue;
			owner = (pid_t)strtol(name + strlen(probes->prefix), NULL, 10);
			if (owner == getpid() || (kill(owner, 0) && errno == ESRCH))
				command(probes, kernel, "-:%.*s\n", (int)strcspn(name, " "), name);
		}
	}
}

int xp_probes_open(struct xp_probes **result, struct xp_error *err)
{
	int fd = xp_tracefs_open();
	struct stat namespace = { 0 };
	struct xp_probes *probes;

	if (fd == -EPERM || fd == -EACCES)
		return xp_refuse(err, -EACCES,
				 "--function needs privilege to set probes; use sudo");
	if (fd < 0)
		return xp_fail(err, fd, "--function needs a kernel with tracefs");
	stat("/proc/self/ns/pid", &namespace);
	probes = g_new0(struct xp_probes, 1);
	probes->tracefs_fd = fd;
	probes->prefix = g_strdup_printf("xprof_%ju_", (uintmax_t) namespace.st_ino);
	probes->group = g_strdup_printf("%s%d", probes->prefix, getpid());
	remove_unused(probes);
	*result = probes;
	return 0;
}

/* The profile of kprobes gives no group, so the names of the events hold the pid too. */
static char *event_name(unsigned number, bool is_return)
{
	return g_strdup_printf("%s_%d_%u", is_return ? "return" : "entry", getpid(), number);
}

static int64_t define(const struct xp_probes *probes, const struct xp_sites *sites, bool is_return)
{
	g_autofree char *event = event_name(probes->count, is_return);
	g_autofree char *name = g_strconcat(probes->group, ":", event, NULL);
	int result = 0;

	if (sites->kind == XP_PROBE_KERNEL && is_return)
		result = command(probes, true, "r%d:%s/%s %s\n", MOST_ACTIVE, probes->group, event,
				 sites->name);
	else if (sites->kind == XP_PROBE_KERNEL)
		result = command(probes, true, "p:%s/%s %s\n", probes->group, event, sites->name);
	for (guint i = 0; i < sites->file_offs->len && !result; i++)
		result = command(probes, false, "%c:%s/%s /proc/self/fd/%d:0x%" PRIx64 "\n",
				 is_return ? 'r' : 'p', probes->group, event, sites->fd,
				 g_array_index(sites->file_offs, uint64_t, i));
	return result ? result : xp_tracefs_id(probes->tracefs_fd, name);
}

int xp_probes_define(struct xp_probes *probes, const struct xp_sites *sites,
		     struct xp_probe_pair *pair, struct xp_error *err)
{
	bool kernel = sites->kind == XP_PROBE_KERNEL;
	int64_t entry = define(probes, sites, false);
	int64_t back = entry < 0 ? entry : define(probes, sites, true);

	*pair = (struct xp_probe_pair){ (uint64_t)entry, (uint64_t)back, sites->kind,
					probes->count++ };
	switch (back < 0 ? -back : 0) {
	case 0:
		return 0;
	case EPERM:
	case EACCES:
		return xp_refuse(err, -EACCES,
				 "--function needs privilege to set probes; use sudo. A kernel in "
				 "lockdown permits none.");
	case ENODEV:
		return xp_refuse(err, -ENODEV, "cannot probe %s: this kernel was built without %s",
				 sites->name,
				 kernel ? "CONFIG_KPROBE_EVENTS" : "CONFIG_UPROBE_EVENTS");
	case EADDRNOTAVAIL:
		return xp_refuse(err, (int)back,
				 "cannot probe %s: the kernel has several of that name",
				 sites->name);
	case EINVAL:
		return xp_refuse(err, -EINVAL,
				 "cannot probe %s in %s: the kernel does not allow it there",
				 sites->name, sites->image);
	default:
		return xp_fail(err, (int)back, "cannot probe %s in %s", sites->name, sites->image);
	}
}

uint64_t xp_probes_missed(const struct xp_probes *probes, const struct xp_probe_pair *pair)
{
	g_auto(GStrv) lines = pair->kind == XP_PROBE_KERNEL ? read_lines(probes, "kprobe_profile") :
							      NULL;
	g_autofree char *entry = event_name(pair->number, false);
	g_autofree char *back = event_name(pair->number, true);
	uint64_t missed = 0;

	/* "  EVENT  HITS  MISSED" */
	for (char **line = lines; line && *line; line++) {
		char *last = strrchr(g_strstrip(*line), ' ');
		g_autofree char *name = g_strndup(*line, strcspn(*line, " "));

		if (last && (!strcmp(name, entry) || !strcmp(name, back)))
			missed += strtoull(last, NULL, 10);
	}
	return missed;
}

void xp_probes_close(struct xp_probes *probes)
{
	if (!probes)
		return;
	remove_unused(probes);
	close(probes->tracefs_fd);
	g_free(probes->prefix);
	g_free(probes->group);
	g_free(probes);
}
