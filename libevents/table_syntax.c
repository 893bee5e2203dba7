/* Reads the lines of a .events file into a table; doc/events.md gives their syntax. */
#include "libevents/table.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "libevents/word.h"

#define UNSAID UINT32_MAX

/* One line: its first word, the other words, and the text after " : ". */
struct line {
	struct xp_table *table;
	const char *directive;
	char **word;
	guint count;
	const char *text;

	/* From the lines before it in the file. */
	uint32_t type;
	struct xp_named_event *event;
	char **responses; /* "SUFFIX=VALUE"; may be NULL */
	bool skipped;	  /* they are for another CPU */
};

/* The value of a word such as "also=a,b", or NULL. */
static const char *value_of(const char *word, const char *key)
{
	return g_str_has_prefix(word, key) && word[strlen(key)] == '=' ? word + strlen(key) + 1 :
									 NULL;
}

static bool take_list(struct xp_table *table, const char *word, const char *key, char ***list)
{
	const char *value = value_of(word, key);

	if (value) {
		*list = g_strsplit(value, ",", -1);
		g_ptr_array_add(table->lists, *list);
	}
	return value;
}

static int index_in(const char *word, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (xp_word_is(word, choices[i]))
			return i;
	return -1;
}

static bool read_type(struct line *line)
{
	static const char *const types[] = { "hardware", "software", "tracepoint",
					     "cache",	 "raw",	     NULL };
	int type = index_in(line->word[0], types);

	line->type = (uint32_t)type;
	return type >= 0;
}

static bool take_counters(const char *word, const char *key, uint64_t *counters)
{
	struct xp_field field;

	if (!value_of(word, key) || !xp_field_parse(value_of(word, key), &field))
		return false;
	*counters = field.bits;
	return true;
}

/* "FIELD=VALUE", for a field in config1. */
static bool take_extra(const struct xp_table *table, const char *word, struct xp_named_event *event)
{
	g_autofree char *name = g_strndup(word, strcspn(word, "="));
	const struct xp_named_field *named = xp_table_field(table, name);

	if (!named || named->field.word != 1 || !value_of(word, name))
		return false;
	event->extra = named->name;
	return xp_word_number(value_of(word, name), &event->config1);
}

static bool read_option(struct xp_table *table, const char *word, struct xp_named_event *event)
{
	if (xp_word_is(word, "undocumented"))
		event->undocumented = true;
	else if (xp_word_is(word, "trusted"))
		event->trusted = true;
	else if (xp_word_is(word, "waits"))
		event->waits = true;
	else if (xp_word_is(word, "fixed"))
		event->fixed = true;
	else if (xp_word_is(word, "precise"))
		event->precision = XP_PRECISION_OPTIONAL;
	else if (xp_word_is(word, "precise-only"))
		event->precision = XP_PRECISION_NEEDED;
	else
		return take_counters(word, "counters", &event->counters) ||
		       take_list(table, word, "also", &event->aliases) ||
		       take_extra(table, word, event);
	return true;
}

/* A name that is there already gains what the line says, and takes its whole code. */
static bool add_event(struct line *line, const char *name)
{
	struct xp_table *table = line->table;
	struct xp_named_event *event = (void *)xp_table_event(table, name);

	if (!event) {
		event = g_new0(struct xp_named_event, 1);
		event->name = name;
		event->description = "";
		event->type = PERF_TYPE_RAW;
		event->masks = xp_table_array(table, sizeof(struct xp_unit_mask));
		g_ptr_array_add(table->events, event);
		g_hash_table_insert(table->by_name, xp_word_fold(event->name), event);
	}
	line->event = event;
	event->extra = NULL;
	event->config1 = 0;
	if (line->type != UNSAID)
		event->type = line->type;
	if (*line->text)
		event->description = line->text;
	for (char **word = line->word + 2; *word; word++)
		if (!read_option(table, *word, event))
			return false;
	/* A list of all the counters is no constraint. */
	if (table->counters < 64 && event->counters == (UINT64_C(1) << table->counters) - 1)
		event->counters = 0;
	for (char **alias = event->aliases; alias && *alias; alias++)
		g_hash_table_insert(table->by_name, xp_word_fold(*alias), event);
	return xp_word_number(line->word[1], &event->config);
}

/* Thousands of Intel's names pair a request with a response, so "REQUEST.*" stands for its pairs.
 */
