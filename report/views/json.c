#include "report/views/document.h"

void xp_json_print(const struct xp_document *document, FILE *out)
{
	json_object_iter member;

	xp_json_write(out, "{\"schema\":", xp_json_count(XP_JSON_SCHEMA));
	json_object_object_foreachC(document->head, member)
	{
		fprintf(out, ",\n\"%s\":", member.key);
		xp_json_write(out, "", json_object_get(member.val));
	}
	fputs(",\n\"rows\":[", out);
	for (guint i = 0; i < document->items->len; i++)
		xp_json_write(out, i ? ",\n" : "\n", document->row(document, i));
	fputs("\n]}\n", out);
}
