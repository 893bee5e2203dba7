/* Who had a part in the waits of a view's line: the functions that waited, and their wakers. */
#ifndef XP_REPORT_VIEWS_PARTIES_H
#define XP_REPORT_VIEWS_PARTIES_H

#include "libbase/json.h"
#include "report/model/selection.h"

enum xp_party_role {
	XP_WAITERS,
	XP_WAKERS,
	XP_PARTY_ROLES
};

struct xp_parties;

/* Borrows `selection`, which was made with `options`. NULL if it has no waits with details. */
struct xp_parties *xp_parties_new(const struct xp_selection *selection,
				  struct xp_selection_options options);
void xp_parties_free(struct xp_parties *parties);

/* Counts one of that selection's stacks for a line, whose *number is 0 until it has had a wait. */
void xp_parties_add(struct xp_parties *parties, uint32_t *number, const struct xp_stack *stack);

/* As "rebuild 90%, flush 10%", with at most so many; or NULL. Free it with g_free(). */
char *xp_parties_text(struct xp_parties *parties, uint32_t number, enum xp_party_role role,
		      guint most);

/* Puts the list "waiters" or "wakers", unless it would be empty. */
void xp_parties_put(json_object *row, struct xp_parties *parties, uint32_t number,
		    enum xp_party_role role);

#endif
