libdaemon_a_SOURCES += daemon/stack/runtime/hotspot/hotspot.c
