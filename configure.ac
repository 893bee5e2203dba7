AC_PREREQ([2.69])
AC_INIT([xprof], [0.1])
AC_CONFIG_SRCDIR([commands/xprof/xprof.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_LN_S
AC_REQUIRE_AUX_FILE([tap-driver.sh])

PKG_CHECK_MODULES([BASE], [glib-2.0 >= 2.68 popt libzstd zlib libelf libdw])
PKG_CHECK_MODULES([GLIB], [glib-2.0])
PKG_CHECK_MODULES([CAP], [libcap >= 2.44])
AC_ARG_ENABLE([bpf], [AS_HELP_STRING([--disable-bpf],
  [leave out the BPF program, as happens without libbpf 1.0 or clang])])
AC_ARG_VAR([BPF_CLANG], [the clang that compiles the BPF program])
xp_bpf=no
AS_IF([test "$enable_bpf" != no], [
  AC_CHECK_PROGS([BPF_CLANG], [clang])
  AS_IF([echo | ${BPF_CLANG:-false} -target bpfel -x c -c - -o conftest.o 2>/dev/null],
    [PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [xp_bpf=yes], [:])])
  AS_CASE([$xp_bpf,$enable_bpf],
    [yes,*], [AC_DEFINE([HAVE_BPF], [1], [Define to copy stacks with BPF.])],
    [no,yes], [AC_MSG_ERROR([BPF needs libbpf 1.0 and clang (Debian: libbpf-dev clang)])],
    [AC_MSG_WARN([without libbpf 1.0 and clang, only 64 KiB of each stack can be copied])])])
AM_CONDITIONAL([HAVE_BPF], [test "$xp_bpf" = yes])
AC_ARG_ENABLE([top], [AS_HELP_STRING([--disable-top], [leave out xprof browse and top, which need ncursesw])])
AS_IF([test "$enable_top" != no], [PKG_CHECK_MODULES([CURSES], [ncursesw])])
AM_CONDITIONAL([HAVE_CURSES], [test "$enable_top" != no])
AC_ARG_ENABLE([archive],
  [AS_HELP_STRING([--disable-archive], [leave out archives, which need libarchive])])
AS_IF([test "$enable_archive" != no], [PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.3.3])])
AM_CONDITIONAL([HAVE_ARCHIVE], [test "$enable_archive" != no])
AC_ARG_ENABLE([pprof],
  [AS_HELP_STRING([--disable-pprof], [leave out the pprof export, which needs protobuf-c])])
AS_IF([test "$enable_pprof" != no], [
  PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3])
  AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
  AS_IF([test -z "$PROTOC_C"],
    [AC_MSG_ERROR([protoc-c is needed (Debian: protobuf-c-compiler), or --disable-pprof])])
  AC_DEFINE([HAVE_PPROF], [1], [Define to export pprof profiles.])])
AM_CONDITIONAL([HAVE_PPROF], [test "$enable_pprof" != no])
AC_ARG_ENABLE([fleet], [AS_HELP_STRING([--disable-fleet],
  [leave out xprof push and --clickhouse, which need libcurl; --disable-pprof implies it])])
AS_IF([test "$enable_pprof" = no], [enable_fleet=no])
AS_IF([test "$enable_fleet" != no], [
  PKG_CHECK_MODULES([CURL], [libcurl >= 7.66])
  AC_DEFINE([HAVE_FLEET], [1], [Define to push to servers, and to read from ClickHouse.])])
AM_CONDITIONAL([HAVE_FLEET], [test "$enable_fleet" != no])
PKG_CHECK_MODULES([LZMA], [liblzma])
AC_CHECK_HEADERS([elfutils/debuginfod.h])
PKG_CHECK_MODULES([XML], [libxml-2.0])
PKG_CHECK_MODULES([JSON], [json-c >= 0.15])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CHECK_HEADER([perfmon/pfmlib.h], [], [AC_MSG_ERROR([libpfm4 is needed (Debian: libpfm4-dev)])])
AC_CHECK_FUNC([dlopen], [], [AC_SUBST([DL_LIBS], [-ldl])])

