#include "daemon/stack/runtime/v8/positions.h"
#include "daemon/stack/runtime/v8/scripts.h"
#include "libbase/clock.h"
#include "tests/fuzz/fake_v8.h"
#include "tests/unit/suites.h"

#define SMI(value) ((uint64_t)(value) << 32)
#define UNKNOWN "?V8 may have moved or freed the function before it could be read;"

/* Its lines start at 0, 3, 7, 10 and 13. */
#define SOURCE u"ab\ncd\r\nef\u2028gh\rij"

enum {
	TWO_BYTE_STRING = 32,
	CONS_STRING = 33,
	ARRAY = 175,
	CODE_BYTES = 64,
};

static const struct xp_v8_layout *layout;
static struct fake_vm fake;
static uint64_t top, descriptors;

static void set(uint64_t pointer, uint64_t offset, uint64_t word)
{
	fake_vm_write(&fake, pointer - 1 + offset, &word, sizeof(word));
}

static uint64_t allocate(size_t size)
{
	return (top += size) - size + 1;
}

/* It has a map of its own, whose map is the first object. */
static uint64_t object(uint32_t type)
{
	uint64_t map = allocate(64), pointer = allocate(96);

	set(map, 0, FAKE_V8_HEAP + 1);
	set(map, 8, SMI(type));
	set(map, 40, descriptors);
	set(pointer, 0, map);
	return pointer;
}

static void open_heap(int version)
{
	layout = &fake_v8_layouts[version];
	fake_vm_open(&fake, &xp_runtime_v8, &layout->base);
	top = FAKE_V8_HEAP;
	set(allocate(32), 0, FAKE_V8_HEAP + 1);
	set(FAKE_V8_HEAP + 1, 1 << 20, 0);
	descriptors = object(ARRAY);
}

static uint64_t string(const gunichar2 *units)
{
	uint64_t pointer = object(TWO_BYTE_STRING), length = 0;

	while (units[length])
		length++;
	set(pointer, 8, length << 32);
	fake_vm_write(&fake, pointer + 15, units, 2 * length);
	return pointer;
}

static uint64_t bytes(const void *data, size_t size)
{
	uint64_t pointer = object(ARRAY);

	set(pointer, 8, SMI(size));
	fake_vm_write(&fake, pointer + 15, data, size);
	return pointer;
}

static uint64_t script(const gunichar2 *name)
{
	uint64_t pointer = object(layout->type.script);

	set(pointer, 8, string(SOURCE));
	set(pointer, 16, string(name));
	return pointer;
}

struct function {
	uint64_t shared, bytecode, closure;
};

/* Its bytecode is of line 2, and from offset 4 on of line 4. */
static struct function function(uint64_t name, uint64_t in_script)
{
	struct function made = { object(layout->type.shared), object(layout->type.bytecode),
				 object(2066) };
	uint64_t scope = object(layout->type.scope), variables = 8 + 8 * layout->scope_variables;

	set(scope, 8, layout == fake_v8_layouts ? SMI(0x7000) : 0x7000);
	set(scope, variables, string(u""));
	set(scope, variables + 16, name);
	set(scope, layout == fake_v8_layouts ? variables + 24 : 32, SMI(3));
	set(made.bytecode, layout->bytecode_positions, bytes("\x02\x10\x08\x1c", 4));
	set(made.shared, 8, made.bytecode);
	set(made.shared, layout->shared_script - 16, scope);
	set(made.shared, layout->shared_script, in_script);
	set(made.shared, layout->shared_flags, SMI(1));
	set(made.closure, layout->closure_shared, made.shared);
	return made;
}

/* Line 2 of `outer`, and from offset 16 to 32 line 5 of `inner`, which line 3 has called. */
static void compile(uint64_t start, struct function outer, struct function inner)
{
	static const char table[] = "\x02\x10\x20\xa8\x80\x80\x80\x10\x20\x00";
	uint64_t code = object(layout->type.code), data = object(ARRAY), literals = object(ARRAY);
	uint64_t header = start - layout->instructions_start + 1, map = top + 1;

	object(layout->type.instructions);
	set(header, 0, map);
	set(header, 8, code);
	set(code, layout->code_data, data);
	set(code, layout->code_data + 8, bytes(table, sizeof(table) - 1));
	set(code, layout->code_start, start);
	set(code, layout->code_flags, layout->baseline_kind + 2);
	set(code, layout->code_size, CODE_BYTES);
	set(literals, 16, inner.shared | 2);
	set(data, 16 + 8 * layout->deopt_literals, literals);
	set(data, 16 + 8 * layout->deopt_shared, outer.shared);
	set(data, 16 + 8 * layout->deopt_inlinings, bytes((uint64_t[]){ (7 + 1) << 1, 0 }, 16));
}

static uint64_t room_for_code(void)
{
	return allocate(3UL * CODE_BYTES) - 1 + CODE_BYTES;
}

