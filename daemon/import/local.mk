libdaemon_a_SOURCES += \
	daemon/import/adapter.c daemon/import/adapter.h \
	daemon/import/era.c daemon/import/era.h \
	daemon/import/files.c daemon/import/files.h \
	daemon/import/importer.c daemon/import/importer.h \
	daemon/import/jit_files.c daemon/import/jit_files.h \
	daemon/import/kernel_parts.c daemon/import/kernel_parts.h \
	daemon/import/ledger.c daemon/import/ledger.h \
	daemon/import/naming.c daemon/import/naming.h \
	daemon/import/shelves.c daemon/import/shelves.h \
	daemon/import/staging.c daemon/import/staging.h \
	daemon/import/succession.c daemon/import/succession.h

SHELL_TESTS += tests/shell/import.test
dist_doc_DATA += doc/import.md
