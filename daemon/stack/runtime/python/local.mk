libdaemon_a_SOURCES += \
	daemon/stack/runtime/python/build.c daemon/stack/runtime/python/build.h \
	daemon/stack/runtime/python/codes.c daemon/stack/runtime/python/codes.h \
	daemon/stack/runtime/python/landmarks.c daemon/stack/runtime/python/landmarks.h \
	daemon/stack/runtime/python/lines.c daemon/stack/runtime/python/lines.h \
	daemon/stack/runtime/python/merge.c daemon/stack/runtime/python/merge.h \
	daemon/stack/runtime/python/protocol.h daemon/stack/runtime/python/python.c \
	daemon/stack/runtime/python/remote.c daemon/stack/runtime/python/remote.h
BPF_TEXTS += daemon/stack/runtime/python/code_objects.h daemon/stack/runtime/python/walk.h \
	daemon/stack/runtime/python/precedents.bpf.h \
	daemon/stack/runtime/python/reader.bpf.c daemon/stack/runtime/python/walker.h
BPF_OBJECTS += daemon/stack/runtime/python/reader.bpf.o
if HAVE_BPF
daemon/stack/runtime/python/python.$(OBJEXT): daemon/stack/runtime/python/reader.bpf.o
endif
daemon/stack/runtime/python/reader.bpf.o: daemon/stack/runtime/python/protocol.h
