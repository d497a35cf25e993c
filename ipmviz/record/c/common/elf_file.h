/* The sections of a program or library on disk. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct section {
    char *data; /* NULL if there is no such section; else ends with an added zero, and is the caller's to free */
    size_t size;
};

bool has_section(int file, const char *name);
struct section read_section(int file, const char *name);
