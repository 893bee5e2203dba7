/* CPython's line tables, and what becomes of frames that no real process can be made to have. */
#include "daemon/stack/runtime/python/lines.h"
#include "tests/fuzz/fake_python.h"
#include "tests/unit/suites.h"

#define CHANGING "?the interpreter was changing its frames"

/* Tables that CPython made of one function with a loop, a handler and 200 blank lines. */
static const struct {
	unsigned minor;
	const char *table, *spans; /* the ends and lines are from co_lines() and dis */
} tables[] = {
	{ 9, "AAEIAQZ/AEoCgAC3CH8ASw==", "8:2 14:3 16:204 24:3 2147483647:205 " },
	{ 10, "CAEGAQB/AkoAgQi2AH8SSwCBBLQ=", "8:2 14:3 16:204 24:3 42:205 46:2 " },
	{ 14, "gADbCguAUdwHCIgR8FIGAAQF9lMGSQMIBvMDAAsM+PRWBgAKC4QuikSALvo=",
	  "2:1 12:2 24:3 26:204 40:3 48:2 50:0 78:205 84:0 " },
};

START_TEST(line_tables_agree_with_cpython)
{
	g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct xp_python_span));
	g_autoptr(GString) text = g_string_new(NULL);
	size_t size;
	g_autofree uint8_t *table = g_base64_decode(tables[_i].table, &size);

	xp_python_decode_lines(tables[_i].minor, xp_cursor_over(table, size), 1, spans);
	for (guint i = 0; i < spans->len; i++) {
		struct xp_python_span span = g_array_index(spans, struct xp_python_span, i);

		g_string_append_printf(text, "%u:%u ", span.end, span.line);
		ck_assert_uint_eq(xp_python_line_at(spans, 0, spans->len, span.end - 1), span.line);
	}
	ck_assert_str_eq(text->str, tables[_i].spans);
	ck_assert_uint_eq(xp_python_line_at(spans, 0, spans->len, INT32_MAX), 0);
}
END_TEST

static struct fake_python python;
static const struct xp_python_layout *const layout = &python.build.order.layout;
static uint64_t heap, interpreter, thread, innermost;

static void put(uint64_t address, uint64_t word)
{
	fake_vm_write(&python.fake, address, &word, sizeof(word));
}

static uint64_t allocate(size_t size)
{
	heap += size;
	put(heap | 4088, 0);
	return heap - size;
}

static uint64_t add_thread(uint64_t id, uint64_t next)
{
	uint64_t state = allocate(192);

	put(state + 8, next);
	put(state + layout->thread.id, id);
	put(interpreter + layout->interpreter.threads, state);
	return state;
}

static void begin(unsigned minor)
{
	fake_python_open(&python, minor);
	heap = 32;
	innermost = 0;
	interpreter = allocate(320);
	put(FAKE_INTERPRETERS, interpreter);
	thread = add_thread(FAKE_THREAD_POINTER, 0);
}

static void put_string(uint64_t address, const char *text)
{
	put(address + 16, strlen(text));
	put(address + 32, 25 << layout->string.kind_bit);
	fake_vm_write(&python.fake, address + layout->string.ascii, text, strlen(text));
}

/* Its name follows it. */
static uint64_t new_code(const char *name)
{
	uint64_t code = allocate(160), string = allocate(64), file = allocate(64);
	uint64_t lines = allocate(40);

	put(code, 1);
	put(code + 8, FAKE_CODE_TYPE);
	put(code + layout->code.first_line, 7);
	put(code + layout->code.name, string);
	put(code + layout->code.file, file);
	put(code + layout->code.lines, lines);
	put(lines + 24, UINT64_MAX);
	put_string(string, name);
	put_string(file, "a");
	return code;
}

/* For any version but 3.11 and 3.12, which have a cframe between. */
static void link_frame(uint64_t frame)
{
	put(frame + layout->frame.previous, innermost);
	put(thread + layout->thread.frame, innermost = frame);
}

static uint64_t call(uint64_t code)
{
	link_frame(allocate(112));
	put(innermost + layout->frame.code, code);
	put(innermost + layout->frame.instruction, layout->minor < 11 ? UINT64_MAX : code);
	return code;
}

