#include "preload/loading.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/elf_file.h"
#include "common/system.h"

static char folder[PATH_MAX];
static bool init_seen;
static void forget_errors(void);

static Dl_info library_of(const void *address) {
    Dl_info found = {.dli_fname = ""};
    dladdr(address, &found);
    return found;
}

struct search {
    int skip;
    char name[PATH_MAX];
};

static int name_library(struct dl_phdr_info *library, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    if (search->skip--) return 0;
    snprintf(search->name, sizeof search->name, "%s", library->dlpi_name);
    return 1;
}

/* RTLD_NEXT misses a library that was opened privately, as Python opens mpi4py and its MPI. */
void *find_next(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    struct search search;
    for (int i = 1; !found && (search.skip = i, dl_iterate_phdr(name_library, &search)); i++) {
        void *library = dlopen(search.name, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        found = dlsym(library, name);
        if (found && library_of(found).dli_fbase == library_of(folder).dli_fbase) found = NULL;
        if (!found) dlclose(library);
    }
    return found;
}

/* Read from the file, because loading a recorder to ask it would bring a second MPI into the process. */
static bool is_built_for(const char *recorder, const void *initialized) {
    int file = open(recorder, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct section dynamic = read_section(file, ".dynamic"), names = read_section(file, ".dynstr");
    close(file);
    bool matches = false;
    const Elf64_Dyn *entries = (Elf64_Dyn *)dynamic.data;
    for (size_t i = 0; !matches && i < dynamic.size / sizeof *entries; i++) {
        if (entries[i].d_tag != DT_NEEDED || entries[i].d_un.d_val >= names.size) continue;
        void *needed = dlopen(names.data + entries[i].d_un.d_val, RTLD_LAZY | RTLD_NOLOAD);
        if (!needed) continue;
        matches = dlsym(needed, "PMPI_Initialized") == initialized;
        dlclose(needed);
    }
    free(dynamic.data);
    free(names.data);
    return matches;
}

/* A centre's copy of this library may lie behind the one that a user has preloaded. */
EXPORTED const char ipmviz_preloaded = 0;

static bool is_wanted(void) {
    const char *off = getenv(OFF_VARIABLE);
    if (spool() && (!*spool() || (off && *off && strcmp(off, "0")))) return false;
    return library_of(dlsym(RTLD_DEFAULT, "ipmviz_preloaded")).dli_fbase == library_of(folder).dli_fbase;
}

const struct recorder *load_recorder(struct preload *preload, void *init) {
    init_seen = true;
    forget_errors();
    if (!is_wanted()) return NULL;
    const char *own = library_of(folder).dli_fname;
    snprintf(folder, sizeof folder, "%.*s.", (int)(base_name(own) - own), own);
    preload->folder = folder;

    void *initialized = find_next("PMPI_Initialized"), *library = NULL;
    char failure[1024] = "", prefix[64];
    snprintf(prefix, sizeof prefix, "libipmviz-recorder-%012lx-", (unsigned long)SOURCE_KEY);
    DIR *files = initialized ? opendir(folder) : NULL;
    for (struct dirent *file; files && !library && (file = readdir(files));) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, file->d_name);
        if (!starts_with(file->d_name, prefix) || !is_built_for(path, initialized)) continue;
        if (!(library = dlopen(path, RTLD_NOW | RTLD_LOCAL))) snprintf(failure, sizeof failure, "%s", dlerror());
    }
    if (files) closedir(files);
    if (library) return dlsym(library, "ipmviz_recorder");
    if (*failure)
        decline("the recorder could not be loaded (%s); name the program's MPI compiler with --mpicc.", failure);
    else
        decline("the program uses another MPI (%s) than the recorder was built for; name the program's MPI compiler "
                "with --mpicc.", library_of(initialized ? initialized : init).dli_fname);
    return NULL;
}

/* The rest explains a process that ends without our having seen MPI_Init. */

static int wrapped, saved_errors = -1;
static long children_at_start;
static struct stat errors_at_start;

static long work_of_children(void) {
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return children.ru_minflt;
}

/* Many programs close their standard error before the destructors run. */
__attribute__((constructor)) static void at_start(void) {
    if (number_at(getenv(WRAPPED_VARIABLE)) != getpid() || !is_first_rank()) return;
    wrapped = getpid();
    children_at_start = work_of_children();
    if (file_status(STDERR_FILENO, &errors_at_start)) saved_errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 200);
}

static bool has_errors(void) {
    struct stat errors;
    return file_status(saved_errors, &errors) && errors.st_ino == errors_at_start.st_ino;
}

static void forget_errors(void) {
    if (has_errors()) close(saved_errors);
}

static int name_if_mpi(struct dl_phdr_info *library, size_t size, void *name) {
    (void)size;
    if (!starts_with(base_name(library->dlpi_name), "libmpi")) return 0;
    snprintf(name, PATH_MAX, "%s", library->dlpi_name);
    return 1;
}

static bool mpi_was_started(void) {
    char name[PATH_MAX];
    void *library = dl_iterate_phdr(name_if_mpi, name) ? dlopen(name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    int (*initialized)(int *) = library ? (int (*)(int *))dlsym(library, "PMPI_Initialized") : NULL;
    int started = 0;
    if (initialized) initialized(&started);
    return started;
}

__attribute__((destructor)) static void at_end(void) {
    if (init_seen || !is_wanted()) return;
    if (mpi_was_started()) {
        decline("the program calls MPI through a handle of the library (dlsym), which passes the recorder by; make it "
                "look up MPI's functions with RTLD_DEFAULT.");
    } else if (wrapped == getpid() && has_errors() && work_of_children() == children_at_start) {
        /* Had it started any process, that might have been the rank. */
        dprintf(saved_errors, "ipmviz: No log was written: no process was seen to call MPI_Init; check that the "
                              "program starts, uses MPI, is not statically linked with it, and that the command does "
                              "not replace LD_PRELOAD.\n");
    }
}
