/* Unlike a preloaded symbol, a patched table adds no function that the real library lacks, and it touches no process
 * that is not recorded.
 */
#include "rank/hooks/patching.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rank/tables/stacks.h"

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT, POINTER = R_X86_64_64 };
#elif defined(__aarch64__)
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT, POINTER = R_AARCH64_ABS64 };
#elif defined(__powerpc64__)
enum { CALL_SLOT = R_PPC64_JMP_SLOT, ADDRESS_SLOT = R_PPC64_GLOB_DAT, POINTER = R_PPC64_ADDR64 };
#else
#error "the recorder knows the relocations of x86-64, AArch64 and POWER only"
#endif

static struct entry {
    struct hook hook;
    bool also_in_mpi;
} entries[2 * SYMBOLS];
static int entry_count;

struct library {
    int skip;
    char name[PATH_MAX];
    struct dl_phdr_info info;
    void *handle;
    const ElfW(Sym) *symbols;
    const char *names;
};

static int by_name(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

void add_hooks(const struct hook *hooks, bool also_in_mpi) {
    while (hooks->name) entries[entry_count++] = (struct entry){*hooks++, also_in_mpi};
    qsort(entries, entry_count, sizeof *entries, by_name);
}

static const ElfW(Phdr) *part_with(const struct library *library, ElfW(Word) type, word address) {
    for (int i = 0; i < library->info.dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->info.dlpi_phdr[i];
        if (part->p_type == type && address - library->info.dlpi_addr - part->p_vaddr < part->p_memsz) return part;
    }
    return NULL;
}

static void store(const struct library *library, void **slot, void *value) {
    const ElfW(Phdr) *loaded = part_with(library, PT_LOAD, (word)slot);
    const ElfW(Phdr) *sealed = part_with(library, PT_GNU_RELRO, (word)slot);
    if (!loaded || !(loaded->p_flags & PF_W)) return;
    word size = getpagesize(), page = (word)slot & -size;
    /* The loader seals whole pages only. */
    bool read_only = sealed && page + size <= library->info.dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
    if (read_only && mprotect((void *)page, size, PROT_READ | PROT_WRITE)) return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (read_only) mprotect((void *)page, size, PROT_READ);
}

/* Whether the call would reach `next` anyway. A slot that has not been used yet still points into its own library. */
static bool leads_to(const struct library *library, void *const *slot, const char *name, const void *next) {
    if (*slot == next) return true;
    if (!part_with(library, PT_LOAD, (word)*slot)) return false;
    void *global = dlsym(RTLD_DEFAULT, name);
    if (!*library->name && part_with(library, PT_LOAD, (word)global)) return true; /* the program's own stub */
    return (global ? global : dlsym(library->handle, name)) == next;
}

static void patch_table(const struct library *library, const ElfW(Rela) *table, size_t bytes) {
    bool in_mpi = is_mpi_library(library->name);
    for (const ElfW(Rela) *item = table; table && item < table + bytes / sizeof *table; item++) {
        int type = ELF64_R_TYPE(item->r_info);
        if (type != CALL_SLOT && type != ADDRESS_SLOT && type != POINTER) continue;
        const ElfW(Sym) *symbol = &library->symbols[ELF64_R_SYM(item->r_info)];
        const char *name = library->names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || (name[0] == '_' && name[1] == 'Z')) continue;
        const struct entry *entry = bsearch(&name, entries, entry_count, sizeof *entries, by_name);
        if (!entry || (in_mpi && !entry->also_in_mpi)) continue;
        void **slot = (void **)(library->info.dlpi_addr + item->r_offset);
        if ((word)slot % sizeof *slot || !*slot) continue;
        if (!*entry->hook.next) *entry->hook.next = preload->find_next(name);
        void *next = *entry->hook.next;
        if (next && (type == CALL_SLOT ? leads_to(library, slot, name, next) : *slot == next))
            store(library, slot, entry->hook.entry);
    }
}

static void patch(struct library *library) {
    word base = library->info.dlpi_addr, value[DT_JMPREL + 1] = {0};
    for (int i = 0; i < library->info.dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->info.dlpi_phdr[i];
        for (const ElfW(Dyn) *item = (void *)(base + part->p_vaddr); part->p_type == PT_DYNAMIC && item->d_tag; item++)
            if (item->d_tag > 0 && item->d_tag <= DT_JMPREL) value[item->d_tag] = item->d_un.d_val;
    }
    /* Some loaders have added the base to these addresses, and some have not. */
#define ADDRESS(tag) ((void *)(value[tag] && value[tag] < base ? value[tag] + base : value[tag]))
    library->symbols = ADDRESS(DT_SYMTAB);
    library->names = ADDRESS(DT_STRTAB);
    patch_table(library, ADDRESS(DT_RELA), value[DT_RELASZ]);
    patch_table(library, ADDRESS(DT_JMPREL), value[DT_PLTRELSZ]);
}

static int take_library(struct dl_phdr_info *info, size_t size, void *data) {
    (void)size;
    struct library *library = data;
    if (library->skip--) return 0;
    library->info = *info;
    snprintf(library->name, sizeof library->name, "%s", info->dlpi_name);
    return 1;
}

static bool is_left_alone(const char *path) {
    const char *name = base_name(path);
    return starts_with(name, "libipmviz-") || starts_with(name, "libc.") || starts_with(name, "libc-") ||
           starts_with(name, "ld-") || starts_with(name, "linux-") || strstr(name, "san.so");
}

bool patch_libraries(void) {
    static unsigned long long loaded, unloaded;
    static int done;
    struct library library = {.skip = 0};
    dl_iterate_phdr(take_library, &library);
    bool any_unloaded = library.info.dlpi_subs != unloaded;
    if (library.info.dlpi_adds == loaded && !any_unloaded) return false;
    loaded = library.info.dlpi_adds;
    unloaded = library.info.dlpi_subs;
    if (any_unloaded) done = 0;
    for (; library.skip = done, dl_iterate_phdr(take_library, &library); done++) {
        if (is_left_alone(library.name)) continue;
        /* This waits for a thread that is still loading the library, and keeps it loaded meanwhile. */
        library.handle = dlopen(*library.name ? library.name : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (!library.handle) continue;
        patch(&library);
        dlclose(library.handle);
    }
    dlerror(); /* the program must not find our failed look-ups there */
    return any_unloaded;
}
