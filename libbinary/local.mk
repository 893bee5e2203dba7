libbinary_a_SOURCES = \
	libbinary/binary.c libbinary/binary.h \
	libbinary/blocks.c libbinary/blocks.h \
	libbinary/cfi_table.c libbinary/cfi_table.h \
	libbinary/debug_file.c libbinary/debug_file.h \
	libbinary/exports.c libbinary/exports.h \
	libbinary/golang.c libbinary/golang.h \
	libbinary/kallsyms.c libbinary/kallsyms.h \
	libbinary/start_routine.c libbinary/start_routine.h \
	libbinary/x86_parts.c libbinary/x86_parts.h
