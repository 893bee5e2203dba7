libexec_xprof_xprof_list_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS)
libexec_xprof_xprof_list_LDADD = libperf.a $(LOWER_LIBS) $(JSON_LIBS) $(XML_LIBS)
libexec_xprof_xprof_list_SOURCES = \
	commands/list/items.c commands/list/items.h \
	commands/list/json.c \
	commands/list/main.c \
	commands/list/print.h \
	commands/list/probe.c commands/list/probe.h \
	commands/list/text.c \
	commands/list/verdict.c commands/list/verdict.h \
	commands/list/xml.c

dist_pkgdata_DATA += commands/list/list.xsd
