# It is apart for ncurses, and has libopcodes with its BFD as annotate does.
if HAVE_CURSES
pkglibexec_PROGRAMS += libexec/xprof/xprof-browse
endif
libexec_xprof_xprof_browse_CFLAGS = $(AM_CFLAGS) $(CURSES_CFLAGS)
libexec_xprof_xprof_browse_LDADD = $(libexec_xprof_xprof_annotate_LDADD) $(CURSES_LIBS)
libexec_xprof_xprof_browse_SOURCES = \
	report/browse/browser.c report/browse/browser.h \
	report/browse/calls.c report/browse/calls.h \
	report/browse/calls_pane.c report/browse/calls_pane.h \
	report/browse/choices.c report/browse/choices.h \
	report/browse/code_pane.c \
	report/browse/filters.c report/browse/filters.h \
	report/browse/flame_pane.c \
	report/browse/functions.c report/browse/functions.h \
	report/browse/keyboard.c report/browse/keyboard.h \
	report/browse/list.c report/browse/list.h \
	report/browse/loop.c report/browse/loop.h \
	report/browse/pane.h \
	report/browse/panes.h \
	report/browse/picker.c report/browse/picker.h \
	report/browse/picture.c report/browse/picture.h \
	report/browse/rows.c report/browse/rows.h \
	report/browse/screen.c report/browse/screen.h \
	report/browse/sheet.c report/browse/sheet.h \
	report/browse/subject.c report/browse/subject.h \
	report/browse/table_pane.c \
	report/browse/tabs.c report/browse/tabs.h \
	report/browse/text_pane.c \
	report/browse/time_chart.c report/browse/time_chart.h \
	report/browse/time_pane.c \
	report/browse/top_session.c report/browse/top_session.h \
	report/browse/tree_pane.c \
	report/cmd/browse_command.c \
	report/cmd/browse_main.c \
	report/cmd/top_command.c
