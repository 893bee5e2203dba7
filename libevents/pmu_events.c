#include "libevents/pmu_events.h"

#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <string.h>

#include "libbase/file.h"
#include "libbase/library.h"
#include "libevents/field.h"
#include "libevents/word.h"

/* It is loaded on demand, since `record` needs it for nothing else. */
#define JSON_LIBRARY "libjson-c.so.5"

/* One object of a file, or the standard event that another names: its values by their keys. */
struct entry {
	GHashTable *values;
	const char *path, *name;
	struct xp_error *err;
	int fault;
};

static int read_mapfile(const char *arch_path, GArray *folders, struct xp_error *err)
{
	g_autofree char *path = g_build_filename(arch_path, "mapfile.csv", NULL);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	int result = access(path, F_OK) ? 0 : xp_word_read_file(path, &text, err);

	lines = g_strsplit(text ? text : "", "\n", -1);
	for (int i = 0; lines[i] && !result; i++) {
		g_auto(GStrv) cells = g_strsplit(g_strstrip(lines[i]), ",", -1);
		g_autoptr(GRegex) id = NULL;
		g_autofree char *folder = NULL;
		bool is_arm;

		if (!*cells || **cells == '#' || xp_word_is(*cells, "Family-model"))
			continue;
		id = g_regex_new(*cells, 0, 0, NULL);
		if (!id || g_strv_length(cells) < 4 || !*cells[2])
			return xp_refuse(err, XP_BAD_SYNTAX,
					 "%s:%d: expected: a regular expression for CPU ids, a "
					 "version, a folder and a type",
					 path, i + 1);
		folder = g_canonicalize_filename(cells[2], arch_path);
		/* POWER, s390 and RISC-V have other ids, and other ways to make a code. */
		is_arm = g_str_has_prefix(*cells, "0x00000000");
		if (xp_word_is(cells[3], "core") && (is_arm || g_ascii_isalpha(**cells)))
			g_array_append_vals(
				folders,
				&(struct xp_pmu_folder){ g_intern_string(strrchr(folder, '/') + 1),
							 g_intern_string(*cells),
							 g_intern_string(folder),
							 g_intern_string(arch_path), is_arm },
				1);
	}
	return result;
}

static bool has_files(const char *dir, const char *suffix)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);

	for (guint i = 0; names && i < names->len; i++)
		if (g_str_has_suffix(names->pdata[i], suffix))
			return true;
	return false;
}

int xp_pmu_events_find(const char *dir, GArray *folders, struct xp_error *err)
{
	static const char *const steps[] = { "tools", "perf", "pmu-events", "arch" };
	g_autofree char *top = g_canonicalize_filename(dir, NULL);
	g_autofree char *x86 = NULL, *arm = NULL;
	int result;

	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		g_autofree char *below = g_build_filename(top, steps[i], NULL);

		if (g_file_test(below, G_FILE_TEST_IS_DIR)) {
			g_free(top);
			top = g_steal_pointer(&below);
		}
	}
	x86 = g_build_filename(top, "x86", NULL);
	arm = g_build_filename(top, "arm64", NULL);
	result = read_mapfile(top, folders, err);
	if (!result)
		result = read_mapfile(x86, folders, err);
	if (!result)
		result = read_mapfile(arm, folders, err);
	/* Such as the folder of one CPU, or a kernel's headers. An empty one awaits the user's
	 * tables. */
	if (!result && !folders->len && has_files(dir, "") && !has_files(dir, ".events"))
		return xp_refuse(
			err, XP_BAD_SYNTAX,
			"XPROF_EVENTS: %s has no mapfile.csv of x86 or Arm CPUs, and no .events file; name "
			"Linux's tools/perf/pmu-events, or its arch/x86 or arch/arm64",
			dir);
	return result;
}

static GHashTable *values_of(json_object *object, const char *path)
{
	GHashTable *values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	const struct lh_table *members = XP_CALL(json_object_get_object)(object);

	for (const struct lh_entry *member = members ? members->head : NULL; member;
	     member = member->next)
		g_hash_table_insert(values, g_strdup(member->k),
				    g_strdup(XP_CALL(json_object_get_string)(lh_entry_v(member))));
	g_hash_table_insert(values, g_strdup("path"), g_strdup(path));
	return values;
}

static int read_file(const char *path, GPtrArray *objects, struct xp_error *err)
{
	g_autofree char *text = NULL;
	enum json_tokener_error error;
	json_object *all;
	int result = xp_word_read_file(path, &text, err);

	if (result)
		return result;
	all = XP_CALL(json_tokener_parse_verbose)(text, &error);
	if (error != json_tokener_success)
		return xp_refuse(err, XP_BAD_SYNTAX, "%s is not JSON: %s", path,
				 XP_CALL(json_tokener_error_desc)(error));
	if (!XP_CALL(json_object_is_type)(all, json_type_array))
		result = xp_refuse(err, XP_BAD_SYNTAX, "%s is no list of events", path);
	for (size_t i = 0; !result && i < XP_CALL(json_object_array_length)(all); i++)
		g_ptr_array_add(objects,
				values_of(XP_CALL(json_object_array_get_idx)(all, i), path));
	XP_CALL(json_object_put)(all);
	return result;
}