static void expect_merged(const char *natives, const char *expected)
{
	g_autofree char *stack = fake_python_merge(&python, natives);

	ck_assert_str_eq(stack, expected);
}

static void expect_stack(const char *natives, const char *expected)
{
	fake_python_read(&python);
	expect_merged(natives, expected);
}

static void begin_with_two_calls(void)
{
	begin(10);
	call(new_code("f"));
	call(new_code("g"));
}

START_TEST(frames_are_matched_with_calls_by_counting)
{
	begin_with_two_calls();
	expect_stack("xeyEz", "x,e,g a:7,y,E,f a:7,z");
	expect_stack("ETyETz", "E,g a:7,y,E,f a:7,z");
	/* The innermost call has yet to link its frame. */
	expect_stack("ExEyEz", "E,x,E,g a:7,y,E,f a:7,z");
	/* These are another thread's. */
	expect_stack("xyz", "x,y,z");
	python.end = XP_WALK_SHORT_COPY;
	expect_stack("wxEy", "w,x,E,g a:7,y,f a:7");
	fake_python_close(&python);
}
END_TEST

START_TEST(native_frames_that_counting_cannot_place_are_dropped)
{
	begin_with_two_calls();
	/* A generator's throw() links frames that no call runs. */
	expect_stack("wxEy", "w,x,E,g a:7,f a:7,-");
	ck_assert_int_eq(python.end, XP_WALK_SKIPPED);
	/* Either call may be the one that runs g. */
	python.end = XP_WALK_SHORT_COPY;
	expect_stack("EyEz", "E,g a:7,f a:7");
	expect_stack("xEyEz", "x,E,g a:7,f a:7");
	ck_assert_int_eq(python.end, XP_WALK_SHORT_COPY);
	fake_python_close(&python);
}
END_TEST

START_TEST(a_greenlet_has_no_callers)
{
	begin_with_two_calls();
	expect_stack("LEyEzLxEw", "L,E,g a:7,y,E,f a:7,z,L");
	python.end = XP_WALK_UNMAPPED;
	expect_stack("EyELL", "E,g a:7,y,E,f a:7,L");
	ck_assert_int_eq(python.end, XP_WALK_ROOT);
	fake_python_close(&python);
}
END_TEST

START_TEST(a_shim_tells_the_place_of_its_run)
{
	begin(14);
	/* The third native frame holds it, in an unused part of the interpreter's state. */
	link_frame(3 * (uint64_t)FAKE_FRAME_BYTES);
	put(innermost + layout->frame.owner, 3);
	call(new_code("f"));
	call(new_code("g"));
	expect_stack("ExyEz", "E,x,y,g a:7,f a:7,E,z");
	fake_python_close(&python);
}
END_TEST

START_TEST(the_collector_is_believed_only_while_it_collects)
{
	begin_with_two_calls();
	expect_stack("EGCCE", "E,g a:7,G,C,[compilation] :0,C,E,f a:7");
	put(interpreter + layout->interpreter.collecting, 1);
	expect_stack("EGE", "E,g a:7,G,[garbage collection] :0,E,f a:7");
	expect_stack("EE", "E,g a:7,E,f a:7");
	fake_python_close(&python);
}
END_TEST

START_TEST(a_code_at_a_used_address_has_its_own_name)
{
	uint64_t code;

	begin(10);
	code = call(new_code("f"));
	expect_stack("E", "E,f a:7");
	put_string(code + 160, "g");
	expect_stack("E", "E,g a:7");
	put_string(code + 224, "b");
	expect_stack("E", "E,g b:7");
	fake_python_close(&python);
}
END_TEST

START_TEST(a_code_at_a_used_address_has_its_own_lines)
{
	uint64_t lines;

	begin(10);
	lines = call(new_code("f")) + 288;
	put(innermost + layout->frame.instruction, 0);
	put(lines + 16, 2);
	put(lines + 32, 0x0102);
	expect_stack("E", "E,f a:8");
	put(lines + 32, 0x0502);
	expect_stack("E", "E,f a:12");
	fake_python_close(&python);
}
END_TEST

