libprocess_a_SOURCES = \
	libprocess/child.c libprocess/child.h \
	libprocess/original_state.c libprocess/original_state.h \
	libprocess/priority.c libprocess/priority.h \
	libprocess/procfs.c libprocess/procfs.h \
	libprocess/signals.c libprocess/signals.h \
	libprocess/target.c libprocess/target.h
