/* What OProfile calls a profile's events, applications, binaries and symbols. */
#ifndef XP_COMPAT_REPORTS_NAMING_H
#define XP_COMPAT_REPORTS_NAMING_H

#include "compat/notes.h"
#include "compat/reports/options.h"
#include "report/model/selection.h"

#define XP_OP_NO_SYMBOLS "(no symbols)"

struct xp_op_named_event {
	struct xp_op_label label;
	const char *xml_name; /* the label's, as XML's rule for names allows it */
	uint64_t count;
};

/* Names are the profile's strings, so equal ones have one address. They may hold any bytes. */
struct xp_op_naming {
	struct xp_profile *profile;
	const struct xp_selection *selection; /* of that */
	struct xp_op_setup setup;
	struct xp_op_named_event *events;
	const char **apps; /* by context */

	/* Private. */
	const char **images; /* NULL for one whose name depends on the process */
	GHashTable *anonymous;
	GPtrArray *symbols;
	enum xp_op_demangle demangle;
};

/* The profile needs its tasks and programs. */
void xp_op_naming_init(struct xp_op_naming *naming, struct xp_profile *profile,
		       const struct xp_selection *selection, enum xp_op_demangle demangle);

const char *xp_op_image_name(struct xp_op_naming *naming, uint32_t place, uint32_t context);

/* Of a function, or for XP_NONE of all that have no name. */
const char *xp_op_symbol_name(struct xp_op_naming *naming, uint32_t function);

/* Writes a line that has such names as printable text, and ends it. */
void xp_op_put_line(FILE *out, const char *format, ...) XP_PRINTF(2);

/* The function at a place, or XP_NONE if it has no name. */
static inline uint32_t xp_op_function_at(const struct xp_selection *selection, uint32_t place)
{
	uint32_t function = XP_PLACE(selection, place)->function;

	return XP_FUNCTION(selection, function)->unresolved ? XP_NONE : function;
}

#endif
