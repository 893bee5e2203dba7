libdaemon_a_SOURCES += \
	daemon/unwind/aarch64.c \
	daemon/unwind/arch.c daemon/unwind/arch.h \
	daemon/unwind/cfi_guard.c daemon/unwind/cfi_guard.h \
	daemon/unwind/code.c daemon/unwind/code.h \
	daemon/unwind/frame.h \
	daemon/unwind/golang.c daemon/unwind/golang.h \
	daemon/unwind/i386.c \
	daemon/unwind/instruction.h \
	daemon/unwind/live.c daemon/unwind/live.h \
	daemon/unwind/program.c daemon/unwind/program.h \
	daemon/unwind/rule.h \
	daemon/unwind/rule_cache.c daemon/unwind/rule_cache.h \
	daemon/unwind/shape.c daemon/unwind/shape.h \
	daemon/unwind/stacks.c daemon/unwind/stacks.h \
	daemon/unwind/walk.c daemon/unwind/walk.h \
	daemon/unwind/x86.c daemon/unwind/x86.h \
	daemon/unwind/x86_64.c \
	daemon/unwind/x86_decode.c

SHELL_TESTS += tests/shell/gaps.test tests/shell/go.test tests/shell/languages.test tests/shell/stacks.test
dist_doc_DATA += doc/stacks.md
