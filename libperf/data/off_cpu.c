#include "libperf/data/off_cpu.h"

bool xp_off_cpu_is_event(const struct xp_manifest *manifest, const struct xp_data_event *event)
{
	const char *name;

	if (!xp_data_event_is_bpf_output(event))
		return false;
	name = xp_manifest_event_name(manifest, event);
	return !name || g_str_has_prefix(name, "offcpu-time");
}

/* Words: both ids, the period, the length of the chain, the chain and the cgroup. Then padding. */
static bool take_raw(const struct xp_manifest *manifest, struct xp_record *record)
{
	struct xp_sample_record *sample = &record->sample;
	struct xp_cursor cur = xp_cursor_over(sample->raw, sample->raw_size);
	uint64_t ids = xp_manifest_number(manifest, &cur, 8), length;

	record->pid = (uint32_t)ids;
	record->tid = (uint32_t)(ids >> 32);
	sample->period = xp_manifest_number(manifest, &cur, 8);
	length = xp_manifest_number(manifest, &cur, 8);
	if (!length || length > xp_cursor_left(&cur) / 8)
		return false;
	sample->chain = xp_cursor_take(&cur, length * 8);
	sample->chain_length = length;
	sample->cgroup = xp_manifest_number(manifest, &cur, 8);
	if (cur.failed || xp_cursor_left(&cur) >= 8)
		return false;
	if (xp_manifest_is_swapped(manifest))
		xp_swap_words(sample->chain, length);
	sample->ip = length > 1 ? xp_word_at(sample->chain, 1) : 0;
	return xp_word_at(sample->chain, 0) == PERF_CONTEXT_USER;
}

bool xp_off_cpu_unpack(const struct xp_manifest *manifest, struct xp_record *record)
{
	struct xp_sample_record *sample = &record->sample;

	/* What the kernel puts round a long wait tells of the task that left the CPU to it. */
	sample->in_user = true;
	sample->in_kernel = false;
	if (record->time_ns > INT64_MAX)
		sample->cpu = XP_NO_CPU;
	/* An older perf has no raw data, and fills in the usual fields. */
	return !sample->raw || take_raw(manifest, record);
}

void xp_off_cpu_learn_ids(GHashTable *pids, const struct xp_record *record)
{
	if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM &&
	    record->type != PERF_RECORD_MMAP2)
		return;
	g_hash_table_remove(pids, GUINT_TO_POINTER(record->tid));
	g_hash_table_add(pids, GUINT_TO_POINTER(record->pid));
}

void xp_off_cpu_mend_ids(GHashTable *pids, struct xp_record *wait)
{
	uint32_t pid = wait->tid;

	if (g_hash_table_contains(pids, GUINT_TO_POINTER(wait->pid)) ||
	    !g_hash_table_contains(pids, GUINT_TO_POINTER(pid)))
		return;
	wait->tid = wait->pid;
	wait->pid = pid;
}
