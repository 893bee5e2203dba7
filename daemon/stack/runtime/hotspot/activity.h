/*
 * A sample is read some time after it was taken. In between, the JVM may have freed a method or
 * its code, and put another there. Its counters tell whether it can have: methods go when classes
 * are unloaded, and from Java 20 code goes only in a collection of the whole heap. Before that, a
 * sweeper frees code, which takes it two or three passes and is counted nowhere.
 */
#ifndef XP_DAEMON_STACK_RUNTIME_HOTSPOT_ACTIVITY_H
#define XP_DAEMON_STACK_RUNTIME_HOTSPOT_ACTIVITY_H

#include "daemon/stack/runtime/hotspot/layout.h"

enum xp_jvm_counter {
	JVM_UNLOADED_CLASSES,
	JVM_FULL_COLLECTIONS,
	JVM_CONCURRENT_PAUSES,
	JVM_SAFEPOINTS,
	JVM_COUNTER_COUNT
};

/* A zeroed one has seen nothing. */
struct xp_jvm_activity {
	uint64_t looked_ns;

	/* What is found at an address now has been there since then, if it was in use. */
	uint64_t methods_since_ns, code_since_ns;

	/* Code that has run since then is still there. UINT64_MAX if the counters cannot tell. */
	uint64_t code_stays_ns;

	/* The last time in which the JVM stopped its threads, and only to collect garbage. */
	struct xp_jvm_range collecting_ns;

	/* Private. */
	uint64_t address[JVM_COUNTER_COUNT], count[JVM_COUNTER_COUNT], collections, next_entry;
	bool was_collecting;
};

/* Comes first in each inspection, for a sample of that time. */
void xp_jvm_activity_look(struct xp_jvm_activity *activity, struct xp_jvm_layout *jvm,
			  uint64_t sample_ns);

/*
 * Whether what was read at `checked_ns` holds for a later sample, once the JVM cannot be read any
 * more. That is so for a moment after the last look, if nothing had been freed by then.
 */
bool xp_jvm_activity_vouches(const struct xp_jvm_activity *activity, uint64_t checked_ns,
			     uint64_t sample_ns);

#endif
