#include "daemon/stack/slowdown.h"

#include "libbase/clock.h"

#define REVIEW_NS (40 * XP_MS)
#define UNWATCHED_NS (400 * XP_MS) /* a longer time without a review had no breakpoint */
#define COST_FACTOR 20
#define CREDIT_NS XP_SECOND
#define USER_PER_SYSTEM 2
#define MOST_SPARE_NS (50 * XP_MS) /* the kernel tells the times in ticks */

void xp_slowdown_note(struct xp_slowdown *slowdown, const struct xp_user_stack *stack)
{
	if (stack->sample->mode != XP_MODE_USER || stack->frames->count == stack->leaf)
		return;
	slowdown->samples++;
	slowdown->strings += xp_frame_is_in_string(stack->rules,
						   &stack->frames->frame[stack->leaf]);
}

static void charge(struct xp_slowdown *slowdown, uint64_t user_ns, uint64_t system_ns,
		   uint64_t now_ns)
{
	uint64_t allowed_ns = slowdown->spare_ns + user_ns / USER_PER_SYSTEM;
	uint64_t usual_ns = MIN(system_ns, allowed_ns);
	uint64_t lost_ns = system_ns - usual_ns +
			   user_ns * slowdown->strings / MAX(slowdown->samples, 1);

	slowdown->spare_ns = MIN(allowed_ns - usual_ns, MOST_SPARE_NS);
	slowdown->paid_ns = MAX(slowdown->paid_ns, now_ns) + lost_ns * COST_FACTOR;
}

bool xp_slowdown_is_too_great(struct xp_slowdown *slowdown, const struct xp_stack_watcher *watcher,
			      uint32_t tid, uint64_t now_ns)
{
	uint64_t user_ns, system_ns;

	if (slowdown->paid_ns > now_ns + CREDIT_NS)
		return true;
	if (now_ns < slowdown->reviewed_ns + REVIEW_NS)
		return false;
	watcher->cpu_times(tid, &user_ns, &system_ns);
	if (!slowdown->reviewed_ns)
		slowdown->spare_ns = MOST_SPARE_NS;
	else if (now_ns < slowdown->reviewed_ns + UNWATCHED_NS && user_ns >= slowdown->user_ns &&
		 system_ns >= slowdown->system_ns)
		charge(slowdown, user_ns - slowdown->user_ns, system_ns - slowdown->system_ns,
		       now_ns);
	*slowdown = (struct xp_slowdown){ slowdown->paid_ns, now_ns, user_ns, system_ns,
					  .spare_ns = slowdown->spare_ns };
	return slowdown->paid_ns > now_ns + CREDIT_NS;
}
