#include "tests/fuzz/target.h"

bool fuzz_v8(const uint8_t *data G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
	return false;
}
