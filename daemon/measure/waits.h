/* Follows threads off their CPUs and back, and credits that time to the stack that waited. */
#ifndef XP_DAEMON_MEASURE_WAITS_H
#define XP_DAEMON_MEASURE_WAITS_H

#include "daemon/measure/measure.h"

struct xp_event_measure *xp_waits_new(const struct xp_event_measure_setup *setup);

#endif
