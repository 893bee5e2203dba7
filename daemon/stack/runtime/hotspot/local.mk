libdaemon_a_SOURCES += \
	daemon/stack/runtime/hotspot/activity.c \
	daemon/stack/runtime/hotspot/activity.h \
	daemon/stack/runtime/hotspot/blobs.c \
	daemon/stack/runtime/hotspot/blobs.h \
	daemon/stack/runtime/hotspot/hotspot.c \
	daemon/stack/runtime/hotspot/java_frames.c \
	daemon/stack/runtime/hotspot/java_frames.h \
	daemon/stack/runtime/hotspot/java_walk.c \
	daemon/stack/runtime/hotspot/java_walk.h \
	daemon/stack/runtime/hotspot/layout.c \
	daemon/stack/runtime/hotspot/layout.h \
	daemon/stack/runtime/hotspot/memory.c \
	daemon/stack/runtime/hotspot/memory.h \
	daemon/stack/runtime/hotspot/methods.c \
	daemon/stack/runtime/hotspot/methods.h \
	daemon/stack/runtime/hotspot/sites.c \
	daemon/stack/runtime/hotspot/sites.h \
	daemon/stack/runtime/hotspot/way_out.c \
	daemon/stack/runtime/hotspot/way_out.h
