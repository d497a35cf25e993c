/* The program and its libraries on disk. Each is kept open, so it stays readable when it is deleted or replaced. */
#pragma once

#include <stdint.h>

#include "common/elf_file.h"

struct module {
    struct module *next;
    char *path;
    int file;
    bool has_lines, symbols_read, first_files_read;
    char build[72]; /* the build id, or empty */
    struct section symbols, names;
    struct first_file *first_files;
};

struct module *program_of(int pid);
struct module *library_at(int pid, const char *path);

const char *identity_of(struct module *module); /* the build id, or else a hash of the file */

/* A new string, or NULL. `offset` is the address's distance from the function's start. */
char *function_at(struct module *module, uint64_t address, uint64_t *offset);
void drop_parameters(char *function);
