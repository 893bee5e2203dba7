#include "report/symbols/binary/vmlinux.h"

#include <string.h>

#include "report/model/compare.h"

enum {
	/* The kernel moves by whole pages, and a saved symbol may start early, in its padding. */
	PAGE_BYTES = 4096,
	MAX_PADDING = 64,
	LEAST_WITNESSES = 8, /* without a build ID */
};

struct facts {
	const struct xp_profile_image *image;
	uint64_t *slide;
};

/* Each saved symbol votes for the distance to each function of its name. Returns the voters. */
static guint gather_votes(const struct xp_binary *binary, const GArray *saved, GArray *votes)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section_of_type(binary, SHT_SYMTAB, &header);
	Elf_Data *table = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (guint i = 0; i < saved->len; i++)
		g_hash_table_insert(by_name, (char *)XP_AT(saved, xp_symbol_info, i)->name,
				    XP_AT(saved, xp_symbol_info, i));
	for (int i = 1; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		const struct xp_symbol_info *known = name ? g_hash_table_lookup(by_name, name) :
							    NULL;
		uint64_t vote = known ? known->start - symbol.st_value + MAX_PADDING : 0;

		if (known && vote % PAGE_BYTES <= MAX_PADDING) {
			vote -= vote % PAGE_BYTES;
			g_array_append_val(votes, vote);
		}
	}
	return g_hash_table_size(by_name);
}

static const char *is_the_kernel(const struct xp_binary *candidate, const void *user)
{
	const struct facts *facts = user;
	const char *build_id = facts->image->info.build_id;
	g_autoptr(GArray) votes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	guint voters, most = 0;

	if (*build_id && xp_search_same_build(candidate, build_id))
		return "another build";
	if (!facts->image->symbols)
		return "the session has no kernel names to place it by";
	voters = gather_votes(candidate, facts->image->symbols, votes);
	g_array_sort(votes, xp_by_value);
	for (guint i = 0, run = 0; i < votes->len; i++) {
		const uint64_t *vote = &g_array_index(votes, uint64_t, i);

		run = i && vote[-1] == *vote ? run + 1 : 1;
		if (run > most) {
			most = run;
			*facts->slide = *vote;
		}
	}
	if (*build_id ? most > voters / 2 : most >= MAX(voters, LEAST_WITNESSES))
		return NULL;
	return "its symbols are not the recorded ones";
}

struct xp_binary *xp_vmlinux_find(struct xp_search *search, const struct xp_profile_image *image,
				  uint64_t *slide)
{
	const struct xp_profile *profile = search->profile;
	const char *build_id = image->info.build_id, *given = profile->lookup.vmlinux;
	g_autofree char *key = g_strconcat("vmlinux-", build_id, NULL);
	struct xp_wanted_file wanted = { search, key, is_the_kernel,
					 &(struct facts){ image, slide }, NULL };

	if (given)
		xp_search_at(&wanted, "%s", given);
	if (given && !wanted.file && profile->lookup.say) {
		const struct xp_attempt *last = search->attempts->pdata[search->attempts->len - 1];
		g_autofree char *message = g_strdup_printf(
			"%s is not used for the recorded kernel: %s", given, last->outcome);

		profile->lookup.say(message, false);
	}
	xp_search_cache(&wanted);
	if (!*build_id || !image->symbols)
		return wanted.file;
	xp_search_build_id(&wanted, build_id);
	xp_search_debug_dirs(&wanted, true, "vmlinux");
	for (guint i = 0; i < profile->runs->len; i++) {
		const char *release = XP_RUN(profile, i)->kernel;

		xp_search_debug_dirs(&wanted, false, "boot/vmlinux-%s", release);
		xp_search_debug_dirs(&wanted, false, "lib/modules/%s/vmlinux", release);
		xp_search_rooted(&wanted, "/lib/modules/%s/build/vmlinux", release);
		xp_search_rooted(&wanted, "/boot/vmlinux-%s", release);
	}
	xp_search_servers(&wanted, build_id, false);
	return wanted.file;
}
