libdaemon_a_SOURCES += \
	daemon/jit/announcement.c daemon/jit/announcement.h \
	daemon/jit/feed.c daemon/jit/feed.h \
	daemon/jit/growth.c daemon/jit/growth.h \
	daemon/jit/lookout.c daemon/jit/lookout.h \
	daemon/jit/names.c daemon/jit/names.h \
	daemon/jit/space.c daemon/jit/space.h \
	daemon/jit/tail.c daemon/jit/tail.h \
	daemon/jit/watch.c daemon/jit/watch.h
