#include "libbase/json.h"

#include <inttypes.h>
#include <math.h>

#include "libbase/text.h"

void xp_json_put(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

json_object *xp_json_text(const char *bytes)
{
	g_autofree char *valid = bytes ? g_utf8_make_valid(bytes, -1) : NULL;

	return valid ? json_object_new_string(valid) : NULL;
}

json_object *xp_json_texts(const GPtrArray *texts)
{
	json_object *array = json_object_new_array();

	for (guint i = 0; i < texts->len; i++)
		json_object_array_add(array, xp_json_text(texts->pdata[i]));
	return array;
}

json_object *xp_json_count(uint64_t value)
{
	return json_object_new_uint64(value);
}

json_object *xp_json_hex(uint64_t value)
{
	char digits[24];

	snprintf(digits, sizeof(digits), "0x%" PRIx64, value);
	return json_object_new_string(digits);
}

json_object *xp_json_real(double value)
{
	return isfinite(value) ? json_object_new_double_s(value, xp_text_plain(value).text) : NULL;
}

json_object *xp_json_bool(bool value)
{
	return json_object_new_boolean(value);
}

void xp_json_write(FILE *out, const char *before, json_object *value)
{
	fputs(before, out);
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(value);
}
