/* Text that grows, and numbers for pieces of text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct text {
    char *data;
    size_t length, room;
};

__attribute__((format(printf, 2, 3))) void put(struct text *text, const char *format, ...);
/* Percent-encoded, so that it is one word. A hyphen stands for nothing. */
void put_word(struct text *text, const char *before, const char *word);
void put_file(struct text *text, int file);
void clear(struct text *text);

struct numbering {
    void *tree;
    int count;
};

/* A new key gets the next number, which is the count before. */
int number_of(struct numbering *numbering, const char *key);
void forget_numbers(struct numbering *numbering);
