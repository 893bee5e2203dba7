#include "libsession/eviction.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/holds.h"

/* The copies that are older than any hold, a line each. Any session may need them. */
#define INHERITED_FILE ".inherited"

enum {
	GRACE_S = 180 * 24 * 3600,
	ABANDONED_AFTER_S = 3600,
	LEAST_IDENTITY = 11, /* a build ID of one byte, and a CRC */
	SLACK = 16,	     /* this share of the cap is freed at once, as each time reads much */
	HOLDERS_NAMED = 3
};

/* A copy; or a session directory, with all that it needs. */
struct item {
	char *name;
	uint64_t bytes, used_unix_ns;
};

/* An identity is mostly a long run of hex, and so unlike what people call a file. */
bool xp_is_cache_entry(int dir_fd G_GNUC_UNUSED, const char *name)
{
	static const char *const kinds[] = { "sha1-", "inode-", "kallsyms1-" };
	size_t length;

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		name += g_str_has_prefix(name, kinds[i]) ? strlen(kinds[i]) : 0;
	length = strspn(name, "0123456789abcdef-");
	return length >= LEAST_IDENTITY && name[length] == '.' &&
	       (!strcmp(name + length, XP_ENTRY_SUFFIX) ||
		g_str_has_suffix(name, XP_PARTIAL_SUFFIX));
}

static void item_clear(void *item)
{
	g_free(((struct item *)item)->name);
}

static int oldest_first(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return (a->used_unix_ns > b->used_unix_ns) - (a->used_unix_ns < b->used_unix_ns);
}

static int largest_first(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

void xp_eviction_inherit(int dir_fd)
{
	g_autoptr(GPtrArray)
		names = faccessat(dir_fd, XP_HOLDS_DIR, F_OK, 0) ? xp_file_list(dir_fd, ".") : NULL;
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; names && i < names->len; i++)
		if (xp_is_cache_entry(dir_fd, names->pdata[i]))
			g_string_append_printf(list, "%s\n", (const char *)names->pdata[i]);
	if (list->len && faccessat(dir_fd, INHERITED_FILE, F_OK, 0))
		xp_file_replace(dir_fd, INHERITED_FILE, list->str);
}

/* Their names, until their time is over. */
static GHashTable *read_inherited(int dir_fd)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/" INHERITED_FILE, dir_fd);
	struct stat status;
	bool is_valid = !stat(path, &status) && status.st_mtime > time(NULL) - GRACE_S;
	g_autofree char *text = is_valid ? xp_file_text(path) : NULL;
	g_autofree char **lines = g_strsplit(text ? text : "", "\n", -1);
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (char **line = lines; *line; line++)
		g_hash_table_add(names, *line);
	return names;
}

struct usage {
	uint64_t bytes; /* of the copies that count against the cap */
	uint64_t inherited_bytes;
};

/* Those that count, by identity, the oldest first. It deletes partial ones that were abandoned. */
static GArray *list_copies(int dir_fd, struct usage *usage)
{
	g_autoptr(GHashTable) inherited = read_inherited(dir_fd);
	g_autoptr(GPtrArray) names = xp_file_list(dir_fd, ".");
	GArray *copies = g_array_new(FALSE, FALSE, sizeof(struct item));

	g_array_set_clear_func(copies, item_clear);
	*usage = (struct usage){ 0 };
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		struct stat status;

		if (!xp_is_cache_entry(dir_fd, name) ||
		    fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		if (g_hash_table_contains(inherited, name)) {
			usage->inherited_bytes += (uint64_t)status.st_size;
		} else if (g_str_has_suffix(name, XP_ENTRY_SUFFIX)) {
			struct item copy = { g_strndup(name, strcspn(name, ".")),
					     (uint64_t)status.st_size,
					     xp_timespec_ns(status.st_mtim) };

			g_array_append_val(copies, copy);
			usage->bytes += copy.bytes;
		} else if (status.st_mtime < time(NULL) - ABANDONED_AFTER_S) {
			unlinkat(dir_fd, name, 0);
		}
	}
	g_array_sort(copies, oldest_first);
	return copies;
}

