libbinary_a_SOURCES = \
	libbinary/binary.c libbinary/binary.h \
	libbinary/blocks.c libbinary/blocks.h \
	libbinary/golang.c libbinary/golang.h \
	libbinary/kallsyms.c libbinary/kallsyms.h
