libexec_xprof_xprof_control_LDADD = $(LOWER_LIBS) $(JSON_LIBS)
libexec_xprof_xprof_control_SOURCES = \
	commands/control/commands.h \
	commands/control/daemon.c commands/control/daemon.h \
	commands/control/session_list.c commands/control/session_list.h \
	commands/control/main.c \
	commands/control/session_command.c \
	commands/control/status_command.c \
	commands/control/stop_command.c
