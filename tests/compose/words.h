/* Reads the lines of stdin as words and KEY=VALUE pairs. Whatever is malformed ends the program. */
#ifndef XP_TESTS_COMPOSE_WORDS_H
#define XP_TESTS_COMPOSE_WORDS_H

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where a key's value goes in a struct. A table of them ends with one that has no name. */
struct key {
	const char *name;
	size_t offset; /* of a uint64_t, or for text of a const char * */
	bool is_text;
	const char *const *choices; /* if not NULL, the number is the value's place among them */
};

#define NUMBER(name, type, field)                            \
	{                                                    \
		name, .offset = offsetof(struct type, field) \
	}
#define TEXT(name, type, field)                                     \
	{                                                           \
		name, offsetof(struct type, field), .is_text = true \
	}
#define CHOICE(name, type, field, ...)                                           \
	{                                                                        \
		name, offsetof(struct type, field), false, (const char *const[]) \
		{                                                                \
			__VA_ARGS__, NULL                                        \
		}                                                                \
	}

/* Names the line, and exits with 1. */
G_NORETURN void refuse(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Without its indentation and its end; NULL after the last. It lasts until the next call. */
char *read_line(void);

/* Replaces C's escapes. The result lasts for good, as do the words and texts below. */
const char *unescape(const char *text);

/* Takes one word, which may be in single quotes, from the front of the line. */
const char *take_word(char **line);

/* With the unit s or ms it may have a fraction, and the result is in nanoseconds. */
uint64_t parse_number(const char *text);

/* Takes KEY=VALUE pairs from the front of the line for as long as it has some. */
void take_keys(char **line, const struct key *keys, void *into);

/* The same for a line that may have nothing else. */
void take_all_keys(char *line, const struct key *keys, void *into);

#endif