/* The first reading has the description, and is lost. */
START_TEST(a_late_read_takes_only_the_code_that_was_sampled)
{
	uint64_t freed, reused;

	begin(10);
	call(new_code("kept"));
	freed = call(new_code("freed"));
	reused = call(new_code("reused"));
	fake_python_read(&python);
	fake_python_read(&python);
	put(freed, 0x7f1234567890);
	put_string(reused + 160, "secret");
	expect_merged("EEE", "E,?its code had been freed,E,?its code had been freed,E,kept a:7");
	fake_python_close(&python);
}
END_TEST

START_TEST(what_is_no_code_is_not_read)
{
	begin(10);
	put(call(new_code("secret")) + 8, heap);
	call(new_code("g"));
	expect_stack("xyEE", "x,y,E,g a:7," CHANGING ",E");
	ck_assert_ptr_null(memmem(python.reading->data, python.reading->len, "secret", 6));
	fake_python_close(&python);
}
END_TEST

START_TEST(a_code_that_is_not_in_memory_keeps_its_callers)
{
	begin(10);
	call(new_code("f"));
	call(1ULL << 40);
	call(new_code("g"));
	expect_stack("EEE", "E,g a:7,E,?its code was on a page that was not in memory,E,f a:7");
	fake_python_close(&python);
}
END_TEST

START_TEST(circles_end)
{
	begin_with_two_calls();
	put(innermost + layout->frame.previous, innermost);
	fake_python_read(&python);
	g_free(fake_python_merge(&python, "E"));
	ck_assert_int_eq(python.end, XP_WALK_TOO_DEEP);
	put(thread + layout->thread.id, 0);
	put(thread + 8, thread);
	expect_stack("E", "E," CHANGING);
	fake_python_close(&python);
}
END_TEST

static uint64_t cost_of_reading(void)
{
	fake_python_read(&python);
	return python.fake.vm->cost_ns;
}

START_TEST(hundreds_of_threads_are_seldom_searched)
{
	uint64_t alone, searching, newest, searches = 0;

	begin_with_two_calls();
	alone = cost_of_reading();
	newest = thread;
	for (unsigned i = 0; i < 500; i++)
		newest = add_thread(1, newest);
	ck_assert_uint_le(cost_of_reading(), alone);
	/* Now it is a new thread, whose state gets its id only after its first sample. */
	put(thread + layout->thread.id, 1);
	searching = cost_of_reading();
	ck_assert_uint_gt(searching, 4 * alone);
	put(newest + layout->thread.id, FAKE_THREAD_POINTER);
	put(newest + layout->thread.frame, innermost);
	expect_stack("EE", "E,g a:7,E,f a:7");
	/* Now it is a native library's thread. */
	put(newest + layout->thread.id, 1);
	for (unsigned i = 0; i < 100; i++)
		searches += cost_of_reading() > searching / 2;
	ck_assert_uint_le(searches, 12);
	/* And calls into Python. */
	put(add_thread(FAKE_THREAD_POINTER, newest) + layout->thread.frame, innermost);
	expect_stack("EE", "E,g a:7,E,f a:7");
	fake_python_close(&python);
}
END_TEST

void add_python_tests(TCase *tests)
{
	tcase_add_loop_test(tests, line_tables_agree_with_cpython, 0, G_N_ELEMENTS(tables));
	tcase_add_test(tests, frames_are_matched_with_calls_by_counting);
	tcase_add_test(tests, native_frames_that_counting_cannot_place_are_dropped);
	tcase_add_test(tests, a_greenlet_has_no_callers);
	tcase_add_test(tests, a_shim_tells_the_place_of_its_run);
	tcase_add_test(tests, the_collector_is_believed_only_while_it_collects);
	tcase_add_test(tests, a_code_at_a_used_address_has_its_own_name);
	tcase_add_test(tests, a_code_at_a_used_address_has_its_own_lines);
	tcase_add_test(tests, a_late_read_takes_only_the_code_that_was_sampled);
	tcase_add_test(tests, what_is_no_code_is_not_read);
	tcase_add_test(tests, a_code_that_is_not_in_memory_keeps_its_callers);
	tcase_add_test(tests, circles_end);
	tcase_add_test(tests, hundreds_of_threads_are_seldom_searched);
}
