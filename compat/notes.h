/* What operf attaches to a session, for the reports to give in OProfile's terms. */
#ifndef XP_COMPAT_NOTES_H
#define XP_COMPAT_NOTES_H

#include <glib.h>

#include "libsession/format.h"

#define XP_OP_DEFAULT_DIR "oprofile_data"
#define XP_OP_SYSTEM_DIR "/var/lib/oprofile"

struct xp_op_setup {
	const char *cpu_title; /* as `ophelp -r` prints it */
	const char *cpu_type;  /* such as "ppc64/power8" */
	uint64_t mhz;
	bool separate_threads, separate_cpus;
	const char *vmlinux; /* an absolute path, or NULL */
};

struct xp_op_label {
	const char *name;  /* of the event that was really sampled, without a mask or modes */
	const char *asked; /* the name that the user gave, if that one stands in for it; or NULL */
	const char *text;
	uint64_t mask;
	const char *mask_text;
};

/* These add to `notes` (struct xp_note), with copies that last. `event` is as it is stored. */
void xp_op_setup_put(const struct xp_op_setup *setup, GArray *notes);
void xp_op_label_put(const struct xp_op_label *label, const char *event, GArray *notes);

/* These borrow from `notes`, a table of keys, and change only what it has. */
void xp_op_setup_get(GHashTable *notes, struct xp_op_setup *setup);
void xp_op_label_get(GHashTable *notes, const char *event, struct xp_op_label *label);

/* Where the sessions of a --session-dir are: see xp_layout_resolve(). Free it with g_free(). */
char *xp_op_samples_dir(const char *session_dir);

#endif
