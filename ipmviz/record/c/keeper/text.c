#include "keeper/text.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keeper/node.h"

static void make_room(struct text *text, size_t bytes) {
    if (text->length + bytes >= text->room)
        text->data = resize(text->data, text->room = 2 * (text->length + bytes) + 256);
}

void put(struct text *text, const char *format, ...) {
    for (size_t needed = 0;;) {
        make_room(text, needed);
        va_list values;
        va_start(values, format);
        needed = vsnprintf(text->data + text->length, text->room - text->length, format, values);
        va_end(values);
        if (text->length + needed >= text->room) continue;
        text->length += needed;
        return;
    }
}

void put_word(struct text *text, const char *before, const char *word) {
    put(text, "%s%s", before, !word || !*word ? "-" : "");
    for (const unsigned char *c = (const unsigned char *)word; c && *c; c++) {
        make_room(text, 1);
        if (*c <= ' ' || *c > '~' || *c == '%' || (*c == '-' && !strcmp(word, "-")))
            put(text, "%%%02X", *c);
        else
            text->data[text->length++] = *c;
        text->data[text->length] = '\0';
    }
}

void put_file(struct text *text, int file) {
    enum { PIECE = 1 << 16 };
    lseek(file, 0, SEEK_SET);
    for (ssize_t got; make_room(text, PIECE), (got = read(file, text->data + text->length, PIECE)) > 0;)
        text->length += got;
    text->data[text->length] = '\0';
}

void clear(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

struct numbered {
    const char *key;
    int number;
};

static int by_key(const void *a, const void *b) {
    return strcmp(((const struct numbered *)a)->key, ((const struct numbered *)b)->key);
}

int number_of(struct numbering *numbering, const char *key) {
    struct numbered **found = tfind(&(struct numbered){key, 0}, &numbering->tree, by_key);
    if (found) return (*found)->number;
    struct numbered *added = allocate(sizeof *added + strlen(key));
    *added = (struct numbered){strcpy((char *)(added + 1), key), numbering->count};
    if (!tsearch(added, &numbering->tree, by_key)) exit(1);
    return numbering->count++;
}

void forget_numbers(struct numbering *numbering) {
    tdestroy(numbering->tree, free);
    *numbering = (struct numbering){0};
}
