libdaemon_a_SOURCES += daemon/stack/runtime/python/python.c
