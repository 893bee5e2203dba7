/* A report as JSON values, which JSON, CSV and XML print; doc/report.md describes the keys. */
#ifndef XP_REPORT_VIEWS_DOCUMENT_H
#define XP_REPORT_VIEWS_DOCUMENT_H

#include "libbase/json.h"
#include "report/views/view.h"

/* A column that is no key: the number by which a `parent` names a row. */
#define XP_DOCUMENT_INDEX "index"

struct xp_document {
	const char *view;  /* "table", "tree", "callers", "callees", "timeline" or "missing" */
	const char *noun;  /* what a row is */
	json_object *head; /* what comes before the rows */
	char **columns;	   /* every key that a row may have; "a.b" for the key b of its object a */
	GArray *items;	   /* one for each row */

	/* A new object. Rows are made one at a time, as each takes a kilobyte of memory. */
	json_object *(*row)(const struct xp_document *document, guint index);
	const void *source;
};

/* Borrows the view. */
void xp_document_of_view(struct xp_document *document, const struct xp_view *view);
void xp_document_clear(struct xp_document *document);

/* Adds what tells the line apart from others. */
void xp_json_put_keys(json_object *row, const struct xp_view *view, const struct xp_line *line);

/* Appends the names of those keys, each after a space. */
void xp_document_add_key_columns(GString *columns, unsigned keys);

/* Those that tell a runtime's namesakes apart, if it has any runtime. They come last. */
void xp_document_add_runtime_columns(GString *columns, const struct xp_view *view);

typedef void xp_document_printer(const struct xp_document *document, FILE *out);

xp_document_printer xp_json_print; /* with a row to a line */
xp_document_printer xp_csv_print;  /* the rows alone, under a line of column names */
xp_document_printer xp_xml_print;  /* after xp_xml_load(); report.xsd describes it */

#endif
