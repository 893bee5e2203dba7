libdaemon_a_SOURCES += \
	daemon/source/perf/pausers.c daemon/source/perf/pausers.h \
	daemon/source/perf/standstill.c daemon/source/perf/standstill.h \
	daemon/stack/pause/paused_vms.c daemon/stack/pause/paused_vms.h
