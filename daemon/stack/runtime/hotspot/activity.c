#include "daemon/stack/runtime/hotspot/activity.h"

#include "libbase/clock.h"

/* Nothing is freed and made anew as fast as this. */
#define FRESH_NS XP_MS
#define GRACE_NS (50 * XP_MS)

/* The format of hsperfdata, which jstat reads in every version. */
enum {
	FIRST_ENTRY_AT = 24,
	ENTRY_LENGTH_AT = 0,
	ENTRY_NAME_AT = 4,
	ENTRY_VALUE_AT = 16,
	MOST_COUNTERS = 1024,
	FIRST_WITHOUT_SWEEPER = 20,
};

static const char *const counter_names[JVM_COUNTER_COUNT] = {
	[JVM_UNLOADED_CLASSES] = "java.cls.unloadedClasses",
	[JVM_FULL_COLLECTIONS] = "sun.gc.collector.1.invocations",
	[JVM_CONCURRENT_PAUSES] = "sun.gc.collector.2.invocations",
	[JVM_SAFEPOINTS] = "sun.rt.safepoints",
};

static uint64_t place(struct xp_jvm_layout *jvm, uint64_t base, unsigned offset_at)
{
	return base + xp_jvm_number(&jvm->memory, base + offset_at, sizeof(uint32_t));
}

/* The list grows while the JVM starts. With -XX:-UsePerfData there is none. */
static void find_counters(struct xp_jvm_activity *activity, struct xp_jvm_layout *jvm)
{
	uint64_t end = xp_jvm_get(jvm, 0, JVM_COUNTERS_END), entry = activity->next_entry;

	if (!entry && end)
		entry = place(jvm, xp_jvm_get(jvm, 0, JVM_COUNTERS), FIRST_ENTRY_AT);
	for (int i = 0; i < MOST_COUNTERS && entry < end; i++) {
		struct xp_jvm_text name = xp_jvm_text(&jvm->memory,
						      place(jvm, entry, ENTRY_NAME_AT));
		uint64_t value = place(jvm, entry, ENTRY_VALUE_AT);
		uint64_t next = place(jvm, entry, ENTRY_LENGTH_AT);

		if (value == entry || next == entry)
			break;
		for (size_t counter = 0; counter < JVM_COUNTER_COUNT; counter++)
			if (g_str_equal(name.text, counter_names[counter]))
				activity->address[counter] = value;
		activity->next_entry = entry = next;
	}
}

static void note_collecting(struct xp_jvm_activity *activity, uint64_t now_ns)
{
	struct xp_jvm_range *time = &activity->collecting_ns;

	if (time->start + time->size != activity->looked_ns)
		time->start = activity->looked_ns;
	time->size = now_ns - time->start;
}

void xp_jvm_activity_look(struct xp_jvm_activity *activity, struct xp_jvm_layout *jvm,
			  uint64_t sample_ns)
{
	uint64_t now_ns = xp_now_ns(), more[JVM_COUNTER_COUNT] = { 0 }, heap, collections;
	bool is_collecting, has_collected, may_free_code;

	if (sample_ns <= activity->looked_ns && now_ns < activity->looked_ns + FRESH_NS)
		return;
	if (!activity->address[JVM_FULL_COLLECTIONS])
		find_counters(activity, jvm);
	for (size_t i = 0; i < JVM_COUNTER_COUNT; i++)
		if (activity->address[i])
			more[i] = xp_jvm_word(&jvm->memory, activity->address[i]) -
				  activity->count[i];
	heap = xp_jvm_get(jvm, 0, JVM_JAVA_HEAP);
	collections = xp_jvm_get(jvm, heap, JVM_COLLECTIONS) - activity->collections;
	is_collecting = xp_jvm_get(jvm, heap, JVM_IS_COLLECTING);
	if (!xp_jvm_is_readable(&jvm->memory))
		return;

	/* A collection frees only what no thread has run since it began. */
	has_collected = collections || activity->was_collecting;
	if (activity->address[JVM_UNLOADED_CLASSES] ? more[JVM_UNLOADED_CLASSES] : has_collected)
		activity->methods_since_ns = activity->code_since_ns = now_ns;
	may_free_code = more[JVM_FULL_COLLECTIONS] || more[JVM_CONCURRENT_PAUSES] ||
			more[JVM_UNLOADED_CLASSES];
	if (jvm->version >= FIRST_WITHOUT_SWEEPER && has_collected && may_free_code)
		activity->code_since_ns = now_ns;
	if (jvm->version < FIRST_WITHOUT_SWEEPER || !activity->address[JVM_UNLOADED_CLASSES])
		activity->code_stays_ns = UINT64_MAX;
	else if (may_free_code)
		activity->code_stays_ns = now_ns;
	if (has_collected && more[JVM_SAFEPOINTS] <= collections)
		note_collecting(activity, now_ns);

	for (size_t i = 0; i < JVM_COUNTER_COUNT; i++)
		activity->count[i] += more[i];
	activity->collections += collections;
	activity->was_collecting = is_collecting;
	activity->looked_ns = now_ns;
}

bool xp_jvm_activity_vouches(const struct xp_jvm_activity *activity, uint64_t checked_ns,
			     uint64_t sample_ns)
{
	return checked_ns >= activity->code_since_ns && sample_ns < activity->looked_ns + GRACE_NS;
}
