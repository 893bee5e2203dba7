#include "tests/unit/suites.h"

void add_python_tests(TCase *tests __attribute__((unused)))
{
}
