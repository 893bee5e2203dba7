#include "daemon/run/privilege.h"

#include <sys/capability.h>
#include <sys/prctl.h>

#include "daemon/source/perf/plan.h"

#define BIT(capability) (1ULL << (capability))
#define NEEDED                                                                                   \
	(BIT(CAP_PERFMON) | BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) | \
	 BIT(CAP_CHECKPOINT_RESTORE) | BIT(CAP_SYSLOG))

static int keep_only(cap_flag_t set, uint64_t kept)
{
	cap_t own = cap_get_proc();
	int result;

	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (!(kept & BIT(capability)))
			cap_set_flag(own, set, 1, &capability, CAP_CLEAR);
	result = cap_set_proc(own) ? -errno : 0;
	cap_free(own);
	return result;
}

int xp_privilege_drop(struct xp_error *err)
{
	uint64_t kept = NEEDED;
	cap_t before = cap_get_proc();
	int result;

	/* Before Linux 5.9, and at Debian's perf_event_paranoid=3, nothing less will do. */
	keep_only(CAP_EFFECTIVE, kept);
	if (cap_max_bits() <= CAP_CHECKPOINT_RESTORE || !xp_plan_may_watch_cpus())
		kept |= BIT(CAP_SYS_ADMIN);
	cap_set_proc(before);
	cap_free(before);

	/* Without CAP_SETPCAP this fails; no_new_privs then does its job. */
	for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
		if (!(kept & BIT(capability)))
			cap_drop_bound(capability);
	result = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ? -errno : keep_only(CAP_INHERITABLE, 0);
	if (!result)
		result = keep_only(CAP_EFFECTIVE, kept);
	if (!result)
		result = keep_only(CAP_PERMITTED, kept);
	return result ? xp_fail(err, result, "cannot give up privileges") : 0;
}
