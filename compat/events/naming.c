#include "compat/events/naming.h"

#include <inttypes.h>

#include "daemon/source/perf/plan.h"
#include "libsession/reader.h"
#include "libsession/session.h"

static void take(GHashTable *periods, const char *name, uint64_t period)
{
	g_hash_table_insert(periods, g_strdup(name), g_memdup2(&period, sizeof(period)));
}

static void on_entry(void *periods, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_EVENT)
		take(periods, entry->event.name, entry->event.period);
}

/* A session that cannot be read has no names to avoid. */
static void take_stored(GHashTable *periods, const char *dir)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	g_autoptr(GStringChunk) strings = g_string_chunk_new(0);
	const struct xp_segment_visitor visitor = { on_entry, .user = periods, .strings = strings };
	struct xp_error ignored;

	if (xp_session_find(dir, NULL, &session, &ignored))
		return;
	for (guint i = 0; i < session.segments->len; i++)
		xp_segment_read(session.segments->pdata[i], &visitor, &ignored);
}

static char *choose_name(const struct xp_op_cpu *cpu, const struct xp_op_spec *spec,
			 GHashTable *periods)
{
	struct xp_event event = { 0 };
	uint64_t period = spec->count;
	const uint64_t *taken;
	char *name;

	xp_op_cpu_encode(cpu, spec->full_code, &event, NULL);
	if (xp_event_is_clock(&event.attr))
		period = MAX(period, XP_SHORTEST_CLOCK_PERIOD_NS);
	/* An event that one kind of core lacks is "PMU/NAME/", and a name= term can hold no slash.
	 */
	g_strchomp(g_strdelimit(event.name, "/", ' '));
	g_strdelimit(event.name, " ", '.');
	taken = g_hash_table_lookup(periods, event.name);
	name = taken && *taken != period ? g_strdup_printf("%s:%" PRIu64, event.name, period) :
					   g_strdup(event.name);
	take(periods, name, period);
	return name;
}

GPtrArray *xp_op_stored_names(const struct xp_op_cpu *cpu, const GPtrArray *specs,
			      const char *append_dir)
{
	g_autoptr(GHashTable)
		periods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	if (append_dir)
		take_stored(periods, append_dir);
	for (guint i = 0; i < specs->len; i++) {
		char *name = choose_name(cpu, specs->pdata[i], periods);

		if (g_hash_table_contains(given, name))
			g_clear_pointer(&name, g_free);
		else
			g_hash_table_add(given, name);
		g_ptr_array_add(names, name);
	}
	return names;
}
