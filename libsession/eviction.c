#include "libsession/eviction.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/holds.h"

enum {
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
bool xp_is_cache_entry(int dir_fd, const char *name)
{
	static const char *const kinds[] = { "sha1-", "inode-", "kallsyms1-" };
	size_t length;

	(void)dir_fd;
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

/* By identity, the oldest first. It deletes partial ones that were abandoned. */
static GArray *list_copies(int dir_fd, uint64_t *bytes)
{
	g_autoptr(GPtrArray) names = xp_file_list(dir_fd, ".");
	GArray *copies = g_array_new(FALSE, FALSE, sizeof(struct item));

	g_array_set_clear_func(copies, item_clear);
	*bytes = 0;
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		struct stat status;

		if (!xp_is_cache_entry(dir_fd, name) ||
		    fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		if (g_str_has_suffix(name, XP_ENTRY_SUFFIX)) {
			struct item copy = { g_strndup(name, strcspn(name, ".")),
					     (uint64_t)status.st_size,
					     xp_timespec_ns(status.st_mtim) };

			g_array_append_val(copies, copy);
			*bytes += copy.bytes;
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
	uint64_t bytes;

	g_array_unref(list_copies(dir_fd, &bytes));
	if (bytes <= max_bytes)
		return bytes;
	holders = xp_holds_read(dir_fd);
	/* Again: another recorder may have come to use a copy meanwhile. */
	copies = list_copies(dir_fd, &bytes);
	for (guint i = 0; i < copies->len && bytes > max_bytes - max_bytes / SLACK; i++) {
		const struct item *copy = &g_array_index(copies, struct item, i);
		g_autofree char *name = g_strconcat(copy->name, XP_ENTRY_SUFFIX, NULL);
		bool is_spared = copy->used_unix_ns >= spare_unix_ns &&
				 copy->used_unix_ns <= xp_clock_ns(CLOCK_REALTIME);

		if (!is_spared && !g_hash_table_contains(holders, copy->name) &&
		    !unlinkat(dir_fd, name, 0))
			bytes -= copy->bytes;
	}
	return bytes;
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
	g_autoptr(GHashTable) holders = xp_holds_read(dir_fd);
	uint64_t bytes;
	g_autoptr(GArray) copies = list_copies(dir_fd, &bytes);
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
	g_string_printf(text, "copies of sampled binaries take %s in %s", xp_text_size(bytes).text,
			path);
	if (dirs->len)
		g_string_append_printf(text, "; sessions need %s of that (",
				       xp_text_size(*held_bytes).text);
	for (guint i = 0; i < MIN(dirs->len, HOLDERS_NAMED); i++) {
		const struct item *dir = &g_array_index(dirs, struct item, i);

		g_string_append_printf(text, "%s%s for %s", i ? ", " : "",
				       xp_text_size(dir->bytes).text,
				       *dir->name ? dir->name : "some that were moved");
	}
	if (dirs->len)
		g_string_append_printf(
			text, "%s), until they are removed with 'xprof session remove' or rm",
			dirs->len > HOLDERS_NAMED ? ", and more" : "");
	return g_string_free(text, FALSE);
}
