#include "report/views/keys.h"

#include "report/model/branches.h"
#include "report/model/data_access.h"
#include "report/views/locks.h"

static const struct {
	const char *name, *title, *perf_name;
	unsigned implies;
} key_table[XP_BY_COUNT] = {
	[XP_BY_EVENT] = { "event", "Event", "", 0 },
	[XP_BY_HOST] = { "host", "Host", "", 0 },
	[XP_BY_CPU] = { "cpu", "CPU", "", 0 },
	[XP_BY_CGROUP] = { "cgroup", "Cgroup", "", 0 },
	[XP_BY_PID] = { "pid", "Pid", "", 0 },
	[XP_BY_COMMAND] = { "command", "Command", "comm", 0 },
	[XP_BY_THREAD] = { "thread", "Thread", "tid", XP_KEY(XP_BY_PID) },
	[XP_BY_CACHE_LINE] = { "cacheline", "Cache line", "dcacheline", XP_KEY(XP_BY_PID) },
	[XP_BY_MEMORY] = { "memory", "Memory", "mem", 0 },
	[XP_BY_DATA] = { "data", "Data", "symbol_daddr", 0 },
	[XP_BY_LOCK] = { "lock", "Lock", "", 0 },
	[XP_BY_IMAGE] = { "image", "Image", "dso", 0 },
	[XP_BY_ADDRESS] = { "address", "Address", "", XP_KEY(XP_BY_IMAGE) | XP_KEY(XP_BY_SYMBOL) },
	[XP_BY_FILE] = { "file", "File", "srcfile", 0 },
	[XP_BY_LINE] = { "line", "Line", "srcline", 0 },
	[XP_BY_SYMBOL] = { "symbol", "Symbol", "sym", XP_KEY(XP_BY_IMAGE) },
	[XP_BY_BRANCH] = { "branch", "Target", "",
			   XP_KEY(XP_BY_IMAGE) | XP_KEY(XP_BY_ADDRESS) | XP_KEY(XP_BY_SYMBOL) },
};

const char *xp_key_name(enum xp_by by)
{
	return key_table[by].name;
}

const char *xp_key_title(enum xp_by by)
{
	return key_table[by].title;
}

static int parse(char *const *names, bool details, unsigned *result, struct xp_error *err)
{
	unsigned keys = 0;

	for (; *names; names++) {
		int by = 0;

		while (by < XP_BY_COUNT && g_ascii_strcasecmp(*names, key_table[by].name) &&
		       g_ascii_strcasecmp(*names, key_table[by].perf_name))
			by++;
		if (by == XP_BY_COUNT)
			return xp_refuse(
				err, -EINVAL,
				"--by has no key '%s'; the keys are symbol, image, line, file, address, "
				"command, pid, thread, cgroup, cpu, %sevent and host",
				*names, details ? "lock, data, cacheline, memory, branch, " : "");
		if (!details && (XP_KEY(by) & XP_DETAIL_KEYS))
			return xp_refuse(err, -EINVAL, "only 'xprof report' takes --by %s", *names);
		keys |= XP_KEY(by) | key_table[by].implies;
	}
	/* A line is shown with its file. */
	*result = keys & XP_KEY(XP_BY_LINE) ? keys & ~XP_KEY(XP_BY_FILE) : keys;
	return 0;
}

int xp_keys_parse(char *const *names, unsigned *result, struct xp_error *err)
{
	return parse(names, false, result, err);
}

int xp_keys_parse_all(char *const *names, unsigned *result, struct xp_error *err)
{
	return parse(names, true, result, err);
}

