#include "daemon/stack/runtime/jit/announcement.h"

#include <errno.h>
#include <glib.h>

#include "libbase/cursor.h"

#define DUMP_MAGIC 0x4a695444
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	DUMP_OWN_CLOCK = 1, /* a flag of the header */
	DUMP_LOAD = 0,
	DUMP_MOVE = 1,
	DUMP_KINDS = 256, /* five are defined, so what lies beyond this is no record */
	RECORD_HEADER_BYTES = 16,
};

/* Reads a number and the blanks after it. The line ends in a newline, which stops both. */
static bool hex_field(const char **at, uint64_t *value)
{
	char *end;

	*at += strspn(*at, " \t");
	if (!g_ascii_isxdigit(**at))
		return false;
	*value = g_ascii_strtoull(*at, &end, 16);
	*at = end + strspn(end, " \t");
	return *at > end;
}

int64_t xp_perf_map_line(const char *bytes, size_t size, struct xp_announcement *code)
{
	const char *end = memchr(bytes, '\n', size), *at = bytes;
	struct xp_announcement line = { 0 };

	*code = line;
	if (!end)
		return 0;
	at += strspn(at, BYTE_ORDER_MARK);
	if (hex_field(&at, &line.start) && hex_field(&at, &line.size)) {
		line.name = at;
		line.name_length = strnlen(at, (size_t)(end - at));
		while (line.name_length && g_ascii_isspace(at[line.name_length - 1]))
			line.name_length--;
		*code = line;
	}
	return end - bytes + 1;
}

int64_t xp_dump_header(const char *bytes, size_t size, bool *timed)
{
	struct xp_cursor cur = xp_cursor_over(bytes, size);
	uint32_t magic = xp_cursor_u32(&cur), length;

	xp_cursor_take(&cur, 4); /* the version */
	length = xp_cursor_u32(&cur);
	xp_cursor_take(&cur, 20); /* the machine, the pid and the time */
	*timed = !(xp_cursor_u64(&cur) & DUMP_OWN_CLOCK);
	if (cur.failed)
		return 0;
	return magic == DUMP_MAGIC && length >= XP_DUMP_HEADER_BYTES ? (int64_t)length : -EBADMSG;
}

int64_t xp_dump_record(const char *bytes, size_t size, struct xp_announcement *code)
{
	struct xp_cursor cur = xp_cursor_over(bytes, size);
	uint32_t kind = xp_cursor_u32(&cur), length = xp_cursor_u32(&cur);

	*code = (struct xp_announcement){ .time_ns = xp_cursor_u64(&cur) };
	if (cur.failed)
		return 0;
	if (length < RECORD_HEADER_BYTES || kind >= DUMP_KINDS)
		return -EBADMSG;
	if (kind != DUMP_LOAD && kind != DUMP_MOVE)
		return length;
	cur.end = (const uint8_t *)bytes + MIN(size, length);
	xp_cursor_take(&cur, 16); /* the pid, the tid, and an address that repeats the next */
	if (kind == DUMP_MOVE)
		code->moved_from = xp_cursor_u64(&cur);
	code->start = xp_cursor_u64(&cur);
	code->size = xp_cursor_u64(&cur);
	xp_cursor_take(&cur, 8); /* its index */
	if (kind == DUMP_LOAD) {
		code->name = xp_cursor_string(&cur);
		code->name_length = strlen(code->name);
	}
	if (!cur.failed)
		return length;
	code->size = 0;
	return size < length ? 0 : -EBADMSG;
}
