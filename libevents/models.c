#include "libevents/models.h"

#include <fnmatch.h>
#include <string.h>

#include "libevents/cpu_id.h"
#include "libevents/hybrid.h"
#include "libevents/word.h"

static const struct xp_pmu_folder *folder_at(const struct xp_table *generic, guint index)
{
	return &g_array_index(generic->folders, struct xp_pmu_folder, index);
}

static const struct xp_cpu_model *model_of_folder(const struct xp_table *generic, const char *name)
{
	for (guint i = 0; i < generic->cpus->len; i++)
		if (!g_strcmp0(XP_CPU_AT(generic, i)->folder, name))
			return XP_CPU_AT(generic, i);
	return NULL;
}

int xp_models_add_given(struct xp_table *generic, struct xp_error *err)
{
	static char *x86[] = { "x86", NULL }, *arm[] = { "arm", NULL };
	const char *dir = secure_getenv("XPROF_EVENTS");
	int result = dir && *dir ? xp_pmu_events_find(dir, generic->folders, err) : 0;

	for (guint i = 0; i < generic->folders->len; i++) {
		const struct xp_pmu_folder *folder = folder_at(generic, i);
		const struct xp_cpu_model cpu = { folder->name, folder->name, folder->name,
						  folder->is_arm ? arm : x86,
						  .folder = folder->name };

		if (!model_of_folder(generic, folder->name))
			g_array_append_val(generic->cpus, cpu);
	}
	return result;
}

/* A given mapfile may be newer than our list, but ours tells apart some that share a folder. */
static const struct xp_cpu_model *model_of_id(const struct xp_table *generic, const char *id)
{
	const struct xp_cpu_model *own = NULL;

	for (guint i = generic->cpus->len; i-- > 0 && !own;)
		if (XP_CPU_AT(generic, i)->id && xp_cpu_id_matches(XP_CPU_AT(generic, i)->id, id))
			own = XP_CPU_AT(generic, i);
	for (guint i = 0; i < generic->folders->len; i++) {
		const struct xp_pmu_folder *folder = folder_at(generic, i);

		if (xp_cpu_id_matches(folder->id, id))
			return own && !g_strcmp0(own->folder, folder->name) ?
				       own :
				       model_of_folder(generic, folder->name);
	}
	return own;
}

const struct xp_cpu_model *xp_models_find(const struct xp_table *generic, const char *name)
{
	for (guint i = generic->cpus->len; i-- > 0;) {
		const struct xp_cpu_model *cpu = XP_CPU_AT(generic, i);

		/* Where the names are not libpfm4's, its PMU stays a CPU of its own. */
		if (xp_word_is(cpu->name, name) || xp_word_in(cpu->aliases, name) ||
		    (cpu->pfm_names && *cpu->pfm_names && !cpu->folder &&
		     xp_word_is(*cpu->pfm_names, name)))
			return cpu;
	}
	return model_of_id(generic, name);
}

static gboolean matches(const void *fact, const void *pattern)
{
	return !fnmatch(pattern, fact, FNM_CASEFOLD);
}

const struct xp_cpu_model *xp_models_recognize(const struct xp_table *generic)
{
	g_autoptr(GPtrArray) facts = xp_cpuinfo_read();
	g_autofree char *id = xp_cpu_id(facts);

	for (guint i = generic->cpus->len; i-- > 0;) {
		char *const *pattern = XP_CPU_AT(generic, i)->when;

		while (pattern && *pattern &&
		       g_ptr_array_find_with_equal_func(facts, *pattern, matches, NULL))
			pattern++;
		if (pattern && !*pattern)
			return XP_CPU_AT(generic, i);
	}
	return id ? model_of_id(generic, id) : NULL;
}

/* Fills in the table of one kind of core. `core` is "PMU[:DESIGN]". */
static int read_core(struct xp_table *table, const struct xp_cpu_model *cpu, const char *core,
		     GHashTable *given, struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit(core, ":", 2);
	const char *pmu = *parts ? *parts : "cpu", *folder = cpu->folder ? cpu->folder : cpu->name;
	const GString *lines = given ? g_hash_table_lookup(given, pmu) : NULL;
	g_autofree char *names = g_strjoin("/", folder, strcmp(pmu, "cpu") != 0 ? pmu : NULL, NULL);
	int result = 0;

	table->pmu = g_intern_string(pmu);
	table->sections[0] = g_string_chunk_insert(table->strings, names);
	table->sections[1] = *parts && parts[1] ? g_string_chunk_insert(table->strings, parts[1]) :
						  NULL;
	for (char *const *file = cpu->files; *file && !result; file++)
		result = xp_table_load(table, *file, err);
	return result || !lines ? result : xp_table_read(table, folder, lines->str, err);
}

/* The large cores come first. */
static int by_size(const void *a, const void *b)
{
	const char *one = *(char *const *)a, *other = *(char *const *)b;

	return !strcmp(one, "cpu_core") ? -1 : !strcmp(other, "cpu_core") ? 1 : strcmp(one, other);
}

/* The strings are borrowed. */
static GPtrArray *cores_of(const struct xp_cpu_model *cpu, GHashTable *given)
{
	GPtrArray *cores = g_ptr_array_new();
	g_autoptr(GList) units = given && !cpu->cores ? g_hash_table_get_keys(given) : NULL;

	for (const GList *unit = units; unit; unit = unit->next)
		g_ptr_array_add(cores, unit->data);
	g_ptr_array_sort(cores, by_size);
	for (char **core = cpu->cores; core && *core; core++)
		g_ptr_array_add(cores, *core);
	if (!cores->len)
		g_ptr_array_add(cores, "cpu");
	return cores;
}

static bool is_online(const struct xp_pmu *pmus, const char *core)
{
	for (const struct xp_pmu *pmu = pmus; pmu->name; pmu++)
		if (*pmu->cpus && strlen(pmu->name) == strcspn(core, ":") &&
		    g_str_has_prefix(core, pmu->name))
			return true;
	return false;
}

int xp_models_read(const struct xp_table *generic, const struct xp_cpu_model *cpu,
		   enum xp_model_sources sources, const struct xp_pmu *pmus,
		   struct xp_table **first, struct xp_error *err)
{
	g_autoptr(GHashTable) given = NULL;
	g_autoptr(GPtrArray) cores = NULL;
	struct xp_table *tables = NULL;
	int result = 0;

	for (guint i = 0; sources == XP_WITH_JSON && i < generic->folders->len && !given && !result;
	     i++)
		if (!g_strcmp0(folder_at(generic, i)->name, cpu->folder))
			result = xp_pmu_events_convert(folder_at(generic, i), &given, err);
	cores = cores_of(cpu, given);
	for (guint i = cores->len; i-- > 0 && !result;) {
		struct xp_table *table;

		/* A part that has only the large cores calls their PMU "cpu". */
		if (pmus && !is_online(pmus, cores->pdata[i]) && (i || tables))
			continue;
		table = xp_table_new(generic);
		table->next = tables;
		tables = table;
		result = read_core(table, cpu, cores->pdata[i], given, err);
	}
	if (result) {
		xp_table_free(tables);
		return result;
	}
	xp_hybrid_join_metrics(tables);
	*first = tables;
	return 0;
}
