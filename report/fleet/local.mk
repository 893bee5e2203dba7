libreport_a_SOURCES += report/fleet/source.c report/fleet/source.h

if HAVE_FLEET
pkglibexec_PROGRAMS += libexec/xprof/xprof-fleet
unit_DATA += systemd/xprof-push.service
SHELL_TESTS += tests/shell/clickhouse.test tests/shell/pyroscope.test
endif
libexec_xprof_xprof_fleet_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS) $(CURL_CFLAGS)
libexec_xprof_xprof_fleet_LDADD = $(libexec_xprof_xprof_export_LDADD) $(CURL_LIBS)
libexec_xprof_xprof_fleet_SOURCES = \
	report/export_command.c \
	report/fleet/batches.c report/fleet/batches.h \
	report/fleet/bookmark.c report/fleet/bookmark.h \
	report/fleet/clickhouse.c report/fleet/clickhouse.h \
	report/fleet/clickhouse_sink.c \
	report/fleet/download.c report/fleet/download.h \
	report/fleet/entities.c report/fleet/entities.h \
	report/fleet/frames.c report/fleet/frames.h \
	report/fleet/http.c report/fleet/http.h \
	report/fleet/main.c \
	report/fleet/parcel.c report/fleet/parcel.h \
	report/fleet/push_command.c \
	report/fleet/pusher.c report/fleet/pusher.h \
	report/fleet/pyroscope_sink.c \
	report/fleet/pyroscope_window.c report/fleet/pyroscope_window.h \
	report/fleet/retry.c report/fleet/retry.h \
	report/fleet/rowbinary.h \
	report/fleet/schema.c report/fleet/schema.h \
	report/fleet/sink.h \
	report/views/xml.c

dist_doc_DATA += doc/fleet.md
EXTRA_DIST += systemd/xprof-push.service.in tests/servers
