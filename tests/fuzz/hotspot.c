/*
 * The input is a JVM's memory, laid out as fake_jvm.h says. A good one has a stack that leads
 * through a method named "main" to native code. tests/unit/hotspot.c writes those.
 */
#include "tests/fuzz/fake_jvm.h"
#include "tests/fuzz/target.h"

bool fuzz_hotspot(const uint8_t *data, size_t size)
{
	static struct fake_jvm jvm;
	g_autofree char *first = NULL, *second = NULL;
	bool is_good;

	fake_jvm_open(&jvm);
	fake_vm_write(&jvm.fake, 0, data, size);
	/* A read beyond the end would count as the end of the process. */
	fake_vm_write(&jvm.fake, size + (1 << 20), "", 1);
	first = fake_jvm_walk(&jvm, xp_now_ns());
	is_good = jvm.end == XP_WALK_NONE && strstr(first, ".main ");
	/* This one comes from what the first has kept. */
	second = fake_jvm_walk(&jvm, xp_now_ns());
	g_assert_cmpuint(jvm.end, <, XP_WALK_END_COUNT);
	g_assert_cmpuint(jvm.walk.frames->len, <=, 2UL * XP_MAX_FRAMES);
	fake_jvm_close(&jvm);
	return is_good;
}
