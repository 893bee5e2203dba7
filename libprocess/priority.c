#include "libprocess/priority.h"

#include <sys/resource.h>

enum {
	COLLECTOR_NICE = -15
};

void xp_priority_raise(struct xp_priority *priority, bool real_time)
{
	*priority = (struct xp_priority){ .raised = true,
					  .policy = sched_getscheduler(0),
					  .nice = getpriority(PRIO_PROCESS, 0) };
	sched_getparam(0, &priority->param);
	if (real_time && !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return;
	if (!sched_setscheduler(0, priority->policy, &(struct sched_param){ 0 }))
		setpriority(PRIO_PROCESS, 0, COLLECTOR_NICE);
}

void xp_priority_restore(struct xp_priority *priority)
{
	if (!priority->raised)
		return;
	priority->raised = false;
	sched_setscheduler(0, priority->policy, &priority->param);
	setpriority(PRIO_PROCESS, 0, priority->nice);
}
