/*
 * The input is a perf map or a jitdump. It must announce the same code whether it is read at once
 * or as it grows, and the last code at an address must be what a report finds there.
 */
#include "daemon/stack/runtime/jit/code_map.h"
#include "daemon/stack/runtime/jit/dotnet.h"
#include "daemon/stack/runtime/jit/reader.h"
#include "report/load/jit_history.h"
#include "tests/fuzz/target.h"

#define LOAD "process"

struct listener {
	GString *heard;
	struct xp_jit_code_map *map;
	struct xp_jit_history *history;
	GStringChunk *strings;
	uint64_t now_ns;
};

static void store(void *user, const struct xp_jit_info *code)
{
	struct listener *listener = user;
	struct xp_jit_info stored = *code;

	stored.load = g_intern_static_string(LOAD);
	stored.name = g_string_chunk_insert_const(listener->strings, code->name);
	xp_jit_history_add(listener->history, &stored);
}

static bool hear(void *user, const struct xp_announcement *code, const struct xp_jit_info *when)
{
	struct listener *listener = user;
	uint64_t now_ns = listener->now_ns += 10;
	struct xp_jit_answer answer;

	g_assert_cmpuint(when->after_ns, <=, when->by_ns);
	g_string_append_len(listener->heard, (const char *)&code->start, sizeof(code->start));
	g_string_append_len(listener->heard, (const char *)&code->size, sizeof(code->size));
	if (code->name)
		g_string_append_len(listener->heard, code->name, (gssize)code->name_length);
	if (!listener->map)
		return true;
	xp_jit_code_map_add(listener->map, code,
			    &(struct xp_jit_info){ .after_ns = now_ns, .by_ns = now_ns }, 1);
	xp_jit_code_map_sample(listener->map, code->start, 1);
	answer = xp_jit_history_ask(listener->history, g_intern_static_string(LOAD), code->start,
				    (struct xp_window){ now_ns + 1, now_ns + 2 });
	if (code->name && code->name_length && code->size <= XP_MAX_JIT_BYTES &&
	    code->start < UINT64_MAX - 2ULL * XP_MAX_JIT_BYTES)
		g_assert_true(answer.verdict == XP_JIT_NAMED &&
			      !strncmp(answer.code->name, code->name, MIN(code->name_length, 64)));
	return true;
}

static bool read_by(size_t update, const uint8_t *data, size_t size, bool is_dump,
		    struct listener *listener)
{
	struct xp_jit_reader *reader = xp_jit_reader_new(hear, listener);
	uint64_t budget = size;
	bool whole = true;

	for (size_t from = 0; from < size; from += update) {
		size_t end = MIN(size, from + update);

		xp_jit_reader_add_update(
			reader,
			&(struct xp_jit_update){ .fd = -1,
						 .is_dump = is_dump,
						 .from = from,
						 .size = end,
						 .bytes = g_memdup2(data + from, end - from),
						 .after_ns = from,
						 .last_ns = from,
						 .by_ns = end });
		whole = xp_jit_reader_read(reader, &budget, end == size);
	}
	xp_jit_reader_free(reader);
	return whole;
}

static bool run(const uint8_t *data, size_t size, bool is_dump)
{
	g_autoptr(GString) at_once = g_string_new(NULL), growing = g_string_new(NULL);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	struct listener listener = { at_once, NULL, xp_jit_history_new(), strings, 0 };
	size_t bytes = 0;
	bool whole;

	listener.map = xp_jit_code_map_new(store, &listener, &bytes);
	whole = read_by(size, data, size, is_dump, &listener);
	g_assert_true(whole ==
		      read_by(29, data, size, is_dump, &(struct listener){ .heard = growing }));
	g_assert_true(g_string_equal(at_once, growing));
	xp_jit_code_map_free(listener.map);
	g_assert_cmpuint(bytes, ==, 0);
	xp_jit_history_free(listener.history);
	return whole && at_once->len;
}

bool fuzz_perf_map(const uint8_t *data, size_t size)
{
	return run(data, size, false);
}

bool fuzz_jitdump(const uint8_t *data, size_t size)
{
	return run(data, size, true);
}

/* Here the input is a method's instructions, and the sample is at each of its first bytes. */
bool fuzz_dotnet(const uint8_t *data, size_t size)
{
	bool has_rule = false;

	for (size_t at = 0; at < MIN(size, XP_DOTNET_BYTES_BEFORE); at++) {
		g_autofree uint8_t *bytes =
			g_malloc0(XP_DOTNET_BYTES_BEFORE + XP_DOTNET_BYTES_AFTER);
		const struct xp_code_site site = { .pc = bytes + XP_DOTNET_BYTES_BEFORE };
		struct xp_rule rule = { .kind = XP_RULE_NONE };

		memcpy(bytes + XP_DOTNET_BYTES_BEFORE - at, data,
		       MIN(size, at + XP_DOTNET_BYTES_AFTER));
		xp_dotnet_recognize(&xp_arch_x86_64, &site, &rule);
		g_assert_true(rule.kind == XP_RULE_NONE || rule.cfa_offset >= 8);
		has_rule |= rule.kind != XP_RULE_NONE;
	}
	return has_rule;
}
