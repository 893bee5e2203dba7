#include "libsession/entry.h"

#include "libbase/put.h"

enum field_type {
	END,
	NUMBER,
	STRING
};

struct field {
	enum field_type type;
	size_t offset;
};

/* clang-format off */
#define N(member) { NUMBER, offsetof(struct xp_entry, member) }
#define S(member) { STRING, offsetof(struct xp_entry, member) }

/* In stored order. A new field goes at the end: older entries then give it 0 or "". */
static const struct field layouts[XP_ENTRY_TAG_END][24] = {
	[XP_ENTRY_RUN] = { N(run.started_unix_ns), N(run.slice_ns), N(run.target),
		N(run.stack_mode), N(run.stack_copy), N(run.per_task), N(run.part),
		S(run.description), S(run.host), S(run.kernel), S(run.machine), N(run.offset_ns),
		N(run.repeat), N(run.repeats), N(run.earlier_samples), N(run.left_out),
		N(run.resolution_ns) },
	[XP_ENTRY_EVENT] = { N(event.id), N(event.type), N(event.config), N(event.flags),
		N(event.frequency), N(event.period), S(event.name) },
	[XP_ENTRY_IMAGE] = { N(image.id), N(image.kind), N(image.size), S(image.path),
		S(image.build_id), S(image.identity), S(image.problem), S(image.load),
		N(image.modified_unix_ns), S(image.runtime) },
	[XP_ENTRY_CONTEXT] = { N(context.id), N(context.pid), N(context.tid), N(context.birth),
		N(context.flags), S(context.command), S(context.thread_name), S(context.cgroup),
		S(context.program), S(context.missing) },
	[XP_ENTRY_SYMBOL] = { N(symbol.image), N(symbol.start), N(symbol.size), S(symbol.name),
		S(symbol.file), N(symbol.line) },
	[XP_ENTRY_TALLY] = { N(tally.event), N(tally.stored), N(tally.lost), N(tally.dropped),
		N(tally.throttles), N(tally.weight), N(tally.counted), N(tally.running_ns),
		N(tally.enabled_ns), N(tally.unreadable), N(tally.gaps), N(tally.busy_weight),
		N(tally.idle_weight), N(tally.branches) },
	[XP_ENTRY_PROGRESS] = { N(progress.elapsed_ns), N(progress.cpu_ns),
		N(progress.lost_records), N(progress.state), N(progress.escaped_ns),
		N(progress.idle_ns), N(progress.cpus_added), N(progress.ending),
		N(progress.stolen_ns) },
	[XP_ENTRY_METRIC] = { S(metric.name), S(metric.expression) },
	[XP_ENTRY_STATUS] = { N(status.started_unix_ns), N(status.uptime_ns), N(status.beat_ns),
		N(status.samples), N(status.lost), N(status.dropped), N(status.throttles),
		N(status.lost_records), N(status.disk_bytes), N(status.max_bytes),
		N(status.max_age_ns), N(status.cpu_ns), N(status.resident_bytes),
		N(status.ring_bytes), N(status.cpus), S(status.events), S(status.target),
		S(status.fault), S(status.cache_dir), N(status.cache_bytes),
		N(status.max_cache_bytes) },
	[XP_ENTRY_JIT] = { S(jit.load), N(jit.order), N(jit.start), N(jit.size), N(jit.after_ns),
		N(jit.by_ns), N(jit.flags), S(jit.name), N(jit.after_early_ns),
		N(jit.by_early_ns) },
	[XP_ENTRY_NOTE] = { S(note.key), S(note.value) },
	[XP_ENTRY_ROLLUP] = { N(rollup.since_unix_ns), N(rollup.until_unix_ns),
		N(rollup.row_chunks), N(rollup.has_callers) },
};
/* clang-format on */

void xp_entry_put(GString *out, const struct xp_entry *entry)
{
	g_autoptr(GString) body = g_string_new(NULL);

	for (const struct field *field = layouts[entry->tag]; field->type != END; field++) {
		const void *value = (const char *)entry + field->offset;

		if (field->type == NUMBER) {
			xp_put_uleb(body, *(const uint64_t *)value);
		} else {
			const char *text = *(const char *const *)value;

			xp_put_string(body, text ? text : "");
		}
	}
	xp_put_uleb(out, entry->tag);
	xp_put_uleb(out, body->len);
	g_string_append_len(out, body->str, (gssize)body->len);
}

static void read_fields(struct xp_cursor *body, GStringChunk *strings, struct xp_entry *entry)
{
	for (const struct field *field = layouts[entry->tag]; field->type != END; field++) {
		void *value = (char *)entry + field->offset;
		bool present = xp_cursor_left(body);

		if (field->type == NUMBER)
			*(uint64_t *)value = present ? xp_cursor_uleb(body) : 0;
		else
			*(const char **)value = g_string_chunk_insert_const(
				strings, present ? xp_cursor_string(body) : "");
	}
}

bool xp_entry_next(struct xp_cursor *cur, GStringChunk *strings, struct xp_entry *entry)
{
	while (xp_cursor_left(cur)) {
		uint64_t tag = xp_cursor_uleb(cur);
		uint64_t size = xp_cursor_uleb(cur);
		const void *bytes = xp_cursor_take(cur, size);
		struct xp_cursor body;

		if (cur->failed)
			return false;
		if (!tag || tag >= XP_ENTRY_TAG_END)
			continue;
		body = xp_cursor_over(bytes, size);
		entry->tag = tag;
		read_fields(&body, strings, entry);
		cur->failed = body.failed;
		return !body.failed;
	}
	return false;
}
