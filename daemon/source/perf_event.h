/* Puts perf's events and samples, from a ring or a file, into the collector's terms. */
#ifndef XP_DAEMON_SOURCE_PERF_EVENT_H
#define XP_DAEMON_SOURCE_PERF_EVENT_H

#include "daemon/sample.h"
#include "libsession/event_kind.h"

/* Whether it asks for data addresses, and is of a kind that has them. */
bool xp_perf_gives_addresses(const struct perf_event_attr *attr);

/* All but its number and its name. `kind` is NULL unless the attributes fail to show it. */
struct xp_event_info xp_perf_event_info(const struct perf_event_attr *attr,
					const struct xp_event_kind *kind);

/* All but its event and its observer. `machine` is the kernel's. It borrows from `record`. */
void xp_perf_sample(const struct perf_event_attr *attr, const struct xp_record *record,
		    uint16_t machine, struct xp_sample *sample);

#endif