struct xp_needs xp_keys_need(unsigned keys, struct xp_needs needs)
{
	needs.cpus |= (keys & XP_KEY(XP_BY_CPU)) != 0;
	needs.tasks |= (keys & (XP_KEY(XP_BY_PID) | XP_KEY(XP_BY_DATA) | XP_KEY(XP_BY_LOCK))) != 0;
	if (keys & XP_KEY(XP_BY_LOCK))
		needs.locks = needs.wakers = needs.callers = needs.names = true;
	needs.data |= (keys & XP_DATA_KEYS) != 0;
	needs.cache_lines |= (keys & XP_KEY(XP_BY_CACHE_LINE)) != 0;
	needs.branches |= (keys & XP_KEY(XP_BY_BRANCH)) != 0;
	needs.cgroups |= (keys & XP_KEY(XP_BY_CGROUP)) != 0;
	needs.hosts |= (keys & XP_KEY(XP_BY_HOST)) != 0;
	needs.lines |= (keys & XP_SOURCE_KEYS) != 0;
	needs.names |= (keys & XP_KEY(XP_BY_SYMBOL)) != 0;
	return needs;
}

static void number_places(struct xp_grouping *grouping)
{
	const struct xp_selection *selection = grouping->selection;
	g_autofree uint32_t *of_image = g_new(uint32_t, selection->images->len);
	XP_AUTO_INTERNER seen = { 0 }, sources = { 0 };
	unsigned keys = grouping->keys;
	uint64_t source;

	/* Equal strings of a profile have one address. */
	for (guint i = 0; i < selection->images->len; i++)
		of_image[i] = xp_intern(&seen, (uintptr_t)XP_IMAGE(selection, i)->info.path, 0);
	xp_interner_reset(&seen);
	grouping->of_place = g_new0(uint32_t, selection->places->len);
	for (guint i = 0; i < selection->places->len; i++) {
		const struct xp_place *place = XP_PLACE(selection, i);

		if (keys & XP_KEY(XP_BY_ADDRESS))
			grouping->of_place[i] = xp_intern(&seen, place->address, place->function);
		else if (keys & XP_KEY(XP_BY_SYMBOL))
			grouping->of_place[i] = place->function;
		else if (keys & XP_KEY(XP_BY_IMAGE))
			grouping->of_place[i] = of_image[place->image];
		if (!(keys & XP_SOURCE_KEYS))
			continue;
		/* Code without a source is told apart by its image. */
		source = place->source.file ?
				 (uintptr_t)place->source.file :
				 (uintptr_t)XP_IMAGE(selection, place->image)->info.path |
					 1ULL << 63;
		grouping->of_place[i] =
			xp_intern(&sources, source,
				  (uint64_t)grouping->of_place[i] << 32 |
					  (keys & XP_KEY(XP_BY_LINE) ? place->source.line : 0));
	}
}

static void number_contexts(struct xp_grouping *grouping)
{
	const struct xp_selection *selection = grouping->selection;
	XP_AUTO_INTERNER tasks = { 0 }, names = { 0 }, cgroups = { 0 }, seen = { 0 };
	unsigned keys = xp_keys_shown(grouping->keys);

	grouping->of_context = g_new(uint32_t, selection->contexts->len);
	grouping->first_context = g_new(uint32_t, selection->contexts->len);
	for (guint i = 0; i < selection->contexts->len; i++) {
		const struct xp_context_info *context = XP_CONTEXT(selection, i);
		uint64_t ids = context->pid << 32 |
			       (keys & XP_KEY(XP_BY_THREAD) ? context->tid : 0);
		uint32_t task = keys & XP_KEY(XP_BY_PID) ? xp_intern(&tasks, ids, context->birth) :
							   0;
		uint64_t name = xp_intern(
			&names, keys & XP_KEY(XP_BY_COMMAND) ? (uintptr_t)context->command : 0,
			keys & XP_KEY(XP_BY_THREAD) ? (uintptr_t)context->thread_name : 0);
		uint32_t known = seen.count;
		uint64_t cgroup = xp_intern(
			&cgroups, keys & XP_KEY(XP_BY_CGROUP) ? (uintptr_t)context->cgroup : 0,
			keys & XP_KEY(XP_BY_HOST) ? (uintptr_t)context->host : 0);

		grouping->of_context[i] = xp_intern(&seen, name, cgroup << 32 | task);
		if (grouping->of_context[i] == known)
			grouping->first_context[known] = i;
	}
}

