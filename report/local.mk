libexec_xprof_xprof_report_SOURCES = report/main.c
libexec_xprof_xprof_report_LDADD = $(REPORT_LIBS)

libexec_xprof_xprof_annotate_LDADD = libreport.a $(LOWER_LIBS) $(JSON_LIBS) $(LZMA_LIBS) \
	$(OPCODES_LIBS)
libexec_xprof_xprof_annotate_SOURCES = \
	report/annotate/columns.c report/annotate/columns.h \
	report/annotate/excerpt.c report/annotate/excerpt.h \
	report/annotate/json.c \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/main.c \
	report/annotate/print.h \
	report/annotate/subjects.c report/annotate/subjects.h \
	report/annotate/text.c

if HAVE_ARCHIVE
pkglibexec_PROGRAMS += libexec/xprof/xprof-archive
endif
libexec_xprof_xprof_archive_CFLAGS = $(AM_CFLAGS) $(ARCHIVE_CFLAGS)
libexec_xprof_xprof_archive_LDADD = $(REPORT_LIBS) $(ARCHIVE_LIBS)
libexec_xprof_xprof_archive_SOURCES = \
	report/archive/archive_command.c \
	report/archive/commands.h \
	report/archive/main.c \
	report/archive/scratch.c report/archive/scratch.h \
	report/archive/tar.c report/archive/tar.h

if HAVE_CURSES
pkglibexec_PROGRAMS += libexec/xprof/xprof-top
endif
libexec_xprof_xprof_top_CFLAGS = $(AM_CFLAGS) $(CURSES_CFLAGS)
libexec_xprof_xprof_top_LDADD = $(REPORT_LIBS) $(CURSES_LIBS)
libexec_xprof_xprof_top_SOURCES = \
	report/top/board.c report/top/board.h \
	report/top/main.c \
	report/top/screen.c report/top/screen.h \
	report/top/source.c report/top/source.h

SHELL_TESTS += tests/shell/shares.test

libreport_a_SOURCES = \
	report/annotate/targets.c report/annotate/targets.h \
	report/clip.c report/clip.h \
	report/commands.h \
	report/diff/code.c report/diff/code.h \
	report/diff/comparison.c report/diff/comparison.h \
	report/diff/diff_command.c \
	report/diff/document.c \
	report/diff/hidden.c report/diff/hidden.h \
	report/diff/html.c \
	report/diff/measures.c report/diff/measures.h \
	report/diff/noise.c report/diff/noise.h \
	report/diff/preface.c report/diff/preface.h \
	report/diff/print.h \
	report/diff/roster.c report/diff/roster.h \
	report/diff/side.c report/diff/side.h \
	report/diff/stem.c report/diff/stem.h \
	report/diff/tasks.c report/diff/tasks.h \
	report/diff/text.c \
	report/filter.c report/filter.h \
	report/gaps.c report/gaps.h \
	report/inlining.c report/inlining.h \
	report/jit/frames.c report/jit/frames.h \
	report/jit/history.c report/jit/history.h \
	report/load.c report/load.h \
	report/lookup_options.c report/lookup_options.h \
	report/profile.c report/profile.h \
	report/query.c report/query.h \
	report/report_command.c report/report_command.h \
	report/sources.c report/sources.h \
	report/sum.c report/sum.h \
	report/symbols/bounds.c report/symbols/bounds.h \
	report/symbols/disassembly.c report/symbols/disassembly.h \
	report/symbols/dwarf/addresses.h \
	report/symbols/dwarf/inlines.c report/symbols/dwarf/inlines.h \
	report/symbols/dwarf/line_table.c report/symbols/dwarf/line_table.h \
	report/symbols/dwarf/sections.c report/symbols/dwarf/sections.h \
	report/symbols/dwarf/split.c report/symbols/dwarf/split.h \
	report/symbols/dwarf/split_ranges.c report/symbols/dwarf/split_ranges.h \
	report/symbols/dwarf/units.c report/symbols/dwarf/units.h \
	report/symbols/elf_names.c report/symbols/elf_names.h \
	report/symbols/extents.c report/symbols/extents.h \
	report/symbols/lookup.h \
	report/symbols/match.c report/symbols/match.h \
	report/symbols/minidebug.c report/symbols/minidebug.h \
	report/symbols/objalloc.c \
	report/symbols/object.c report/symbols/object.h \
	report/symbols/origins.c report/symbols/origins.h \
	report/symbols/plt.c report/symbols/plt.h \
	report/symbols/search.c report/symbols/search.h \
	report/symbols/servers.c report/symbols/servers.h \
	report/symbols/spelling.c report/symbols/spelling.h \
	report/symbols/symbolize.c report/symbols/symbolize.h \
	report/symbols/symtab.c report/symbols/symtab.h \
	report/symbols/vmlinux.c report/symbols/vmlinux.h \
	report/unpacked.c report/unpacked.h \
	report/unseen.c report/unseen.h \
	report/views/csv.c report/views/csv.h \
	report/views/document.c report/views/document.h \
	report/views/empty.c report/views/empty.h \
	report/views/figures.c report/views/figures.h \
	report/views/header.c report/views/header.h \
	report/views/json.c report/views/json.h \
	report/views/keys.c report/views/keys.h \
	report/views/label.c report/views/label.h \
	report/views/missing.c report/views/missing.h \
	report/views/outline.c report/views/outline.h \
	report/views/text.c report/views/text.h \
	report/views/timeline.c report/views/timeline.h \
	report/views/view.c report/views/view.h \
	report/waits.c report/waits.h \
	report/weigh.c report/weigh.h