static bool read_event(struct line *line)
{
	const char *name = line->word[0];

	if (!g_str_has_suffix(name, ".*"))
		return add_event(line, name);
	for (char **response = line->responses; response && *response; response++) {
		int length = (int)strcspn(*response, "=");
		g_autofree char *pair = g_strdup_printf("%.*s%.*s", (int)strlen(name) - 1, name,
							length, *response);
		uint64_t bits;

		if (!(*response)[length] || !xp_word_number(*response + length + 1, &bits) ||
		    !add_event(line, g_string_chunk_insert(line->table->strings, pair)))
			return false;
		line->event->config1 |= bits;
	}
	return line->responses;
}

static bool read_responses(struct line *line)
{
	line->responses = g_strdupv(line->word);
	g_ptr_array_add(line->table->lists, line->responses);
	return true;
}

static bool read_mask(struct line *line)
{
	struct xp_unit_mask mask = { line->word[0], line->text, 0, line->word[2] != NULL };

	if (!line->event || !xp_word_number(line->word[1], &mask.bits) ||
	    (mask.is_default && !xp_word_is(line->word[2], "default")))
		return false;
	g_array_append_val(line->event->masks, mask);
	return true;
}

static bool read_field(struct line *line)
{
	struct xp_named_field named = { .name = line->word[0] };
	const char *text = line->word[2] ? value_of(line->word[2], "registers") : "1";
	uint64_t registers;

	if (!xp_field_parse(line->word[1], &named.field) || !text ||
	    !xp_word_number(text, &registers))
		return false;
	named.registers = (unsigned)registers;
	g_array_append_val(line->table->fields, named);
	return true;
}

static bool read_metric(struct line *line)
{
	g_autofree char *all = g_strjoinv(" ", line->word);
	g_auto(GStrv) sides = g_strsplit(all, "=", 2);
	struct xp_named_metric metric = {
		.description = line->text,
		.is_set = strcasestr(line->directive, "set"),
		.unsampled = xp_word_is(line->directive, "counted-set"),
		.replaceable = xp_word_is(line->directive, "usual"),
	};
	const struct xp_named_metric *usual;

	if (!sides[1] || !*g_strstrip(sides[0]) || !*g_strstrip(sides[1]))
		return false;
	metric.name = g_string_chunk_insert(line->table->strings, sides[0]);
	metric.expression = g_string_chunk_insert(line->table->strings, sides[1]);
	usual = xp_table_metric(line->table->generic, metric.name);
	if (!*metric.description && usual && usual->expression)
		metric.description = usual->description;
	g_array_append_val(line->table->metrics, metric);
	return true;
}

/* A glob stands for the generic metrics that it matches. */
static bool read_absent(struct line *line)
{
	const struct xp_table *generic = line->table->generic;
	struct xp_named_metric metric = { .description = line->text, .replaceable = true };

	for (char **word = line->word; *word; word++) {
		bool is_glob = strchr(*word, '*');

		for (guint i = 0, count = is_glob ? generic->metrics->len : 1; i < count; i++) {
			metric.name = is_glob ? XP_METRIC_AT(generic, i)->name : *word;
			if (!is_glob || !fnmatch(*word, metric.name, 0))
				g_array_append_val(line->table->metrics, metric);
		}
	}
	return *line->text && line->table != generic;
}

static bool read_ranges(const char *text, GArray *ranges)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);

	for (char **item = items; *item; item++) {
		g_auto(GStrv) ends = g_strsplit(*item, "-", 2);
		uint64_t range[2];

		if (!*ends || !xp_word_number(ends[0], &range[0]) ||
		    !xp_word_number(ends[ends[1] != NULL], &range[1]))
			return false;
		g_array_append_vals(ranges, range, 2);
	}
	return ranges->len;
}

/* FIELD[&MASK]=VALUES, or with != */
static bool read_test(struct xp_table *table, char *word, GArray *tests)
{
	struct xp_code_test test = { .name = word,
				     .mask = UINT64_MAX,
				     .ranges = xp_table_array(table, sizeof(uint64_t)) };
	char *values = strchr(word, '='), *mask;
	const struct xp_named_field *named;

	if (!values || values == word)
		return false;
	test.negated = values[-1] == '!';
	*(values - test.negated) = '\0';
	mask = strchr(word, '&');
	if (mask)
		*mask++ = '\0';
	named = xp_table_field(table, word);
	if (named)
		test.field = named->field;
	if ((!named && !xp_field_parse(word, &test.field)) ||
	    (mask && !xp_word_number(mask, &test.mask)) || !read_ranges(values + 1, test.ranges))
		return false;
	g_array_append_val(tests, test);
	return true;
}

