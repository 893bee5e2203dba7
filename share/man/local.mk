noinst_PROGRAMS = share/man/manual
share_man_manual_LDADD = $(GLIB_LIBS)
share_man_manual_SOURCES = commands/xprof/help.c share/man/manual.c

PAGES = share/man/xprof.1 share/man/xprof-annotate.1 share/man/xprof-diff.1 \
	share/man/xprof-doctor.1 share/man/xprof-export.1 share/man/xprof-import.1 \
	share/man/xprof-list.1 share/man/xprof-record.1 share/man/xprof-report.1 \
	share/man/xprof-session.1 share/man/xprof-start.1 share/man/xprof-stat.1 \
	share/man/xprof-status.1 share/man/xprof-stop.1
if HAVE_ARCHIVE
PAGES += share/man/xprof-archive.1
endif
if HAVE_CURSES
PAGES += share/man/xprof-browse.1 share/man/xprof-top.1
endif
if HAVE_FLEET
PAGES += share/man/xprof-push.1
endif
OPROFILE_PAGES = share/man/ocount.1 share/man/op-check-perfevents.1 share/man/opannotate.1 \
	share/man/oparchive.1 share/man/operf.1 share/man/opgprof.1 share/man/ophelp.1 \
	share/man/opreport.1

if HAVE_MAN
man1_MANS = $(PAGES)
if OPROFILE_NAMES
man1_MANS += $(OPROFILE_PAGES)
endif
check_DATA = $(OPROFILE_PAGES)
endif
CLEANFILES += $(PAGES) $(OPROFILE_PAGES)

$(PAGES): share/man/manual$(EXEEXT) $(bin_PROGRAMS) $(pkglibexec_PROGRAMS) Makefile
	$(AM_V_GEN)$(MKDIR_P) share/man && \
	command=$$(basename $@ .1 | sed 's/^xprof-*//') && \
	case $$command in \
	'') document=README ;; \
	archive) document=symbols ;; \
	doctor) document=record ;; \
	list) document=events ;; \
	push) document=fleet ;; \
	session | start | status | stop | top) document=admin ;; \
	*) document=$$command ;; \
	esac && \
	share/man/manual "$(docdir)/$$document.md" bin/xprof $$command >$@.new && mv $@.new $@

$(OPROFILE_PAGES): share/man/manual$(EXEEXT) $(oprofile_PROGRAMS) Makefile
	$(AM_V_GEN)$(MKDIR_P) share/man && \
	share/man/manual '$(docdir)/oprofile.md' "libexec/xprof/oprofile/$$(basename $@ .1)" >$@.new && \
	mv $@.new $@
