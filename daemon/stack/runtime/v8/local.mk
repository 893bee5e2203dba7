libdaemon_a_SOURCES += \
	daemon/stack/runtime/v8/chain.c daemon/stack/runtime/v8/chain.h \
	daemon/stack/runtime/v8/code.c daemon/stack/runtime/v8/code.h \
	daemon/stack/runtime/v8/functions.c daemon/stack/runtime/v8/functions.h \
	daemon/stack/runtime/v8/heap.c daemon/stack/runtime/v8/heap.h \
	daemon/stack/runtime/v8/layout.c daemon/stack/runtime/v8/layout.h \
	daemon/stack/runtime/v8/positions.c daemon/stack/runtime/v8/positions.h \
	daemon/stack/runtime/v8/proof.c daemon/stack/runtime/v8/proof.h \
	daemon/stack/runtime/v8/scripts.c daemon/stack/runtime/v8/scripts.h \
	daemon/stack/runtime/v8/sites.c daemon/stack/runtime/v8/sites.h \
	daemon/stack/runtime/v8/v8.c
BPF_TEXTS += daemon/stack/runtime/v8/reader.bpf.c daemon/stack/runtime/v8/reading.h
BPF_OBJECTS += daemon/stack/runtime/v8/reader.bpf.o
if HAVE_BPF
daemon/stack/runtime/v8/v8.$(OBJEXT): daemon/stack/runtime/v8/reader.bpf.o
endif