static void number_accesses(struct xp_grouping *grouping)
{
	static const struct xp_data_access none = { .image = XP_NONE };
	const struct xp_profile *profile = grouping->selection->profile;
	XP_AUTO_INTERNER names = { 0 }, variables = { 0 }, seen = { 0 };
	unsigned keys = grouping->keys;

	grouping->of_detail = g_new(uint32_t, profile->accesses->len + 1);
	for (guint i = 0; i <= profile->accesses->len; i++) {
		const struct xp_data_access *access = i ? xp_data_access_of(profile, i) : &none;
		const struct xp_image_info *image = access->image == XP_NONE ?
							    NULL :
							    &XP_IMAGE(profile, access->image)->info;
		const char *source = keys & XP_KEY(XP_BY_MEMORY) ? xp_data_access_source(access) :
								   NULL;
		uint64_t data = 0;

		if (image && (keys & XP_KEY(XP_BY_DATA))) {
			uint64_t name = xp_intern(
				&names, (uintptr_t)image->path,
				(uintptr_t)(access->variable ? access->variable : access->section));

			data = xp_intern(&variables, name << 8 | image->kind,
					 access->variable_start) +
			       1;
		}
		grouping->of_detail[i] = xp_intern(
			&seen, data << 32 | xp_intern(&names, 0, (uintptr_t)source),
			keys & XP_KEY(XP_BY_CACHE_LINE) ? xp_data_access_line(profile, access) : 0);
	}
}

static void number_jumps(struct xp_grouping *grouping)
{
	const struct xp_profile *profile = grouping->selection->profile;

	grouping->of_detail = g_new(uint32_t, profile->jumps->len + 1);
	for (guint i = 0; i < profile->jumps->len; i++)
		grouping->of_detail[i] = grouping->of_place[xp_jump_of(profile, i)->to];
}

void xp_grouping_init(struct xp_grouping *grouping, const struct xp_selection *selection,
		      unsigned keys)
{
	*grouping = (struct xp_grouping){ .selection = selection, .keys = keys };
	number_places(grouping);
	number_contexts(grouping);
	if (keys & XP_KEY(XP_BY_BRANCH))
		number_jumps(grouping);
	else if (keys & XP_DATA_KEYS)
		number_accesses(grouping);
}

void xp_grouping_clear(struct xp_grouping *grouping)
{
	g_clear_pointer(&grouping->of_place, g_free);
	g_clear_pointer(&grouping->of_context, g_free);
	g_clear_pointer(&grouping->first_context, g_free);
	g_clear_pointer(&grouping->of_detail, g_free);
	xp_interner_clear(&grouping->locks);
	xp_interner_clear(&grouping->groups);
}

uint32_t xp_grouping_group(struct xp_grouping *grouping, const struct xp_stack *stack)
{
	/* The CPU of what was not seen tells it from the samples that have no address. */
	bool parts_cpus = (grouping->keys & XP_KEY(XP_BY_CPU)) ||
			  (stack->unseen && grouping->of_detail);
	uint64_t cpu = parts_cpus ? stack->cpu : 0;
	uint64_t detail = grouping->of_detail ? grouping->of_detail[stack->detail] : 0;

	if (grouping->keys & XP_KEY(XP_BY_LOCK)) {
		struct xp_key lock = xp_lock_key(grouping->selection->profile, stack->detail,
						 stack->wait_kind);

		detail = xp_intern(&grouping->locks, lock.a, lock.b);
	}
	return xp_intern(&grouping->groups,
			 (uint64_t)stack->period << 32 | grouping->of_context[stack->context],
			 detail << 32 | cpu << 16 |
				 (xp_grouping_parts_events(grouping) ? stack->event : 0));
}
