#include "libprocess/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/file.h"

enum {
	STAT_PARENT = 2,
	STAT_FLAGS = 7,
	STAT_FIRST_TIME = 12,
	STAT_LAST_TIME = 15,
	STAT_START = 20,
	STAT_CODE_END = 25,
	STAT_FIRST_SP = 26,
	STAT_CPU = 37
};

bool xp_procfs_is_usable(void)
{
	/* Asked before every read of a task's files. */
	static _Atomic int usable = -1;

	if (usable < 0) {
		g_autofree char *self = g_file_read_link("/proc/self", NULL);

		usable = self && strtol(self, NULL, 10) == getpid();
	}
	return usable;
}

GArray *xp_procfs_ids(uint32_t pid)
{
	g_autofree char *path = pid ? g_strdup_printf("/proc/%u/task", pid) : g_strdup("/proc");
	g_autoptr(GPtrArray) names = xp_procfs_is_usable() ? xp_file_list(AT_FDCWD, path) : NULL;
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (guint i = 0; names && i < names->len; i++) {
		uint32_t id = (uint32_t)strtoul(names->pdata[i], NULL, 10);

		if (id)
			g_array_append_val(ids, id);
	}
	return ids;
}

static char *read_task_file(uint32_t pid, uint32_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/%s", pid, tid, name);

	return xp_procfs_is_usable() ? xp_file_text(path) : NULL;
}

/* The last number in a line of a status, which may be NULL; `otherwise` if there is none. */
static uint32_t last_in_line(const char *status, const char *label, uint32_t otherwise)
{
	const char *line = status ? strstr(status, label) : NULL;

	if (!line)
		return otherwise;
	return (uint32_t)strtoul(memrchr(line, '\t', strcspn(line + 1, "\n") + 1), NULL, 10);
}

uint32_t xp_procfs_pid_of(uint32_t tid)
{
	g_autofree char *status = read_task_file(tid, tid, "status");

	return last_in_line(status, "\nTgid:\t", 0);
}

uint32_t xp_procfs_tracer(uint32_t tid)
{
	g_autofree char *status = read_task_file(tid, tid, "status");

	return last_in_line(status, "\nTracerPid:\t", 0);
}

bool xp_procfs_is_zombie(uint32_t tid)
{
	g_autofree char *status = read_task_file(tid, tid, "status");
	const char *state = status ? strstr(status, "\nState:\t") : NULL;

	return !state || strchr("ZX", state[strlen("\nState:\t")]);
}

void xp_procfs_comm(uint32_t pid, uint32_t tid, char name[XP_COMM_BYTES])
{
	g_autofree char *text = read_task_file(pid, tid, "comm");

	/* Less the newline that /proc adds. */
	if (text && *text)
		g_strlcpy(name, text, MIN(strlen(text), XP_COMM_BYTES));
}

bool xp_procfs_blocked_at(uint32_t pid, uint32_t tid, struct xp_blocked_call *call)
{
	g_autofree char *text = read_task_file(pid, tid, "syscall");
	g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
	guint count = g_strv_length(words);

	/* "running", or the call and its arguments, then the two. */
	if (count < 3)
		return false;
	*call = (struct xp_blocked_call){ strtol(*words, NULL, 10),
					  .sp = strtoull(words[count - 2], NULL, 16),
					  .pc = strtoull(words[count - 1], NULL, 16) };
	for (guint i = 0; i < G_N_ELEMENTS(call->arguments) && i + 3 < count; i++)
		call->arguments[i] = strtoull(words[i + 1], NULL, 16);
	return call->pc;
}

/* `place` counts from the name, which may hold spaces. 0 if `text` is NULL. */
static uint64_t field_of_stat(const char *text, guint place)
{
	const char *name_end = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) words = g_strsplit(name_end ? name_end : "", " ", -1);

	return g_strv_length(words) > place ? strtoull(words[place], NULL, 10) : 0;
}

/* 0 if the thread is gone. */
static uint64_t stat_field(uint32_t pid, uint32_t tid, guint place)
{
	g_autofree char *text = read_task_file(pid, tid, "stat");

	return field_of_stat(text, place);
}

uint64_t xp_procfs_most_cpu_ns(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid);
	g_autofree char *text = xp_procfs_is_usable() ? xp_file_text(path) : NULL;
	uint64_t ticks = 0;

	/* Each is rounded down. */
	for (guint place = STAT_FIRST_TIME; place <= STAT_LAST_TIME; place++)
		ticks += field_of_stat(text, place) + 1;
	return ticks * (XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

void xp_procfs_cpu_times(uint32_t tid, uint64_t *user_ns, uint64_t *system_ns)
{
	g_autofree char *text = read_task_file(tid, tid, "stat");
	uint64_t tick_ns = XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);

	*user_ns = field_of_stat(text, STAT_FIRST_TIME) * tick_ns;
	*system_ns = field_of_stat(text, STAT_FIRST_TIME + 1) * tick_ns;
}

uint32_t xp_procfs_last_cpu(uint32_t pid, uint32_t tid)
{
	return (uint32_t)stat_field(pid, tid, STAT_CPU);
}

uint64_t xp_procfs_first_sp(uint32_t pid, uint32_t tid)
{
	return stat_field(pid, tid, STAT_FIRST_SP);
}

