libreport_a_SOURCES += report/fleet/source.c report/fleet/source.h

if HAVE_FLEET
unit_DATA += share/systemd/xprof-push.service
libreport_a_SOURCES += \
	report/cmd/push_command.c \
	report/fleet/batches.c report/fleet/batches.h \
	report/fleet/bookmark.c report/fleet/bookmark.h \
	report/fleet/clickhouse.c report/fleet/clickhouse.h \
	report/fleet/clickhouse_sink.c \
	report/fleet/dimensions.c report/fleet/dimensions.h \
	report/fleet/download.c report/fleet/download.h \
	report/fleet/frames.c report/fleet/frames.h \
	report/fleet/http.c report/fleet/http.h \
	report/fleet/pusher.c report/fleet/pusher.h \
	report/fleet/pyroscope_sink.c \
	report/fleet/pyroscope_window.c report/fleet/pyroscope_window.h \
	report/fleet/retry.c report/fleet/retry.h \
	report/fleet/rowbinary.h \
	report/fleet/schema.c report/fleet/schema.h \
	report/fleet/sink.h \
	report/fleet/upload_batch.c report/fleet/upload_batch.h
endif

EXTRA_DIST += share/systemd/xprof-push.service.in tests/servers
