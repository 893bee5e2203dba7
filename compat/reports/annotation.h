/* What opannotate adds to a listing: the counts in its margin, and the comments. */
#ifndef XP_COMPAT_REPORTS_ANNOTATION_H
#define XP_COMPAT_REPORTS_ANNOTATION_H

#include "compat/reports/rows.h"
#include "report/symbols/source_files.h"

struct xp_op_annotation {
	struct xp_op_samples *samples;
	const struct xp_op_rows *rows; /* of symbols */
	struct xp_source_options sources;
	int source, assembly;				  /* popt's to set */
	char **objdump_arguments;			  /* NULL unless objdump is to be run */
	const GPtrArray *included_files, *excluded_files; /* globs */
};

/* The counts at each of some keys. Set `columns` and zero the rest; see xp_op_tallies_clear(). */
struct xp_op_tallies {
	const struct xp_op_columns *columns;
	struct xp_interner keys;
	GPtrArray *counts;
};

/* Zeros until something is added. */
uint64_t *xp_op_tallies_at(struct xp_op_tallies *tallies, uint64_t a, uint64_t b);
void xp_op_tallies_add(struct xp_op_tallies *tallies, uint64_t a, uint64_t b, uint32_t stack);
void xp_op_tallies_clear(struct xp_op_tallies *tallies);

bool xp_op_has_counts(const struct xp_op_annotation *annotation, const uint64_t *counts);

/* Each count with its share. */
void xp_op_put_counts(const struct xp_op_annotation *annotation, const uint64_t *counts, FILE *out);

/* Those and a colon; for NULL or zeros, blanks and a colon. */
void xp_op_put_margin(const struct xp_op_annotation *annotation, const uint64_t *counts, FILE *out);

void xp_op_put_total(const struct xp_op_annotation *annotation, const char *symbol,
		     const uint64_t *counts, FILE *out);

/* The command line, the CPU and the events. */
void xp_op_put_preface(const struct xp_op_annotation *annotation, FILE *out);

/* The lines of a source, or NULL. Tells on stderr what is wrong with it. */
GPtrArray *xp_op_read_source(const struct xp_op_annotation *annotation, uint32_t image,
			     const char *path);

/* The two kinds of listing. Once in a process. */
int xp_op_annotate_source(const struct xp_op_annotation *annotation, struct xp_error *err);
int xp_op_annotate_assembly(const struct xp_op_annotation *annotation, struct xp_error *err);

#endif
