libdaemon_a_SOURCES += daemon/stack/runtime/v8/v8.c
