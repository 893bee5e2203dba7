libreport_a_SOURCES += \
	report/export/autofdo.c \
	report/export/bolt.c \
	report/export/callgrind.c \
	report/export/data.c report/export/data.h \
	report/export/firefox.c \
	report/export/firefox_tables.c report/export/firefox_tables.h \
	report/export/flame.c report/export/flame.h \
	report/export/flow.c report/export/flow.h \
	report/export/folded.c \
	report/export/formats.c report/export/formats.h \
	report/export/gmon.c report/export/gmon.h \
	report/export/gprof.c report/export/gprof.h \
	report/export/gzip.c report/export/gzip.h \
	report/export/llvm_sample.c \
	report/export/one_binary.c report/export/one_binary.h \
	report/export/paths.c report/export/paths.h \
	report/export/pprof.h \
	report/export/source_counts.c report/export/source_counts.h \
	report/export/speedscope.c \
	report/export/string_table.c report/export/string_table.h \
	report/export/svg.c report/export/svg.h \
	report/export/svg_diff.c report/export/svg_diff.h \
	report/export/svg_profile.c \
	report/export/tracks.c report/export/tracks.h \
	report/export/value_columns.c report/export/value_columns.h \
	report/symbols/steps.c report/symbols/steps.h

PPROF_MESSAGES = report/export/pprof.pb-c.c report/export/pprof.pb-c.h
if HAVE_PPROF
libreport_a_SOURCES += report/export/pprof.c
nodist_libreport_a_SOURCES += $(PPROF_MESSAGES)
report/export/libreport_a-pprof.$(OBJEXT): report/export/pprof.pb-c.h
endif
CLEANFILES += $(PPROF_MESSAGES)

report/export/pprof.pb-c.h: report/export/pprof.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/report/export/pprof.proto
report/export/pprof.pb-c.c: report/export/pprof.pb-c.h

EXTRA_DIST += report/export/pprof.proto
