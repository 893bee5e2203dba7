#include "daemon/stack/runtime/runtime.h"

const struct xp_runtime xp_runtime_others;