static bool read_rule(struct line *line)
{
	enum xp_event_fault fault = xp_word_is(line->directive, "lacks") ? XP_NOT_ON_MODEL :
									   XP_REFUSED;
	struct xp_code_rule rule = { fault, PERF_TYPE_RAW, false,
				     xp_table_array(line->table, sizeof(struct xp_code_test)),
				     line->text };
	uint64_t type;

	for (char **word = line->word; *word; word++) {
		if (xp_word_is(*word, "alone"))
			rule.alone = true;
		else if (value_of(*word, "type") && xp_word_number(value_of(*word, "type"), &type))
			rule.type = (uint32_t)type;
		else if (!read_test(line->table, *word, rule.tests))
			return false;
	}
	if (!rule.tests->len || !*rule.reason || line->table->generic == line->table)
		return false;
	g_array_append_val(line->table->rules, rule);
	return true;
}

static bool read_cache(struct line *line)
{
	static const char *const cells[] = { "?", "yes", "no", "never", NULL };
	const struct xp_cache_word *cache = xp_table_cache_word(line->table->generic,
								line->word[0]);

	if (!cache || cache->shift)
		return false;
	for (guint i = 0; i + 1 < line->count; i++) {
		int cell = index_in(line->word[i + 1], cells);

		if (cell < 0)
			return false;
		line->table->cache[cache->value][i / 2][i % 2] = (uint8_t)cell;
	}
	return true;
}

static bool read_cache_words(struct line *line)
{
	static const char *const parts[] = { "cache", "operation", "result", NULL };
	static const unsigned limits[] = { PERF_COUNT_HW_CACHE_MAX, PERF_COUNT_HW_CACHE_OP_MAX,
					   PERF_COUNT_HW_CACHE_RESULT_MAX };
	int part = index_in(line->word[0], parts);
	uint64_t value;

	if (part < 0 || !xp_word_number(line->word[1], &value) || value >= limits[part])
		return false;
	for (char **word = line->word + 2; *word; word++)
		g_array_append_vals(line->table->cache_words,
				    &(struct xp_cache_word){ *word, 8 * part, (unsigned)value }, 1);
	return true;
}

static bool read_counters(struct line *line)
{
	uint64_t count = 0;

	xp_word_number(line->word[0], &count);
	line->table->counters = (unsigned)count;
	return line->table->counters;
}

static bool read_fixed(struct line *line)
{
	g_ptr_array_add(line->table->fixed, g_strdupv(line->word));
	return true;
}

static bool read_precise(struct line *line)
{
	struct xp_table *table = line->table;
	uint64_t level = 0;

	table->precise_events = NULL;
	table->ppp_counters = 0;
	for (char **word = line->word + 1; *word; word++)
		if (!take_counters(*word, "ppp", &table->ppp_counters) &&
		    !take_list(table, *word, "only", &table->precise_events))
			return false;
	xp_word_number(line->word[0], &level);
	table->precise_ip = (unsigned)level;
	return level;
}

static bool read_for(struct line *line)
{
	line->skipped = true;
	for (size_t i = 0; i < G_N_ELEMENTS(line->table->sections); i++)
		line->skipped &= !line->table->sections[i] ||
				 !xp_word_in(line->word, line->table->sections[i]);
	return true;
}

static bool read_cpu(struct line *line)
{
	struct xp_cpu_model cpu = { line->word[0], *line->text ? line->text : line->word[0],
				    .family = line->word[0] };

	for (char **word = line->word + 1; *word; word++) {
		if (value_of(*word, "family"))
			cpu.family = value_of(*word, "family");
		else if (value_of(*word, "id"))
			cpu.id = value_of(*word, "id");
		else if (value_of(*word, "folder"))
			cpu.folder = value_of(*word, "folder");
		else if (!take_list(line->table, *word, "cores", &cpu.cores) &&
			 !take_list(line->table, *word, "files", &cpu.files) &&
			 !take_list(line->table, *word, "when", &cpu.when) &&
			 !take_list(line->table, *word, "pfm", &cpu.pfm_names) &&
			 !take_list(line->table, *word, "also", &cpu.aliases))
			return false;
	}
	if (cpu.files)
		g_array_append_val(line->table->cpus, cpu);
	return cpu.files;
}