static struct fake_v8_frame interpreting(struct function running, uint64_t offset)
{
	return (struct fake_v8_frame){ 0, running.closure, running.bytecode,
				       .bytecode_offset = offset };
}

static void expect_at(uint64_t time_ns, struct fake_v8_frame frame, const char *expected)
{
	g_autofree char *names =
		fake_v8_sample(&fake, (struct fake_v8_frame[FAKE_V8_FRAMES]){ frame }, time_ns);

	ck_assert_str_eq(names, expected);
}

static void expect(struct fake_v8_frame frame, const char *expected)
{
	expect_at(xp_now_ns(), frame, expected);
}

/* Its own scripts are never dropped, and show where full collections leave their mark. */
static void start_node(int version)
{
	open_heap(version);
	expect(interpreting(function(string(u"main"), script(u"node:main")), 0),
	       "main node:main:2;");
}

START_TEST(an_interpreted_frame_has_its_name_and_line)
{
	uint64_t name;
	struct function f;

	start_node(_i);
	name = object(CONS_STRING);
	set(name, 8, SMI(6));
	set(name, 16, string(u"店."));
	set(name, 24, string(u"größ"));
	f = function(name, script(u"file:///a%20b.js?key=1"));
	expect(interpreting(f, 3), "店.größ /a b.js:2;");
	expect(interpreting(f, 4), "店.größ /a b.js:4;");
	expect(interpreting(function(string(u""), script(u"/c/d.js")), 0),
	       "(anonymous at d.js:2) /c/d.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(a_closure_in_anothers_place_gives_no_name)
{
	struct function f, g;

	start_node(_i);
	f = function(string(u"f"), script(u"/a.js"));
	g = function(string(u"g"), script(u"/a.js"));
	set(f.closure, layout->closure_shared, g.shared);
	expect(interpreting(f, 0), UNKNOWN);
	set(f.closure, layout->closure_shared, f.shared);
	expect(interpreting(f, 0), "f /a.js:2;");
	/* Now the bytecode is known, which is enough. */
	set(f.closure, layout->closure_shared, g.shared);
	expect(interpreting(f, 0), "f /a.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(a_script_that_may_be_newer_than_the_sample_gives_no_name)
{
	struct function f;

	start_node(_i);
	f = function(string(u"f"), script(u""));
	expect(interpreting(f, 0), UNKNOWN);
	expect(interpreting(f, 0), "f [eval]:2;");
	/* Nor does a file, if a full collection may have freed another in its place. */
	f = function(string(u"g"), script(u"/a.js"));
	set(descriptors, 8, SMI(1));
	expect(interpreting(f, 0), UNKNOWN);
	expect(interpreting(f, 0), "g /a.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(a_known_script_gives_no_new_name_across_a_full_collection)
{
	struct function f, g;
	uint64_t in_script;

	start_node(_i);
	in_script = script(u"/a.js");
	expect(interpreting(function(string(u"e"), in_script), 0), "e /a.js:2;");
	/* A scavenge takes a closure's map, which is no such collection. */
	f = function(string(u"f"), in_script);
	set(f.closure, 0, 0);
	expect(interpreting(f, 0), "f /a.js:2;");
	g = function(string(u"g"), in_script);
	set(descriptors, 8, SMI(1));
	expect(interpreting(g, 0), UNKNOWN);
	expect(interpreting(g, 0), "g /a.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(what_bpf_has_read_counts_only_with_its_stamp)
{
	struct fake_v8_frame frame;
	struct function f;

	start_node(_i);
	f = function(string(u"f"), script(u""));
	frame = interpreting(f, 0);
	set(f.closure, layout->closure_shared, 0);
	frame.shared = f.shared;
	frame.stamp = xp_v8_stamp(0, 2);
	expect(frame, UNKNOWN);
	frame.stamp = xp_v8_stamp(0, 1);
	expect(frame, "f [eval]:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(inlined_calls_show_until_the_code_is_replaced)
{
	struct function f, g;
	uint64_t start, before_ns;
	struct fake_v8_frame frame;

	start_node(_i);
	f = function(string(u"f"), script(u"/a.js"));
	g = function(string(u"g"), script(u"/b.js"));
	compile(start = room_for_code(), f, g);
	frame = (struct fake_v8_frame){ start + 15, .closure = f.closure };
	expect(frame, "f /a.js:2;");
	frame.pc = start + 32;
	expect(frame, "f /a.js:0;");
	frame.pc = start + 16;
	expect(frame, "g /b.js:5;f /a.js:3;");
	before_ns = xp_now_ns();
	compile(start, g, f);
	expect_at(before_ns, frame, UNKNOWN);
	fake_vm_close(&fake);
}
END_TEST

START_TEST(the_same_instructions_in_another_functions_frame_give_no_name)
{
	struct fake_v8_frame frame;
	struct function f, g;
	uint64_t start;

	start_node(_i);
	f = function(string(u"f"), script(u"/a.js"));
	g = function(string(u"g"), script(u"/b.js"));
	set(g.shared, layout->shared_flags, SMI(2));
	compile(start = room_for_code(), f, f);
	frame = (struct fake_v8_frame){ start + 15, f.closure, .shared = f.shared,
					xp_v8_stamp(0, 1) };
	expect(frame, "f /a.js:2;");
	expect(interpreting(g, 0), "g /b.js:2;");
	compile(start, g, g);
	frame = (struct fake_v8_frame){ start + 15, g.closure, .shared = g.shared,
					xp_v8_stamp(0, 2) };
	expect(frame, "g /b.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(a_function_that_may_have_been_freed_gives_no_name)
{
	struct function f;

	start_node(_i);
	f = function(string(u"f"), script(u"/a.js"));
	expect(interpreting(f, 0), "f /a.js:2;");
	set(f.closure, layout->closure_shared, 0);
	expect(interpreting(f, 0), "f /a.js:2;");
	set(descriptors, 8, SMI(1));
	expect(interpreting(f, 0), UNKNOWN);
	fake_vm_close(&fake);
}
END_TEST

START_TEST(a_script_that_is_moving_is_read_again)
{
	uint64_t name, map, in_script;
	struct function f;

	start_node(_i);
	in_script = script(u"");
	map = top + 1;
	set(in_script, 16, name = string(u"/a.js"));
	f = function(string(u"f"), in_script);
	set(name, 0, top);
	expect(interpreting(f, 0), UNKNOWN);
	set(name, 0, map);
	expect(interpreting(f, 0), "f /a.js:2;");
	fake_vm_close(&fake);
}
END_TEST

START_TEST(no_source_or_secret_is_stored_as_a_file)
{
	static const char *const cases[][2] = {
		{ "data:text/javascript,secret()", "data:" },
		{ "DATA:/,secret()", "data:" },
		{ "blob:nodedata:secret", "blob:" },
		{ "https://me:secret@host/a.js?secret#secret", "https://host/a.js" },
		{ "secret()\nsecret()", "[eval]" },
		{ "node:internal/timers", "node:internal/timers" },
		{ "/srv/a b.js", "/srv/a b.js" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *file = xp_v8_script_file(cases[i][0]);

		ck_assert_str_eq(file, cases[i][1]);
	}
}
END_TEST

START_TEST(baseline_code_has_lines_only_if_its_table_fits_the_bytecode)
{
	g_autoptr(GBytes) table = g_bytes_new_static("\x02\x10\x08\x1c", 4);
	g_autoptr(GArray) positions = xp_v8_positions_decode(table);
	/* The first bytecode is a wide one, of 4 bytes. */
	g_autoptr(GBytes) bytecode = g_bytes_new_static("\x00\x02..\x03..", 7);

	for (size_t size = 0; size <= 4; size++) {
		g_autoptr(GBytes) sizes = g_bytes_new_static("\x05\x0a\x14\x01", size);
		g_autoptr(GArray) found = xp_v8_positions_of_baseline(fake_v8_layouts, sizes,
								      bytecode, positions);

		ck_assert_int_eq(xp_v8_position_at(found, 4).source, -1);
		ck_assert_int_eq(xp_v8_position_at(found, 14).source, size == 3 ? 3 : -1);
		ck_assert_int_eq(xp_v8_position_at(found, 15).source, size == 3 ? 10 : -1);
	}
}
END_TEST

void add_v8_tests(TCase *tests)
{
	int versions = G_N_ELEMENTS(fake_v8_layouts);

	tcase_add_loop_test(tests, an_interpreted_frame_has_its_name_and_line, 0, versions);
	tcase_add_loop_test(tests, a_closure_in_anothers_place_gives_no_name, 0, versions);
	tcase_add_loop_test(tests, a_script_that_may_be_newer_than_the_sample_gives_no_name, 0,
			    versions);
	tcase_add_loop_test(tests, a_known_script_gives_no_new_name_across_a_full_collection, 0,
			    versions);
	tcase_add_loop_test(tests, what_bpf_has_read_counts_only_with_its_stamp, 0, versions);
	tcase_add_loop_test(tests, inlined_calls_show_until_the_code_is_replaced, 0, versions);
	tcase_add_loop_test(tests, the_same_instructions_in_another_functions_frame_give_no_name, 0,
			    versions);
	tcase_add_loop_test(tests, a_function_that_may_have_been_freed_gives_no_name, 0, versions);
	tcase_add_loop_test(tests, a_script_that_is_moving_is_read_again, 0, versions);
	tcase_add_test(tests, no_source_or_secret_is_stored_as_a_file);
	tcase_add_test(tests, baseline_code_has_lines_only_if_its_table_fits_the_bytecode);
}
