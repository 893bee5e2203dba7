libdaemon_a_SOURCES += daemon/stack/runtime/others/others.c