static const struct directive {
	const char *name;
	guint least, most; /* words */
	bool (*read)(struct line *line);
	const char *form;
} directives[] = {
	{ "event", 2, 10, read_event, "NAME CODE [also=NAMES] [undocumented] [: DESCRIPTION]" },
	{ "responses", 1, 128, read_responses, "SUFFIX=VALUE..." },
	{ "for", 1, G_MAXUINT, read_for, "FOLDER[/PMU]|DESIGN..." },
	{ "mask", 2, 3, read_mask, "NAME BITS [default], after an event" },
	{ "type", 1, 1, read_type, "hardware, software, cache or raw" },
	{ "field", 2, 3, read_field, "NAME [config1:]FIRST-LAST [registers=N]" },
	{ "metric", 1, G_MAXUINT, read_metric, "NAME = EXPRESSION [: DESCRIPTION]" },
	{ "usual", 1, G_MAXUINT, read_metric, "NAME = EXPRESSION [: DESCRIPTION]" },
	{ "set", 1, G_MAXUINT, read_metric, "NAME = LIST [: DESCRIPTION]" },
	{ "counted-set", 1, G_MAXUINT, read_metric, "NAME = LIST [: DESCRIPTION]" },
	{ "absent", 1, G_MAXUINT, read_absent, "METRIC... : REASON, in a CPU's file" },
	{ "precise", 1, 3, read_precise, "LEVEL [only=EVENTS] [ppp=COUNTERS]" },
	{ "refuse", 1, G_MAXUINT, read_rule,
	  "FIELD[&MASK]=VALUES... : REASON, with known fields, in a CPU's file" },
	{ "lacks", 1, G_MAXUINT, read_rule,
	  "FIELD[&MASK]=VALUES... : REASON, with known fields, in a CPU's file" },
	{ "cache", 7, 7, read_cache, "CACHE, then six of yes, no, never and ?" },
	{ "cache-words", 3, G_MAXUINT, read_cache_words, "cache|operation|result NUMBER WORD..." },
	{ "counters", 1, 1, read_counters, "NUMBER" },
	{ "fixed", 1, G_MAXUINT, read_fixed, "EVENT..." },
	{ "cpu", 2, 9, read_cpu, "NAME files=FILES [family=NAME] [when=...] [also=NAMES] : TITLE" },
};

/* Cuts `text` into words in place, up to a comment or a colon that stands alone. */
static const char *cut_words(char *text, GPtrArray *words)
{
	g_ptr_array_set_size(words, 0);
	for (char *word; (word = strsep(&text, " \t")) && *word != '#';) {
		if (!strcmp(word, ":"))
			return text ? g_strstrip(text) : "";
		if (*word)
			g_ptr_array_add(words, word);
	}
	return "";
}

int xp_table_read(struct xp_table *table, const char *origin, const char *text,
		  struct xp_error *err)
{
	g_autofree char *plain = xp_word_plain(text);
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	struct line line = { .table = table, .type = UNSAID };
	char *rest = g_string_chunk_insert(table->strings, plain);
	int number = 1;

	for (char *one; (one = strsep(&rest, "\n")); number++) {
		const struct directive *directive = directives;

		if (line.skipped && g_ascii_strncasecmp(one + strspn(one, " \t"), "for", 3))
			continue;
		line.text = cut_words(one, words);
		if (!words->len)
			continue;
		line.directive = words->pdata[0];
		line.count = words->len - 1;
		g_ptr_array_add(words, NULL);
		line.word = (char **)words->pdata + 1;
		while (!xp_word_is(directive->name, line.directive))
			if (++directive == directives + G_N_ELEMENTS(directives))
				return xp_refuse(err, XP_BAD_SYNTAX,
						 "%s:%d: no line may start with '%s'", origin,
						 number, line.directive);
		if (line.count < directive->least || line.count > directive->most ||
		    !directive->read(&line))
			return xp_refuse(err, XP_BAD_SYNTAX, "%s:%d: expected: %s %s", origin,
					 number, directive->name, directive->form);
	}
	return 0;
}

int xp_table_load(struct xp_table *table, const char *name, struct xp_error *err)
{
	const char *dir = secure_getenv("XPROF_EVENTS");
	g_autofree char *base = g_strconcat(name, ".events", NULL);
	g_autofree char *path = dir && *dir ? g_build_filename(dir, base, NULL) : NULL;
	const struct xp_table_file *file = xp_table_files;
	g_autofree char *text = NULL;
	int result;

	while (file->name && strcmp(file->name, base) != 0)
		file++;
	result = file->name ? xp_table_read(table, base, file->text, err) : 0;
	if (result || !path)
		return result;
	if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
		return xp_refuse(err, XP_BAD_SYNTAX, "XPROF_EVENTS names no directory: %s", dir);
	if (file->name && access(path, F_OK) && errno == ENOENT)
		return 0;
	result = xp_word_read_file(path, &text, err);
	return result ? result : xp_table_read(table, path, text, err);
}
