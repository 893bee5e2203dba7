bin_xprof_SOURCES = commands/xprof/xprof.c
bin_xprof_CPPFLAGS = -D_GNU_SOURCE -DPKGLIBEXECDIR='"$(pkglibexecdir)"'

pkglibexec_PROGRAMS += libexec/xprof/xprof-complete
libexec_xprof_xprof_complete_LDADD = $(GLIB_LIBS) $(JSON_LIBS)
libexec_xprof_xprof_complete_SOURCES = \
	commands/xprof/complete.c \
	commands/xprof/help.c commands/xprof/help.h \
	commands/xprof/values.c commands/xprof/values.h
