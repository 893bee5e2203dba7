#include "tests/unit/suites.h"

void add_hotspot_tests(TCase *tests __attribute__((unused)))
{
}
