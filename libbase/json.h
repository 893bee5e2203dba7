/* Values for json-c, as every command writes them. */
#ifndef XP_BASE_JSON_H
#define XP_BASE_JSON_H

#include <glib.h>
#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
	XP_JSON_SCHEMA = 1
};

/* Takes over `value`, which is null if NULL. `key` must outlive the object. */
void xp_json_put(json_object *object, const char *key, json_object *value);

/* From any bytes; null for NULL. */
json_object *xp_json_text(const char *bytes);
json_object *xp_json_texts(const GPtrArray *texts);

json_object *xp_json_count(uint64_t value);

/* As a string: JSON's usual readers keep only 53 bits of a number. */
json_object *xp_json_hex(uint64_t value);

/* Null if it is not finite. */
json_object *xp_json_real(double value);

json_object *xp_json_bool(bool value);

/* Takes over `value`. */
void xp_json_write(FILE *out, const char *before, json_object *value);

#endif
