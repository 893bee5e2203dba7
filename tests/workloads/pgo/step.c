/*
 * Usage: step PROGRAM [ARGUMENT...]
 * Steps through a program from its entry point, on x86-64, and prints the address of each
 * instruction that runs, less the program's load bias. Exits with 77 if it may not trace.
 */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long auxiliary(pid_t pid, unsigned long type)
{
	unsigned long pair[2] = { 0 };
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	file = fopen(path, "r");
	while (file && fread(pair, sizeof(pair), 1, file) && pair[0] != type)
		;
	return pair[1];
}

int main(int argc, char **argv)
{
	FILE *program = argc > 1 ? fopen(argv[1], "r") : NULL;
	struct user_regs_struct regs;
	unsigned long entry, word;
	Elf64_Ehdr header;
	int status;
	pid_t pid;

	if (!program || !fread(&header, sizeof(header), 1, program))
		return 2;
	pid = fork();
	if (!pid) {
		if (!ptrace(PTRACE_TRACEME, 0, 0, 0))
			execv(argv[1], argv + 1);
		_exit(77);
	}
	waitpid(pid, &status, 0);
	if (!WIFSTOPPED(status))
		return 77;
	/* The loader takes more steps than the program, so it runs up to a breakpoint. */
	entry = auxiliary(pid, AT_ENTRY);
	word = ptrace(PTRACE_PEEKTEXT, pid, entry, 0);
	ptrace(PTRACE_POKETEXT, pid, entry, (word & ~0xffUL) | 0xcc);
	ptrace(PTRACE_CONT, pid, 0, 0);
	waitpid(pid, &status, 0);
	ptrace(PTRACE_POKETEXT, pid, entry, word);
	ptrace(PTRACE_GETREGS, pid, 0, &regs);
	regs.rip = entry;
	ptrace(PTRACE_SETREGS, pid, 0, &regs);
	while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP) {
		ptrace(PTRACE_GETREGS, pid, 0, &regs);
		printf("%llx\n", regs.rip - (entry - header.e_entry));
		ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
		waitpid(pid, &status, 0);
	}
	return !WIFEXITED(status) || WEXITSTATUS(status);
}
