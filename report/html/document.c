#include "report/html/document.h"

#include <glib.h>
#include <string.h>

static char *hash_of(const char *text)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)text, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* A "<" can only be in a string, and without one nothing ends the element or starts a comment. */
static void write_data(json_object *data, FILE *out)
{
	const char *at = json_object_to_json_string_ext(data, JSON_C_TO_STRING_NOSLASHESCAPE);

	for (const char *end; (end = strchr(at, '<')); at = end + 1) {
		fwrite(at, 1, (size_t)(end - at), out);
		fputs("\\u003c", out);
	}
	fputs(at, out);
}

/* The policy lets the browser run this very script and style, and fetch nothing. */
void xp_page_write_document(json_object *data, FILE *out)
{
	g_autofree char *script = hash_of(xp_page_js), *style = hash_of(xp_page_css);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
		"form-action 'none'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>xprof</title>\n"
		"<style>%s</style>\n</head>\n<body>\n%s"
		"<script type=\"application/json\" id=\"data\">",
		script, style, xp_page_css, xp_page_html);
	write_data(data, out);
	fprintf(out, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n",
		xp_page_js);
	json_object_put(data);
}
