/* Spends its time in the C library: in the main thread, in another, and in a signal handler. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int by_value(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void work(void)
{
	static int numbers[200];
	static char from[1 << 15], to[1 << 15];
	clock_t end = clock() + CLOCKS_PER_SEC / 25;
	int zeros = open("/dev/zero", O_RDONLY);

	while (clock() < end) {
		for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
			char *volatile text = malloc(40 + i);

			numbers[i] = snprintf(text, 40, "%zu %f", i, (double)end) *
				     (int)(i * i % 97);
			free(text);
		}
		qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), by_value);
		for (int i = 0; i < 20; i++)
			memcpy(to, from, (size_t)read(zeros, from, sizeof(from)));
	}
	close(zeros);
}

static void *in_thread(void *unused)
{
	work();
	return unused;
}

static void on_signal(int number)
{
	(void)number;
	work();
}

int main(void)
{
	pthread_t thread;

	work();
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	/* The signal comes within raise(), so its handler may call anything. */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	return raise(SIGUSR1);
}
