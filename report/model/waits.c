#include "report/model/waits.h"

#include <string.h>

#include "libbase/text.h"
#include "report/model/machinery.h"
#include "report/model/weigh.h"

/* A thread that ran for less of its time is only idle. */
#define LEAST_BUSY 0.01

static bool is_scheduler(const struct xp_selection *selection, uint32_t place)
{
	const struct xp_function *function = XP_FUNCTION_AT(selection, place);
	const char *name = function->symbol + strspn(function->symbol, "_");

	return xp_image_is_kernel(XP_IMAGE(selection, function->image)) &&
	       (g_str_has_prefix(name, "schedule") || g_str_has_prefix(name, "io_schedule") ||
		g_str_has_prefix(name, "preempt_schedule") || g_str_has_prefix(name, "perf_"));
}

static bool is_wait_with_callers(const struct xp_profile *profile, const struct xp_stack *stack)
{
	return stack->caller && xp_stack_is_wait(profile, stack);
}

bool xp_waits_have_callers(const struct xp_profile *profile, const struct xp_metric *metric)
{
	if (xp_profile_has_heap(profile))
		return profile->has_callers;
	for (guint i = 0; i < profile->stacks->len; i++)
		if (is_wait_with_callers(profile, XP_STACK(profile, i)) &&
		    (!metric || xp_weigh_term(profile, metric, XP_STACK(profile, i)->event)))
			return true;
	return false;
}

void xp_waits_class(struct xp_selection *selection, struct xp_wait_classer *classer)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);

	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack *stack = XP_AT(stacks, xp_stack, i);

		if (xp_stack_is_wait(selection->profile, stack))
			stack->wait_kind = xp_wait_kind_of(classer, stack);
	}
}

void xp_waits_keep_locks(struct xp_selection *selection, struct xp_wait_classer *classer)
{
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	guint kept = 0;

	for (guint i = 0; i < stacks->len; i++) {
		struct xp_stack stack = *XP_STACK(selection, i);

		if (xp_stack_is_wait(selection->profile, &stack) &&
		    xp_wait_is_on_futex(classer, &stack))
			*XP_AT(stacks, xp_stack, kept++) = stack;
	}
	g_array_set_size(stacks, kept);
}

struct thread_times {
	double running, all;
};

static uint32_t thread_of(struct xp_interner *threads, const struct xp_profile *profile,
			  const struct xp_stack *stack)
{
	const struct xp_context_info *context = XP_CONTEXT(profile, stack->context);

	return xp_intern(threads, context->pid << 32 | context->tid, context->birth);
}

/* By thread_of(). Without a clock's samples, every thread counts as busy. */
static struct thread_times *time_threads(const struct xp_profile *profile,
					 struct xp_interner *threads)
{
	uint32_t clock = xp_profile_event_of_kind(profile, XP_KIND_CPU_TIME);
	uint32_t waits = xp_profile_event_of_kind(profile, XP_KIND_OFF_CPU);
	struct thread_times *times = g_new0(struct thread_times, profile->contexts->len);

	for (guint i = 0; clock != XP_NONE && i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(profile, i);
		struct thread_times *own = &times[thread_of(threads, profile, stack)];

		own->running += stack->event == clock ? stack->sum.gross : 0;
		own->all += stack->event == clock || stack->event == waits ? stack->sum.gross : 0;
	}
	return times;
}

void xp_waits_hide_idle(struct xp_selection *selection)
{
	const struct xp_profile *profile = selection->profile;
	GArray *stacks = xp_selection_unshare(selection, &selection->stacks);
	GArray *events = xp_selection_unshare(selection, &selection->events);
	uint32_t waits = xp_profile_event_of_kind(profile, XP_KIND_OFF_CPU);
	XP_AUTO_INTERNER threads = { 0 };
	g_autofree struct thread_times *times = time_threads(profile, &threads);
	double hidden_ns = 0;
	guint kept = 0;

	for (guint i = 0; i < stacks->len; i++) {
		const struct xp_stack stack = *XP_STACK(selection, i);
		const struct thread_times *own = &times[thread_of(&threads, profile, &stack)];
		const struct xp_sum undoing = xp_sum_undoing(&stack.sum);

		if (xp_wait_facts[stack.wait_kind].idleness <
		    (own->running < LEAST_BUSY * own->all ? XP_IDLE_IF_THREAD_IS :
							    XP_ALWAYS_IDLE)) {
			*XP_AT(stacks, xp_stack, kept++) = stack;
			continue;
		}
		xp_sum_add(&XP_AT(events, xp_profile_event, stack.event)->grand_total.all,
			   &undoing);
		hidden_ns += stack.event == waits ? stack.sum.gross : 0;
	}
	g_array_set_size(stacks, kept);
	xp_texts_add(selection->caveats, "--hide-idle leaves out %s of waiting for work.",
		     xp_text_signed_duration(hidden_ns).text);
}

/* Folding then drops the runtime's own frames, up to the function that had to wait. */
static void name_runtimes_lock(struct xp_selection *selection, struct xp_stack *stack)
{
	while (stack->caller &&
	       !xp_image_language(
		       &XP_IMAGE_AT(selection, XP_NODE(selection, stack->caller)->location)->info))
		stack->caller = XP_NODE(selection, stack->caller)->parent;
	stack->place = xp_selection_state(selection, stack->wait_kind == XP_WAIT_GIL ?
							     "[waiting for the GIL]" :
							     "[waiting for a Java monitor]");
}

void xp_waits_trim(struct xp_selection *selection)
{
	for (guint i = 0; i < selection->stacks->len; i++) {
		struct xp_stack *stack;

		if (!is_wait_with_callers(selection->profile, XP_STACK(selection, i)))
			continue;
		stack = XP_AT(xp_selection_unshare(selection, &selection->stacks), xp_stack, i);
		while (xp_image_is_state(XP_IMAGE_AT(selection, stack->place)) && stack->caller &&
		       is_scheduler(selection, XP_NODE(selection, stack->caller)->location))
			stack->caller = XP_NODE(selection, stack->caller)->parent;
		while (stack->caller && is_scheduler(selection, stack->place))
			xp_stack_drop_leaf(selection, stack);
		if ((stack->wait_kind == XP_WAIT_GIL || stack->wait_kind == XP_WAIT_MONITOR) &&
		    selection->frames <= XP_FRAMES_RUNTIME &&
		    xp_profile_has_runtimes(selection->profile))
			name_runtimes_lock(selection, stack);
	}
}
