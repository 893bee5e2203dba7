libdaemon_a_SOURCES += \
	daemon/source/heap/chance.h \
	daemon/source/heap/heap_ring.c daemon/source/heap/heap_ring.h \
	daemon/source/heap/heap_source.c daemon/source/heap/heap_source.h \
	daemon/source/heap/layout.h \
	daemon/source/heap/listener.c daemon/source/heap/listener.h

PRELOAD_TEXTS = \
	daemon/source/heap/preload/blocks.c daemon/source/heap/preload/blocks.h \
	daemon/source/heap/preload/channel.c daemon/source/heap/preload/channel.h \
	daemon/source/heap/preload/exports.c daemon/source/heap/preload/exports.h \
	daemon/source/heap/preload/own_stack.c daemon/source/heap/preload/own_stack.h \
	daemon/source/heap/preload/plugins.c \
	daemon/source/heap/preload/sampling.c daemon/source/heap/preload/sampling.h \
	daemon/source/heap/preload/wrappers.c
EXTRA_DIST += $(PRELOAD_TEXTS)

preloaddir = $(pkglibexecdir)
preload_DATA = libexec/xprof/libxprof-heap.so
CLEANFILES += $(preload_DATA)

# It runs within other programs, so these flags overrule the builder's: no sanitizer, and none of
# the checked functions that only glibc has. A lazy binding could come within the loader's lock.
# plugins.c needs its last call to be a jump.
libexec/xprof/libxprof-heap.so: $(PRELOAD_TEXTS) daemon/source/heap/chance.h \
		daemon/source/heap/layout.h libbase/clock.c libbase/clock.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE -I$(top_srcdir) $(CPPFLAGS) $(AM_CFLAGS) \
		$(CFLAGS) $(LDFLAGS) -fno-sanitize=all -U_FORTIFY_SOURCE -fno-builtin \
		-O2 -foptimize-sibling-calls \
		-fasynchronous-unwind-tables -fvisibility=hidden -fPIC -shared -Wl,-z,now,-z,separate-code \
		$(top_srcdir)/daemon/source/heap/preload/*.c $(top_srcdir)/libbase/clock.c \
		-o $@ $(DL_LIBS) -lm
