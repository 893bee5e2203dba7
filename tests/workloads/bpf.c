/*
 * Loads a BPF program, waits for a file, and runs the program. With "stay" it then says "ran", and
 * keeps the program loaded. Usage: bpf NAME FILE MILLISECONDS [stay]
 */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	INSTRUCTIONS = 2000
};

int main(int argc, char **argv)
{
	static struct bpf_insn code[INSTRUCTIONS];
	static union bpf_attr load, run;
	static char packet[64];
	clock_t end;
	long fd;

	if (argc < 4)
		return 2;
	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	for (int i = 1; i < INSTRUCTIONS - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 7 };
	code[INSTRUCTIONS - 1].code = BPF_JMP | BPF_EXIT;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (unsigned long)code;
	load.insn_cnt = INSTRUCTIONS;
	load.license = (unsigned long)"GPL";
	snprintf(load.prog_name, sizeof(load.prog_name), "%s", argv[1]);
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (fd < 0) {
		perror("bpf");
		return 1;
	}
	puts("loaded");
	fflush(stdout);
	while (access(argv[2], F_OK))
		usleep(5000);
	run.test.prog_fd = (unsigned)fd;
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 2000;
	end = clock() + strtol(argv[3], NULL, 10) * (CLOCKS_PER_SEC / 1000);
	while (clock() < end)
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
			return 1;
	if (argc > 4) {
		puts("ran");
		fflush(stdout);
		pause();
	}
	return 0;
}
