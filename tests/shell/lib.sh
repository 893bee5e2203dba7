# shellcheck shell=bash
# What the shell tests share. A test file defines test_* functions, its cases. Each runs under
# set -e in a directory and a cache of its own, and the results come out as TAP. The file ends with
#
#   run_tests       if it is exact: no load on the machine can change a result. Its cases run one
#                   after another, beside those of other exact files.
#   run_live_tests  if it needs the kernel's sampling. No other file of the build tree runs
#                   meanwhile. Its cases start in their order, several at once, so one that waits
#                   long comes first. Those that begin with `alone` then run one by one.
#
# The workloads burn measured CPU time, and a task's clock ticks only while it runs, so shares and
# counts hold beside other cases. What depends on elapsed time, or floods the machine, runs alone.
#
#   XPROF_BUILD          the build tree (default: build)
#   XPROF_TEST_COMPILED  where compiled workloads are kept (default: tests/compiled in that tree)
#   ONLY                 run only the cases whose names match this glob
#   TIMES                if set, show what each case took

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=$(cd "${XPROF_BUILD:-$top/build}" && pwd)
workloads=$top/tests/workloads
export LC_ALL=C.UTF-8
# Each test has a home of its own, and rustup would look there.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}
unset SUDO_UID DEBUGINFOD_URLS XPROF_USER XPROF_PASSWORD XDG_STATE_HOME STATE_DIRECTORY
export no_proxy=127.0.0.1

# shellcheck source=tests/shell/lib/cases.sh
. "$top/tests/shell/lib/cases.sh"
# shellcheck source=tests/shell/lib/expect.sh
. "$top/tests/shell/lib/expect.sh"
# shellcheck source=tests/shell/lib/needs.sh
. "$top/tests/shell/lib/needs.sh"
# shellcheck source=tests/shell/lib/compile.sh
. "$top/tests/shell/lib/compile.sh"
# shellcheck source=tests/shell/lib/profiles.sh
. "$top/tests/shell/lib/profiles.sh"
# shellcheck source=tests/shell/lib/jobs.sh
. "$top/tests/shell/lib/jobs.sh"
# shellcheck source=tests/shell/lib/terminal.sh
. "$top/tests/shell/lib/terminal.sh"
