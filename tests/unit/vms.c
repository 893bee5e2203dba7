#include "tests/unit/suites.h"

void add_vms_tests(TCase *tests __attribute__((unused)))
{
}
