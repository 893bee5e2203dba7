libreport_a_SOURCES += report/fleet/source.c report/fleet/source.h

if HAVE_FLEET
pkglibexec_PROGRAMS += libexec/xprof/xprof-fleet
unit_DATA += share/systemd/xprof-push.service
endif
libexec_xprof_xprof_fleet_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS) $(CURL_CFLAGS)
libexec_xprof_xprof_fleet_LDADD = $(libexec_xprof_xprof_export_LDADD) $(CURL_LIBS)
libexec_xprof_xprof_fleet_SOURCES = \
	report/cmd/export_command.c \
	report/fleet/batches.c report/fleet/batches.h \
	report/fleet/bookmark.c report/fleet/bookmark.h \
	report/fleet/clickhouse.c report/fleet/clickhouse.h \
	report/fleet/clickhouse_sink.c \
	report/fleet/download.c report/fleet/download.h \
	report/fleet/entities.c report/fleet/entities.h \
	report/fleet/frames.c report/fleet/frames.h \
	report/fleet/http.c report/fleet/http.h \
	report/fleet/main.c \
	report/fleet/upload_batch.c report/fleet/upload_batch.h \
	report/cmd/push_command.c \
	report/fleet/pusher.c report/fleet/pusher.h \
	report/fleet/pyroscope_sink.c \
	report/fleet/pyroscope_window.c report/fleet/pyroscope_window.h \
	report/fleet/retry.c report/fleet/retry.h \
	report/fleet/rowbinary.h \
	report/fleet/schema.c report/fleet/schema.h \
	report/fleet/sink.h \
	report/views/xml.c

EXTRA_DIST += share/systemd/xprof-push.service.in tests/servers