dnl libbfd's soname changes with every release of binutils, so prefer its archive.
AC_CACHE_CHECK([how to link BFD], [xp_cv_bfd_libs], [
  xp_cv_bfd_libs=no
  xp_saved_libs=$LIBS
  for xp_libs in \
    "-l:libbfd.a -l:libsframe.a -liberty -lz -lzstd -ldl" \
    "-l:libbfd.a -liberty -lz -lzstd -ldl" \
    "-lbfd -liberty"
  do
    LIBS="$xp_libs $xp_saved_libs"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <bfd.h>
                                      #include <libiberty/demangle.h>]],
      [[bfd_init(); return !bfd_openr("", 0) && !cplus_demangle("", DMGL_ANSI);]])],
      [xp_cv_bfd_libs=$xp_libs; break])
  done
  LIBS=$xp_saved_libs])
AS_IF([test "$xp_cv_bfd_libs" = no],
  [AC_MSG_ERROR([libbfd and libiberty are needed (Debian: binutils-dev libiberty-dev)])])
AC_SUBST([BFD_LIBS], [$xp_cv_bfd_libs])
dnl See report/symbols/objalloc.c.
AS_CASE([$BFD_LIBS], [*-liberty*],
  [BFD_LIBS="$BFD_LIBS -Wl,--wrap=objalloc_free,--undefined=__wrap_objalloc_free"])

dnl The build for every architecture comes only as shared libraries.
AC_ARG_ENABLE([multiarch], [AS_HELP_STRING([--disable-multiarch],
  [disassemble only for this machine, even if binutils-multiarch-dev is installed])])
OPCODES_LIBS=$(echo "$BFD_LIBS" | sed 's/^-l:libbfd.a/-l:libopcodes.a &/; s/^-lbfd/-lopcodes &/')
dnl They go with the system's headers alone: BFD's structures change between releases.
echo '#include <bfd.h>' | $CC $CPPFLAGS -DPACKAGE -E - | grep '/usr/include/bfd.h"' >/dev/null ||
  enable_multiarch=${enable_multiarch:-no}
AS_IF([test "$enable_multiarch" != no], [AC_CHECK_LIB([opcodes-multiarch], [disassembler],
  [OPCODES_LIBS="-lopcodes-multiarch -lbfd-multiarch"], [], [-lbfd-multiarch])])
AC_SUBST([OPCODES_LIBS])
AC_CHECK_TYPES([enum disassembler_style], [], [], [[#include <dis-asm.h>]])

AC_ARG_ENABLE([oprofile-names], [AS_HELP_STRING([--enable-oprofile-names],
  [also link operf, opreport and OProfile's other commands into bin])])
AM_CONDITIONAL([OPROFILE_NAMES], [test "$enable_oprofile_names" = yes])
xp_now=@${SOURCE_DATE_EPOCH:-$(date +%s)}
xp_date=$(LC_ALL=C date -u -d "$xp_now" '+%b %e %Y')
AC_DEFINE_UNQUOTED([BUILD_DATE], ["$xp_date"],
  [Define to the day that OProfile's commands give in their version.])
xp_date=$(date -u -d "$xp_now" +%F)
AC_DEFINE_UNQUOTED([MANUAL_DATE], ["$xp_date"], [Define to the same day, as man pages give it.])

dnl The pages are made by running the programs.
AC_ARG_ENABLE([man], [AS_HELP_STRING([--disable-man],
  [leave out the man pages, as a cross build does by default])])
AS_IF([test -z "$enable_man" && test "$cross_compiling" = yes], [enable_man=no])
AM_CONDITIONAL([HAVE_MAN], [test "$enable_man" != no])

AC_CONFIG_FILES([Makefile libevents/libevents.pc])
AC_OUTPUT