uint64_t xp_eviction_run(int dir_fd, uint64_t max_bytes, uint64_t spare_unix_ns)
{
	g_autoptr(GHashTable) holders = NULL;
	g_autoptr(GArray) copies = NULL;
	struct usage usage;
	bool complete;

	g_array_unref(list_copies(dir_fd, &usage));
	if (usage.bytes <= max_bytes)
		return usage.bytes;
	holders = xp_holds_read(dir_fd, &complete);
	/* A session that cannot be read may need any copy. */
	if (!complete)
		return usage.bytes;
	/* Again: another recorder may have come to use a copy meanwhile. */
	copies = list_copies(dir_fd, &usage);
	for (guint i = 0; i < copies->len && usage.bytes > max_bytes - max_bytes / SLACK; i++) {
		const struct item *copy = &g_array_index(copies, struct item, i);
		g_autofree char *name = g_strconcat(copy->name, XP_ENTRY_SUFFIX, NULL);
		bool is_spared = copy->used_unix_ns >= spare_unix_ns &&
				 copy->used_unix_ns <= xp_clock_ns(CLOCK_REALTIME);

		if (!is_spared && !g_hash_table_contains(holders, copy->name) &&
		    !unlinkat(dir_fd, name, 0))
			usage.bytes -= copy->bytes;
	}
	return usage.bytes;
}

static void credit(GArray *dirs, char *name, uint64_t bytes)
{
	guint i = 0;

	while (i < dirs->len && strcmp(g_array_index(dirs, struct item, i).name, name) != 0)
		i++;
	if (i == dirs->len)
		g_array_append_vals(dirs, &(struct item){ .name = name }, 1);
	g_array_index(dirs, struct item, i).bytes += bytes;
}

char *xp_eviction_explain(int dir_fd, const char *path, uint64_t *held_bytes)
{
	g_autoptr(GArray) dirs = g_array_new(FALSE, FALSE, sizeof(struct item));
	struct usage usage;
	bool complete;
	g_autoptr(GHashTable) holders = xp_holds_read(dir_fd, &complete);
	g_autoptr(GArray) copies = list_copies(dir_fd, &usage);
	GString *text = g_string_new(NULL);

	*held_bytes = 0;
	for (guint i = 0; i < copies->len; i++) {
		const struct item *copy = &g_array_index(copies, struct item, i);
		char *holder = g_hash_table_lookup(holders, copy->name);

		if (holder) {
			credit(dirs, holder, copy->bytes);
			*held_bytes += copy->bytes;
		}
	}
	g_array_sort(dirs, largest_first);
	g_string_printf(text, "copies of sampled binaries take %s in %s",
			xp_text_size(usage.bytes + usage.inherited_bytes).text, path);
	if (dirs->len)
		g_string_append_printf(text, "; sessions need %s of that (",
				       xp_text_size(*held_bytes).text);
	for (guint i = 0; i < MIN(dirs->len, HOLDERS_NAMED); i++) {
		const struct item *dir = &g_array_index(dirs, struct item, i);

		g_string_append_printf(text, "%s%s for %s", i ? ", " : "",
				       xp_text_size(dir->bytes).text,
				       *dir->name ? dir->name :
				       complete	  ? "some that were moved" :
						    "some whose place is not known");
	}
	if (dirs->len)
		g_string_append_printf(
			text, "%s), until they are removed with 'xprof session remove' or rm",
			dirs->len > HOLDERS_NAMED ? ", and more" : "");
	if (usage.inherited_bytes)
		g_string_append_printf(
			text,
			"; %s is spared for sessions of an earlier xprof, for 180 days or until " INHERITED_FILE
			" there is removed",
			xp_text_size(usage.inherited_bytes).text);
	if (!complete) {
		g_string_append(
			text,
			"; none can go while the file system of a session directory does not answer");
		*held_bytes = usage.bytes;
	}
	return g_string_free(text, FALSE);
}
