#include "daemon/stack/runtime/python/codes.h"

#include "daemon/stack/runtime/python/build.h"
#include "daemon/stack/runtime/python/lines.h"

enum {
	ESCAPED_BYTES = 0xdc80 /* Python keeps a path's bytes that are not UTF-8 from here on */
};

struct text {
	struct xp_cursor bytes;
	unsigned width;
};

void xp_python_codes_init(struct xp_python_codes *codes)
{
	*codes = (struct xp_python_codes){
		.codes = g_array_new(FALSE, TRUE, sizeof(struct xp_python_code)),
		.spans = g_array_new(FALSE, FALSE, sizeof(struct xp_python_span))
	};
}

void xp_python_codes_clear(struct xp_python_codes *codes)
{
	xp_interner_clear(&codes->numbers);
	g_array_unref(codes->codes);
	g_array_unref(codes->spans);
}

/* Arrays grow by doubling. */
size_t xp_python_codes_bytes(const struct xp_python_codes *codes)
{
	return codes->numbers.capacity *
		       (2 * sizeof(struct xp_key) + sizeof(struct xp_python_code)) +
	       2 * sizeof(struct xp_python_span) * codes->spans->len;
}

const struct xp_python_code *xp_python_codes_find(const struct xp_python_codes *codes,
						  uint64_t fingerprint)
{
	uint32_t number = xp_interner_find(&codes->numbers, fingerprint, 0);

	return number == UINT32_MAX ? NULL :
				      &g_array_index(codes->codes, struct xp_python_code, number);
}

static struct xp_python_code *place_of(struct xp_python_codes *codes, uint64_t fingerprint)
{
	uint32_t number = xp_intern(&codes->numbers, fingerprint, 0);

	g_array_set_size(codes->codes, codes->numbers.count);
	return &g_array_index(codes->codes, struct xp_python_code, number);
}

void xp_python_codes_add_freed(struct xp_python_codes *codes, uint64_t fingerprint)
{
	place_of(codes, fingerprint);
}

/* A string holds code points, in 1, 2 or 4 bytes each. */
static char *as_utf8(struct text text)
{
	GString *utf8 = g_string_sized_new(xp_cursor_left(&text.bytes));

	while (text.width && xp_cursor_left(&text.bytes)) {
		gunichar point = (gunichar)xp_cursor_fixed(&text.bytes, text.width, false);

		if (point - ESCAPED_BYTES < 128)
			g_string_append_c(utf8, (char)point);
		else
			g_string_append_unichar(utf8, point);
	}
	return g_string_free(utf8, FALSE);
}

static void learn(struct xp_python_codes *codes, const struct xp_vm *vm,
		  const struct xp_python_item *item, const struct text *texts)
{
	struct xp_python_code *code = place_of(codes, item->fingerprint);
	g_autofree char *name = NULL, *file = NULL;

	if (code->function)
		return;
	name = as_utf8(texts[XP_PYTHON_NAME]);
	file = as_utf8(texts[XP_PYTHON_FILE]);
	code->first_line = (uint32_t)MAX(item->value, 0);
	code->function = xp_vm_function(vm, name, file, code->first_line);
	/* From 3.13 such a frame is the caller of an __init__. */
	code->is_hidden = !code->first_line && !strcmp(name, file);
	code->first_span = codes->spans->len;
	xp_python_decode_lines(xp_python_build_of(vm)->order.layout.minor,
			       texts[XP_PYTHON_LINES].bytes, code->first_line, codes->spans);
	code->end_span = codes->spans->len;
}

const struct xp_python_item *xp_python_codes_next(struct xp_python_codes *codes,
						  const struct xp_vm *vm, struct xp_cursor *reading)
{
	struct text texts[XP_PYTHON_CODE] = { 0 };
	const struct xp_python_item *item;

	while ((item = xp_cursor_take(reading, sizeof(*item))) && item->kind <= XP_PYTHON_CODE) {
		size_t size = (uint32_t)item->value;
		const void *bytes;

		if (item->kind == XP_PYTHON_CODE)
			learn(codes, vm, item, texts);
		else if ((bytes = xp_cursor_take(reading, (size + 7) & ~7UL)))
			texts[item->kind] = (struct text){ xp_cursor_over(bytes, size),
							   item->width };
	}
	return item;
}

uint32_t xp_python_code_line(const struct xp_python_codes *codes, const struct xp_python_code *code,
			     int32_t offset)
{
	if (offset < 0)
		return code->first_line;
	return xp_python_line_at(codes->spans, code->first_span, code->end_span, (uint32_t)offset);
}
