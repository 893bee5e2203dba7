libbase_a_SOURCES = \
	libbase/clock.c libbase/clock.h \
	libbase/command.c libbase/command.h \
	libbase/cursor.h \
	libbase/error.c libbase/error.h \
	libbase/extension.c libbase/extension.h \
	libbase/file.c libbase/file.h \
	libbase/guard.c libbase/guard.h \
	libbase/heap.c libbase/heap.h \
	libbase/interner.c libbase/interner.h \
	libbase/io_job.c libbase/io_job.h \
	libbase/json.c libbase/json.h \
	libbase/library.c libbase/library.h \
	libbase/output.c libbase/output.h \
	libbase/put.h \
	libbase/student.c libbase/student.h \
	libbase/table.c libbase/table.h \
	libbase/terminal.c libbase/terminal.h \
	libbase/text.c libbase/text.h \
	libbase/weight.h \
	libbase/window.c libbase/window.h \
	libbase/xml.c libbase/xml.h

# Parts of it go into the shared libevents.
libbase_a_CFLAGS = $(AM_CFLAGS) $(XML_CFLAGS) -fPIC -fno-semantic-interposition