/* Appends the values (GHashTable) of each object in the folder's files. */
static int read_folder(const char *dir, GPtrArray *objects, struct xp_error *err)
{
	g_autoptr(GPtrArray) names = xp_file_list(AT_FDCWD, dir);
	int result = names ? 0 :
			     xp_refuse(err, XP_BAD_SYNTAX, "cannot read %s: %s", dir,
				       g_strerror(errno));

	for (guint i = 0; names && i < names->len && !result; i++) {
		const char *name = names->pdata[i];
		g_autofree char *path = g_build_filename(dir, name, NULL);

		/* These others have no core events, and most of the bytes. */
		if (g_str_has_suffix(name, ".json") && !g_str_has_prefix(name, "uncore") &&
		    !strstr(name, "metricgroups") && !strstr(name, "-metrics"))
			result = read_file(path, objects, err);
	}
	return result;
}

static const char *text_of(GHashTable *values, const char *key)
{
	return g_hash_table_lookup(values, key);
}

/* Of a list, as in "0xB7, 0xBB", the first: the kernel moves to the second when it must. */
static uint64_t number_of(struct entry *entry, const char *key, uint64_t most)
{
	const char *text = text_of(entry->values, key);
	g_autofree char *first = text ? g_strstrip(g_strndup(text, strcspn(text, ","))) : NULL;
	uint64_t number = 0;

	if (first && (!xp_word_number(first, &number) || number > most))
		entry->fault = xp_refuse(entry->err, XP_BAD_SYNTAX,
					 "%s: the %s of %s must be a number up to 0x%" PRIx64
					 ", not '%s'",
					 entry->path, key, entry->name, most, text);
	return number;
}

/* Intel numbers its fixed counters from 32, where it does not name them. */
static bool is_fixed(const struct entry *entry)
{
	const char *counters = text_of(entry->values, "Counter");

	return counters && (*counters == 'F' || g_ascii_strtoull(counters, NULL, 10) >= 32);
}

