/* Files are read and not mapped, since a binary that is rebuilt meanwhile must not crash the reader. */
#include "common/elf_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct section read_part(int file, size_t offset, size_t size) {
    char *data = size < 1 << 30 ? malloc(size + 1) : NULL;
    if (data && pread(file, data, size, offset) == (ssize_t)size) {
        data[size] = '\0';
        return (struct section){data, size};
    }
    free(data);
    return (struct section){0};
}

static bool find(int file, const char *name, Elf64_Shdr *found) {
    Elf64_Ehdr head;
    if (pread(file, &head, sizeof head, 0) != sizeof head || memcmp(head.e_ident, ELFMAG, SELFMAG)) return false;
    if (head.e_shstrndx >= head.e_shnum) return false;
    Elf64_Shdr *all = (Elf64_Shdr *)read_part(file, head.e_shoff, head.e_shnum * sizeof *all).data;
    if (!all) return false;
    struct section names = read_part(file, all[head.e_shstrndx].sh_offset, all[head.e_shstrndx].sh_size);
    int i = 0;
    while (i < head.e_shnum && (all[i].sh_name >= names.size || strcmp(names.data + all[i].sh_name, name))) i++;
    bool present = i < head.e_shnum && all[i].sh_type != SHT_NOBITS;
    if (present) *found = all[i];
    free(all);
    free(names.data);
    return present;
}

bool has_section(int file, const char *name) { return find(file, name, &(Elf64_Shdr){0}); }

struct section read_section(int file, const char *name) {
    Elf64_Shdr found;
    return find(file, name, &found) ? read_part(file, found.sh_offset, found.sh_size) : (struct section){0};
}
