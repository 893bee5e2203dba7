#include "tests/unit/suites.h"

void add_v8_tests(TCase *tests __attribute__((unused)))
{
}
