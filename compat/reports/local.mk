oprofile_PROGRAMS += libexec/xprof/oprofile/opreport libexec/xprof/oprofile/opannotate \
	libexec/xprof/oprofile/oparchive libexec/xprof/oprofile/opgprof

noinst_LIBRARIES += libopreports.a
libopreports_a_SOURCES = \
	compat/reports/code.c compat/reports/code.h \
	compat/reports/columns.c compat/reports/columns.h \
	compat/reports/figures.c compat/reports/figures.h \
	compat/reports/naming.c compat/reports/naming.h \
	compat/reports/options.c compat/reports/options.h \
	compat/reports/profile_spec.c compat/reports/profile_spec.h \
	compat/reports/rows.c compat/reports/rows.h \
	compat/reports/samples.c compat/reports/samples.h \
	compat/reports/verbose.c compat/reports/verbose.h

OPREPORTS_LIBS = libopreports.a libcompat.a

libexec_xprof_oprofile_opreport_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS)
libexec_xprof_oprofile_opreport_LDADD = $(OPREPORTS_LIBS) $(REPORT_LIBS) $(XML_LIBS)
libexec_xprof_oprofile_opreport_SOURCES = \
	compat/reports/changes.c compat/reports/changes.h \
	compat/reports/opreport.c \
	compat/reports/order.c compat/reports/order.h \
	compat/reports/print.h \
	compat/reports/summary.c \
	compat/reports/symbols.c \
	compat/reports/xml.c \
	compat/reports/xml_head.c compat/reports/xml_head.h \
	compat/reports/xml_symbols.c compat/reports/xml_symbols.h

libexec_xprof_oprofile_opannotate_LDADD = $(OPREPORTS_LIBS) $(libexec_xprof_xprof_annotate_LDADD)
libexec_xprof_oprofile_opannotate_SOURCES = \
	compat/reports/annotation.c compat/reports/annotation.h \
	compat/reports/assembly.c \
	compat/reports/objdump.c compat/reports/objdump.h \
	compat/reports/opannotate.c \
	compat/reports/source.c

libexec_xprof_oprofile_oparchive_LDADD = $(OPREPORTS_LIBS) $(REPORT_LIBS)
libexec_xprof_oprofile_oparchive_SOURCES = \
	compat/reports/oparchive.c \
	compat/reports/subset.c compat/reports/subset.h

libexec_xprof_oprofile_opgprof_LDADD = $(OPREPORTS_LIBS) $(REPORT_LIBS)
libexec_xprof_oprofile_opgprof_SOURCES = compat/reports/opgprof.c
