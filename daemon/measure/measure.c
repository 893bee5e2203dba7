#include "daemon/measure/measure.h"

#include "libsession/event_kind.h"

struct xp_event_measure *xp_event_measure_new(const struct xp_event_measure_setup *setup)
{
	switch (xp_event_kind(setup->event)->pairing) {
	case XP_PAIRED_WITH_SWITCH:
		return xp_waits_new(setup);
	case XP_UNPAIRED:
		break;
	}
	return NULL;
}
