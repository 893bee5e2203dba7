#include "report/views/document.h"

#include <string.h>

#include "libbase/text.h"

static json_object *value_at(json_object *row, const char *column)
{
	const char *dot = strchr(column, '.');
	g_autofree char *outer = dot ? g_strndup(column, (gsize)(dot - column)) : NULL;

	if (outer)
		row = json_object_object_get(row, outer);
	return json_object_object_get(row, dot ? dot + 1 : column);
}

/* A list becomes "a; b", and an object the values "a: b". */
static void flatten(json_object *value, GString *text)
{
	const char *separator = "";
	json_object_iter member;

	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(value); i++)
			flatten(json_object_array_get_idx(value, i),
				g_string_append(text, i ? "; " : ""));
	} else if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, member)
		{
			flatten(member.val, g_string_append(text, separator));
			separator = ": ";
		}
	} else if (value) {
		g_string_append(text, json_object_get_string(value));
	}
}

/* Only text is guarded against being read as a formula, so a negative number stays a number. */
static void put_field(json_object *value, GString *scratch, FILE *out)
{
	g_autofree char *quoted = NULL;

	flatten(value, g_string_truncate(scratch, 0));
	if (!json_object_is_type(value, json_type_int) &&
	    !json_object_is_type(value, json_type_double))
		quoted = xp_text_csv(scratch->str);
	fputs(quoted ? quoted : scratch->str, out);
}

void xp_csv_print(const struct xp_document *document, FILE *out)
{
	g_autofree char *names = g_strjoinv(",", document->columns);
	g_autoptr(GString) scratch = g_string_new(NULL);

	fprintf(out, "%s\n", names);
	for (guint i = 0; i < document->items->len; i++) {
		json_object *row = document->row(document, i);

		xp_json_put(row, XP_DOCUMENT_INDEX, xp_json_count(i));
		for (char **column = document->columns; *column; column++) {
			put_field(value_at(row, *column), scratch, out);
			fputc(column[1] ? ',' : '\n', out);
		}
		json_object_put(row);
	}
}