/* Linux picks a fixed counter by the code that the same event has on a general one. */
static uint64_t general_code(const char *name)
{
	static const struct {
		const char *name;
		uint64_t code;
	} codes[] = {
		{ "INST_RETIRED.ANY", 0xc0 },	   { "CPU_CLK_UNHALTED.THREAD", 0x3c },
		{ "CPU_CLK_UNHALTED.CORE", 0x3c }, { "CPU_CLK_UNHALTED.THREAD_ANY", 0x20003c },
		{ "CPU_CLK_UNHALTED.REF", 0x300 }, { "TOPDOWN_BAD_SPECULATION.ALL", 0x73 },
		{ "TOPDOWN_FE_BOUND.ALL", 0x19c }, { "TOPDOWN_RETIRING.ALL", 0x2c2 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		if (xp_word_is(codes[i].name, name))
			return codes[i].code;
	return 0;
}

static uint64_t x86_code(struct entry *entry)
{
	static const char *const fields[][2] = {
		{ "EventCode", "0-7,32-35" },
		{ "UMask", "8-15,40-47" },
		{ "EdgeDetect", "18" },
		{ "AnyThread", "21" },
		{ "Invert", "23" },
		{ "CounterMask", "24-31" },
		{ "Equal", "36" },
	};
	uint64_t code = 0;

	if (is_fixed(entry) && general_code(entry->name))
		return general_code(entry->name);
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		struct xp_field field;
		uint64_t most;

		xp_field_parse(fields[i][1], &field);
		most = (UINT64_C(1) << __builtin_popcountll(field.bits)) - 1;
		code |= xp_field_part(field, number_of(entry, fields[i][0], most)).bits;
	}
	return code | number_of(entry, "UMaskExt", 0xff) << 40;
}

/* The field that fills a model-specific register; "" for none, and NULL for an unknown one. */
static const char *extra_field(uint64_t msr)
{
	if (msr == 0x1a6 || msr == 0x1a7)
		return "offcore_rsp";
	return msr == 0x3f6 ? "ldlat" : msr == 0x3f7 ? "frontend" : msr ? NULL : "";
}

static void write_counters(struct entry *entry, uint64_t code, GString *line)
{
	const char *text = text_of(entry->values, "Counter");
	struct xp_field counters;

	if (is_fixed(entry)) {
		/* Those without an event number have no other place. */
		g_string_append(line, code & 0xff ? "" : " fixed");
	} else if (text && xp_field_parse(text, &counters) && !counters.word) {
		g_string_append(line, " counters=");
		xp_field_write_bits(counters.bits, line);
	} else if (text) {
		entry->fault = xp_refuse(entry->err, XP_BAD_SYNTAX,
					 "%s: the Counter of %s must be like 0,1,2,3, not '%s'",
					 entry->path, entry->name, text);
	}
}

static void write_event(struct entry *entry, bool is_arm, GString *line)
{
	static const char *const precisions[] = { "", " precise", " precise-only" };
	const char *extra = extra_field(number_of(entry, "MSRIndex", UINT32_MAX));
	const char *brief = text_of(entry->values, "BriefDescription");
	const char *about = brief ? brief : text_of(entry->values, "PublicDescription");
	g_autofree char *description = g_utf8_make_valid(about ? about : "", -1);
	uint64_t code = is_arm ? number_of(entry, "EventCode", 0xffff) : x86_code(entry);

	if (!text_of(entry->values, "EventCode") && !text_of(entry->values, "UMask") &&
	    !is_fixed(entry))
		entry->fault = xp_refuse(entry->err, XP_BAD_SYNTAX, "%s: %s has no EventCode",
					 entry->path, entry->name);
	/* Without its register it would count something else. */
	if (!extra)
		return;
	g_string_append_printf(line, "event %s 0x%" PRIx64, entry->name, code);
	if (*extra)
		g_string_append_printf(line, " %s=0x%" PRIx64, extra,
				       number_of(entry, "MSRValue", UINT64_MAX));
	write_counters(entry, code, line);
	g_string_append_printf(line, "%s : %s\n", precisions[number_of(entry, "PEBS", 2) % 3],
			       g_strdelimit(description, "\r\n", ' '));
}

/* Arm's CPUs name the architecture's events, and say only what differs. */
static int inherit(GHashTable *values, const GPtrArray *standard, struct xp_error *err)
{
	const char *name = text_of(values, "ArchStdEvent");

	for (guint i = 0; name && i < standard->len; i++) {
		const char *own = text_of(standard->pdata[i], "EventName");
		GHashTableIter members;
		void *key, *value;

		own = own ? own : text_of(standard->pdata[i], "MetricName");
		if (!own || !xp_word_is(own, name))
			continue;
		g_hash_table_iter_init(&members, standard->pdata[i]);
		while (g_hash_table_iter_next(&members, &key, &value))
			if (!text_of(values, key))
				g_hash_table_insert(values, g_strdup(key), g_strdup(value));
		return 0;
	}
	return name ? xp_refuse(err, XP_BAD_SYNTAX,
				"%s: no file of its architecture has the ArchStdEvent %s",
				text_of(values, "path"), name) :
		      0;
}

static void string_free(void *string)
{
	g_string_free(string, TRUE);
}

static int convert(GHashTable *values, bool is_arm, GHashTable *lines, struct xp_error *err)
{
	struct entry entry = { values, text_of(values, "path"), text_of(values, "EventName"), err,
			       0 };
	const char *pmu = text_of(values, "Unit") ? text_of(values, "Unit") : "cpu";

	/* Old copies also have names with ':' and '=', which no text of an event could give. */
	if (!entry.name || !*entry.name ||
	    entry.name[strspn(entry.name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")] ||
	    (strcmp(pmu, "cpu") != 0 && !g_str_has_prefix(pmu, "cpu_")))
		return 0;
	if (!g_hash_table_contains(lines, pmu))
		g_hash_table_insert(lines, (char *)g_intern_string(pmu), g_string_new(NULL));
	write_event(&entry, is_arm, g_hash_table_lookup(lines, pmu));
	return entry.fault;
}

int xp_pmu_events_convert(const struct xp_pmu_folder *folder, GHashTable **lines,
			  struct xp_error *err)
{
	g_autoptr(GHashTable)
		made = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, string_free);
	g_autoptr(GPtrArray)
		standard = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
	g_autoptr(GPtrArray)
		objects = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
	int result = xp_library_load(JSON_LIBRARY, err) ? XP_NO_TABLE : 0;

	if (!result)
		result = read_folder(folder->arch_path, standard, err);
	if (!result)
		result = read_folder(folder->path, objects, err);
	for (guint i = 0; i < objects->len && !result; i++) {
		result = inherit(objects->pdata[i], standard, err);
		if (!result)
			result = convert(objects->pdata[i], folder->is_arm, made, err);
	}
	if (!result && !g_hash_table_size(made))
		return xp_refuse(err, XP_BAD_SYNTAX, "%s has no core events", folder->path);
	if (!result)
		*lines = g_steal_pointer(&made);
	return result;
}
