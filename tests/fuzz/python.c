/*
 * The input is a process's memory, laid out as fake_python.h says. Its first byte picks the
 * version, the second whether it is free-threaded, and the third a byte of the reading to spoil.
 * Then come the letters of the native frames. A good one has a function named "good".
 */
#include "tests/fuzz/fake_python.h"
#include "tests/fuzz/target.h"

bool fuzz_python(const uint8_t *data, size_t size)
{
	g_autofree char *natives = NULL, *stack = NULL;
	struct fake_python python;

	if (size < FAKE_INTERPRETERS)
		return false;
	natives = fuzz_text(data + 3, FAKE_INTERPRETERS - 3);
	fake_python_open(&python, 9 + data[0] % 6);
	if (data[1]) {
		python.build.order.layout.extra_head = 16;
		python.build.order.layout.frame.copy = 72;
	}
	fake_vm_write(&python.fake, 0, data, size);
	/* The walker reads whole pages. */
	fake_vm_write(&python.fake, size | 4095, "", 1);
	fake_python_read(&python);
	g_assert_cmpuint(python.reading->len, <=, XP_MAX_READING_BYTES);
	g_assert_cmpuint(python.reading->len % 8, ==, 0);
	if (data[2])
		python.reading->data[data[2] % python.reading->len] ^= data[0];
	stack = fake_python_merge(&python, natives);
	fake_python_close(&python);
	return strstr(stack, "good ");
}
