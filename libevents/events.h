/*
 * libevents turns the text of a performance event into a perf_event_attr, and says why a CPU
 * refuses one. doc/events.md gives the syntax. Build with `pkg-config --cflags --libs libevents`.
 *
 * Functions return 0 or an xp_event_fault, and on failure change nothing but *err, which may be
 * NULL. None opens an event or prints. A catalog is for one thread at a time.
 */
#ifndef XP_EVENTS_H
#define XP_EVENTS_H

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef XP_ERROR_DEFINED
#define XP_ERROR_DEFINED
struct xp_error {
	char message[1024];
};
#endif

enum xp_event_fault {
	XP_BAD_SYNTAX = -EINVAL,
	XP_UNKNOWN_NAME = -ENOENT,     /* the message suggests the nearest */
	XP_FOREIGN_NAME = -ENXIO,      /* a name that only unrelated CPUs have */
	XP_NOT_ON_MODEL = -EOPNOTSUPP, /* this CPU cannot count it */
	XP_NO_SENSE = -EDOM,	       /* such as writes to the branch predictor */
	XP_UNDOCUMENTED = -ENOKEY,     /* the name needs XP_ALLOW_UNDOCUMENTED */
	XP_REFUSED = -EBADRQC,	       /* by the kernel; the message says which bits, and why */
	XP_NO_PMU = -ENODEV,
	XP_NO_PERMISSION = -EACCES,
	XP_GROUP_TOO_LARGE = -E2BIG,
	XP_NO_TABLE = -ENODATA, /* nothing is known of this CPU that would decide it */
};

/*
 * One counter to open. Most events need one; on a hybrid CPU an event needs one for each kind of
 * core, and their counts add up. The layout is the same with all kernel headers and releases.
 */
struct xp_event {
	char name[256]; /* in its usual spelling, with its modifiers */
	union {
		/* What to count, the excluded modes, and a period or frequency if one was given. */
		struct perf_event_attr attr;
		uint64_t attr_room[32];
	};

	/* These three live as long as the process, and are never NULL. */
	const char *pmu;  /* its name in sysfs; "" if the kernel chooses */
	const char *cpus; /* the only CPUs that count it, such as "0-7,16"; "" for all */
	const char *unit; /* of a count times `scale`; "" for occurrences */
	double scale;

	uint32_t part;	/* 0; or 1, 2... for the further counters of the event before it */
	uint32_t group; /* 0; or shared by those of one {group}: on each CPU, its first there leads
			 */

	bool modes_chosen;  /* by :u, :k or :h */
	bool most_precise;  /* :P. Lower attr.precise_ip until the kernel accepts it. */
	bool system_only;   /* it counts a whole package: open it on each of `cpus`, with pid -1 */
	bool off_cpu;	    /* a sample weighs the time until its task runs again */
	bool guests_chosen; /* by :G or :H. If not, set attr.exclude_guest where the PMU takes it.
			     */
	uint8_t reserved[59];
};

/* The events of one CPU. */
struct xp_catalog;

enum {
	XP_ALLOW_UNDOCUMENTED = 1
};

/* `cpu` is NULL for this machine, a model such as "zen4", a CPU id, or a PMU of libpfm4. */
int xp_catalog_open(const char *cpu, unsigned flags, struct xp_catalog **result,
		    struct xp_error *err);
void xp_catalog_close(struct xp_catalog *catalog);

/* Encodes a comma list of events and {groups}. Free *events with free(). */
int xp_events_parse(struct xp_catalog *catalog, const char *text, struct xp_event **events,
		    size_t *count, struct xp_error *err);

/*
 * Predicts the kernel's answer from the CPU's rules. On this machine, open the events instead:
 * the kernel has the last word.
 */
int xp_events_check(struct xp_catalog *catalog, const struct xp_event *events, size_t count,
		    struct xp_error *err);

/* Says why perf_event_open(2) failed on `event` with errno `error`. Always returns a fault. */
int xp_event_explain(struct xp_catalog *catalog, const struct xp_event *event, int error,
		     struct xp_error *err);

/* Encodes one event of this machine. On a hybrid CPU it gives the counter of the first PMU. */
int xp_event_parse(const char *text, struct xp_event *result, struct xp_error *err);

/* Whether the event counts nanoseconds. */
bool xp_event_is_clock(const struct perf_event_attr *attr);

bool xp_event_is_cycles(const struct perf_event_attr *attr);

#ifdef __cplusplus
}
#endif

#endif