uint64_t xp_procfs_code_end(uint32_t pid)
{
	return stat_field(pid, pid, STAT_CODE_END);
}

uint32_t xp_procfs_forker(uint32_t pid)
{
	enum {
		PF_FORKNOEXEC = 0x40
	};
	uint32_t parent = stat_field(pid, pid, STAT_FLAGS) & PF_FORKNOEXEC ?
				  (uint32_t)stat_field(pid, pid, STAT_PARENT) :
				  0;
	uint64_t first_sp = parent ? xp_procfs_first_sp(pid, pid) : 0;

	/* An orphan's new parent, or one that has called exec since, has another layout. */
	if (!first_sp || first_sp != xp_procfs_first_sp(parent, parent))
		return 0;
	return xp_procfs_code_end(pid) == xp_procfs_code_end(parent) ? parent : 0;
}

int xp_procfs_open_memory(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/mem", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

GArray *xp_procfs_descendants(const GArray *pids)
{
	g_autoptr(GArray) all = xp_procfs_ids(0);
	g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (guint i = 0; i < pids->len; i++)
		g_hash_table_add(roots, GUINT_TO_POINTER(g_array_index(pids, uint32_t, i)));
	for (guint i = 0; i < all->len; i++) {
		uint32_t pid = g_array_index(all, uint32_t, i);

		if (pid != (uint32_t)getpid())
			g_hash_table_insert(parents, GUINT_TO_POINTER(pid),
					    GUINT_TO_POINTER(stat_field(pid, pid, STAT_PARENT)));
	}
	for (guint i = 0; i < all->len; i++) {
		void *pid = GUINT_TO_POINTER(g_array_index(all, uint32_t, i)), *above = pid;

		/* Ids that were reused during the reading could form a loop. */
		for (guint depth = 0; above && !g_hash_table_contains(roots, above); depth++)
			above = depth < all->len ? g_hash_table_lookup(parents, above) : NULL;
		if (above && above != pid && !xp_procfs_is_zombie(GPOINTER_TO_UINT(pid)))
			g_array_append_val(found, g_array_index(all, uint32_t, i));
	}
	return found;
}

bool xp_procfs_self(uint32_t pid, struct xp_procfs_self *self)
{
	g_autofree char *status = read_task_file(pid, pid, "status");
	uint64_t start_ns = stat_field(pid, pid, STAT_START) *
			    (XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	uint64_t now_ns = xp_clock_ns(CLOCK_BOOTTIME);

	if (!status)
		return false;
	*self = (struct xp_procfs_self){ last_in_line(status, "\nNSpid:\t", pid),
					 last_in_line(status, "\nUid:\t", 0),
					 now_ns - MIN(now_ns, start_ns) };
	return true;
}

/* Reads a number and steps over the one character that follows it. */
static uint64_t field(char **at, int base)
{
	uint64_t value = strtoull(*at, at, base);

	*at += **at != '\0';
	return value;
}

/* "start-end rwxp offset major:minor inode path" */
static bool parse_mapping(char *line, struct xp_mapping_record *mapping)
{
	*mapping = (struct xp_mapping_record){ .start = field(&line, 16) };
	mapping->length = field(&line, 16) - mapping->start;
	if (strlen(line) < sizeof("rwxp"))
		return false;
	mapping->is_data = line[2] != 'x';
	mapping->no_access = g_str_has_prefix(line, "---");
	mapping->shared = line[3] == 's';
	line += sizeof("rwxp");
	mapping->file_off = field(&line, 16);
	mapping->major = (uint32_t)field(&line, 16);
	mapping->minor = (uint32_t)field(&line, 16);
	mapping->inode = field(&line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

static bool read_mappings(uint32_t pid, uint32_t tid, bool data, xp_mapping_sink *sink, void *user)
{
	g_autofree char *text = read_task_file(pid, tid, "maps");
	struct xp_mapping_record mapping;

	if (!text || !*text)
		return false;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (parse_mapping(line, &mapping) && (data || !mapping.is_data))
			sink(user, tid, &mapping);
	return true;
}

char *xp_procfs_program(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);
	char *path = xp_procfs_is_usable() ? g_file_read_link(link, NULL) : NULL;

	if (path && g_str_has_suffix(path, XP_DELETED))
		path[strlen(path) - strlen(XP_DELETED)] = '\0';
	return path;
}

static void list_mappings(uint32_t pid, bool data, xp_mapping_sink *sink, void *user)
{
	g_autoptr(GArray) tids = NULL;

	if (read_mappings(pid, pid, data, sink, user))
		return;
	/* Once the main thread has left, only the others show the mappings. */
	tids = xp_procfs_ids(pid);
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);

		if (tid != pid && read_mappings(pid, tid, data, sink, user))
			return;
	}
}

void xp_procfs_mappings(uint32_t pid, xp_mapping_sink *sink, void *user)
{
	list_mappings(pid, false, sink, user);
}

void xp_procfs_all_mappings(uint32_t pid, xp_mapping_sink *sink, void *user)
{
	list_mappings(pid, true, sink, user);
}

char *xp_procfs_boot_id(void)
{
	char *id = xp_file_text("/proc/sys/kernel/random/boot_id");

	return id ? g_strstrip(id) : NULL;
}
