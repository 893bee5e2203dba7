noinst_LIBRARIES += libopevents.a
libopevents_a_SOURCES = \
	compat/events/cpu.c compat/events/cpu.h \
	compat/events/event.c compat/events/event.h \
	compat/events/spec.c compat/events/spec.h \
	compat/events/workload.c compat/events/workload.h

oprofile_PROGRAMS += libexec/xprof/oprofile/operf
libexec_xprof_oprofile_operf_LDADD = libopevents.a libcompat.a $(DAEMON_LIBS)
libexec_xprof_oprofile_operf_SOURCES = \
	compat/events/log.c compat/events/log.h \
	compat/events/naming.c compat/events/naming.h \
	compat/events/operf.c

oprofile_PROGRAMS += libexec/xprof/oprofile/ocount
libexec_xprof_oprofile_ocount_LDADD = libopevents.a libcompat.a libstat.a libprocess.a libperf.a \
	$(LOWER_LIBS) -liberty
libexec_xprof_oprofile_ocount_SOURCES = \
	compat/events/counts.c compat/events/counts.h \
	compat/events/ocount.c

oprofile_PROGRAMS += libexec/xprof/oprofile/ophelp
libexec_xprof_oprofile_ophelp_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS)
libexec_xprof_oprofile_ophelp_LDADD = libopevents.a libcompat.a libperf.a $(LOWER_LIBS) $(XML_LIBS)
libexec_xprof_oprofile_ophelp_SOURCES = \
	compat/events/menu.c compat/events/menu.h \
	compat/events/ophelp.c

oprofile_PROGRAMS += libexec/xprof/oprofile/op-check-perfevents
libexec_xprof_oprofile_op_check_perfevents_LDADD = libcompat.a libperf.a $(LOWER_LIBS)
libexec_xprof_oprofile_op_check_perfevents_SOURCES = compat/events/check_perfevents.c
