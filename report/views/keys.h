/* What samples are grouped by: the keys of --by. */
#ifndef XP_REPORT_VIEWS_KEYS_H
#define XP_REPORT_VIEWS_KEYS_H

#include "libbase/error.h"
#include "report/model/selection.h"

/* In the order of their columns. Those from XP_BY_IMAGE on belong to a frame, not to a sample. */
enum xp_by {
	XP_BY_EVENT,
	XP_BY_HOST,
	XP_BY_CPU,
	XP_BY_CGROUP,
	XP_BY_PID,
	XP_BY_COMMAND,
	XP_BY_THREAD,
	XP_BY_CACHE_LINE,
	XP_BY_MEMORY,
	XP_BY_DATA,
	XP_BY_LOCK,
	XP_BY_IMAGE,
	XP_BY_ADDRESS,
	XP_BY_FILE,
	XP_BY_LINE,
	XP_BY_SYMBOL,
	XP_BY_BRANCH, /* its column is the target; the keys of a frame tell of the branch itself */
	XP_BY_COUNT,
};

#define XP_KEY(by) (1U << (by))
#define XP_SOURCE_KEYS (XP_KEY(XP_BY_FILE) | XP_KEY(XP_BY_LINE))
#define XP_FRAME_KEYS \
	(XP_KEY(XP_BY_IMAGE) | XP_KEY(XP_BY_ADDRESS) | XP_SOURCE_KEYS | XP_KEY(XP_BY_SYMBOL))

#define XP_DATA_KEYS (XP_KEY(XP_BY_CACHE_LINE) | XP_KEY(XP_BY_MEMORY) | XP_KEY(XP_BY_DATA))
#define XP_DETAIL_KEYS (XP_DATA_KEYS | XP_KEY(XP_BY_LOCK) | XP_KEY(XP_BY_BRANCH))

const char *xp_key_name(enum xp_by by);
const char *xp_key_title(enum xp_by by); /* of its column */

/* A pid is shown with its command. */
static inline unsigned xp_keys_shown(unsigned keys)
{
	return keys & XP_KEY(XP_BY_PID) ? keys | XP_KEY(XP_BY_COMMAND) : keys;
}

/* Sets a bit in *result for each name, and for each key that those imply. */
int xp_keys_parse(char *const *names, unsigned *result, struct xp_error *err);

/* The same, with the keys of data, locks and branches, which only a report takes. */
int xp_keys_parse_all(char *const *names, unsigned *result, struct xp_error *err);

/* `needs`, with all that grouping by these keys takes. */
struct xp_needs xp_keys_need(unsigned keys, struct xp_needs needs);

/* Numbers what the keys tell apart. */
struct xp_grouping {
	const struct xp_selection *selection;
	unsigned keys;
	uint32_t *of_place;	 /* the number of a frame */
	uint32_t *of_context;	 /* the number of a process or thread, under one name */
	uint32_t *first_context; /* for each of those */
	uint32_t *of_detail;	 /* the number of an access or a jump; NULL without such keys */
	struct xp_interner locks, groups;
};

/* The profile was loaded with what the keys need. */
void xp_grouping_init(struct xp_grouping *grouping, const struct xp_selection *selection,
		      unsigned keys);
void xp_grouping_clear(struct xp_grouping *grouping);

/* Events stay apart, unless a metric joins them. */
static inline bool xp_grouping_parts_events(const struct xp_grouping *grouping)
{
	return !grouping->selection->metric || (grouping->keys & XP_KEY(XP_BY_EVENT));
}

/* The number of a sample's group. */
uint32_t xp_grouping_group(struct xp_grouping *grouping, const struct xp_stack *stack);

/* The context to take a group's labels from. */
static inline uint32_t xp_grouping_context(const struct xp_grouping *grouping,
					   const struct xp_stack *stack)
{
	return grouping->first_context[grouping->of_context[stack->context]];
}

#endif
