/* Functions as the user knows them: by name and by colour. */
#ifndef XP_REPORT_BROWSE_FUNCTIONS_H
#define XP_REPORT_BROWSE_FUNCTIONS_H

#include "report/browse/screen.h"
#include "report/model/selection.h"

/* A function, in a form that outlasts its profile. A zeroed struct is none. */
struct xp_function_ref {
	char *name;
	char *image; /* its path; NULL for any */
	uint64_t start;
};

/* A frame that is selected; or with a NULL selection, none. */
struct xp_spot {
	const struct xp_selection *selection;
	uint32_t place;
};

struct xp_function_ref xp_function_ref_at(struct xp_spot spot);
struct xp_function_ref xp_function_ref_copy(const struct xp_function_ref *ref);
void xp_function_ref_clear(struct xp_function_ref *ref);

bool xp_function_ref_is(const struct xp_function_ref *ref, const struct xp_selection *selection,
			uint32_t function);

/* For each place, whether its function's name has the text, in any case. Free it with g_free(). */
bool *xp_places_containing(const struct xp_selection *selection, const char *text);

/* The same for a function in every view. */
enum xp_fill xp_fill_at(struct xp_spot spot);

/*
 * A name for so many columns. One with scopes loses those from the left, since its last part says
 * most. That part is not shortened below `least` columns. Free it with g_free().
 */
char *xp_name_fit(const char *name, int width, int least);

#endif
