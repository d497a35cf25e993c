#include "keeper/code/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keeper/node.h"

enum { LONGEST_NAME = 200 };

static struct module *modules;

static void read_build_id(struct module *module) {
    enum { START = sizeof(Elf64_Nhdr) + sizeof "GNU" };
    struct section note = read_section(module->file, ".note.gnu.build-id");
    for (size_t i = START; i < note.size && i < START + 32; i++)
        sprintf(module->build + 2 * (i - START), "%02x", (unsigned char)note.data[i]);
    free(note.data);
}

/* In the file itself, in one beside it, or among the system's debug files. */
static bool has_lines(const struct module *module) {
    if (has_section(module->file, ".debug_line") || has_section(module->file, ".zdebug_line")) return true;
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "/usr/lib/debug/.build-id/%.2s/%s.debug", module->build, module->build + 2);
    if (!access(path, R_OK)) return true;
    struct section link = read_section(module->file, ".gnu_debuglink");
    if (!link.data) return false;
    snprintf(path, sizeof path, "%.*s%s", (int)(base_name(module->path) - module->path), module->path, link.data);
    free(link.data);
    return !access(path, R_OK);
}

static struct module *module_named(const char *path, const char *opened_as) {
    struct module *module = modules;
    while (module && strcmp(module->path, path)) module = module->next;
    if (module) return module;
    module = allocate(sizeof *module);
    module->path = strcpy(allocate(strlen(path)), path);
    module->file = open(opened_as, O_RDONLY | O_CLOEXEC);
    read_build_id(module);
    module->has_lines = has_lines(module);
    module->next = modules;
    return modules = module;
}

struct module *program_of(int pid) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, path, sizeof path - 1) < 0) *path = '\0';
    return module_named(path, link);
}

/* The rank may see other files under this name than the keeper does. */
struct module *library_at(int pid, const char *path) {
    char seen[PATH_MAX + 64];
    snprintf(seen, sizeof seen, "/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
    return module_named(path, access(seen, R_OK) ? path : seen);
}

const char *identity_of(struct module *module) {
    if (*module->build || module->file < 0) return module->build;
    uint64_t hash = HASH_START, words[8192];
    off_t done = 0;
    for (ssize_t got; (got = pread(module->file, memset(words, 0, sizeof words), sizeof words, done)) > 0; done += got)
        for (int i = 0; i < (got + 7) / 8; i++) hash = mix(hash, words[i]);
    sprintf(module->build, "hash-%016llx", (unsigned long long)mix(hash, done));
    return module->build;
}

void drop_parameters(char *function) {
    char *last = strrchr(function, ')');
    if (last && (!last[1] || last[1] == ' ')) {
        int depth = 0;
        while (last > function && (depth += (*last == ')') - (*last == '('))) last--;
        if (last > function) *last = '\0';
    }
    if (strlen(function) > LONGEST_NAME) function[LONGEST_NAME] = '\0';
}

static char *readable(const char *symbol) {
    static char *(*demangle)(const char *, char *, size_t *, int *);
    static bool tried;
    if (starts_with(symbol, "_Z") && !tried) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        if (library) demangle = dlsym(library, "__cxa_demangle");
        tried = true;
    }
    char *name = starts_with(symbol, "_Z") && demangle ? demangle(symbol, NULL, NULL, &(int){0}) : NULL;
    if (!name) name = strcpy(allocate(strlen(symbol)), symbol);
    drop_parameters(name);
    return name;
}

char *function_at(struct module *module, uint64_t address, uint64_t *offset) {
    if (!module->symbols_read) {
        bool whole = has_section(module->file, ".symtab");
        module->symbols = read_section(module->file, whole ? ".symtab" : ".dynsym");
        module->names = read_section(module->file, whole ? ".strtab" : ".dynstr");
        module->symbols_read = true;
    }
    const Elf64_Sym *symbols = (Elf64_Sym *)module->symbols.data;
    for (size_t i = 0; i < module->symbols.size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (address - symbol->st_value >= symbol->st_size || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
        *offset = address - symbol->st_value;
        return symbol->st_name < module->names.size ? readable(module->names.data + symbol->st_name) : NULL;
    }
    *offset = address;
    return NULL;
}
