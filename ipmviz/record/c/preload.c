/* The preloaded library. It needs no MPI, so it is harmless in launchers, shells and programs of another MPI.
 *
 * It defines both MPI_Send and PMPI_Send, since Fortran bindings call either, and a flag per thread keeps a call
 * from counting twice.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interface.h"

static const struct recorder *recorder;
static bool finalizing;
static __thread __attribute__((tls_model("initial-exec"))) bool inside;

/* A program built with AddressSanitizer refuses to start behind a preloaded library without this. */
EXPORTED const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

static Dl_info library_of(const void *address) {
    Dl_info found = {.dli_fname = ""};
    dladdr(address, &found);
    return found;
}

/* RTLD_NEXT misses a library that was opened privately, as Python opens mpi4py and its MPI. */
static void *find_next(const char *name) {
    void *found = dlsym(RTLD_NEXT, name);
    struct link_map *loaded = NULL;
    if (!found) dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &loaded);
    for (; loaded && !found; loaded = loaded->l_next) {
        void *library = loaded->l_name[0] ? dlopen(loaded->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!library) continue;
        found = dlsym(library, name);
        if (found && library_of(found).dli_fbase == library_of(&recorder).dli_fbase) found = NULL;
        if (!found) dlclose(library);
    }
    return found;
}

static int missing(void) { return MPI_ERR_OTHER; }

/* Inlined into each of the many entries, these two would only slow the build. */
__attribute__((noinline)) static mpi_function next_of(const char *name, void **known) {
    void *next = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!next) {
        next = find_next(name);
        __atomic_store_n(known, next, __ATOMIC_RELAXED);
    }
    return (mpi_function)(next ? next : (void *)missing);
}

static bool is_first_rank(void) {
    const char *names[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (int i = 0; i < 3; i++)
        if (getenv(names[i])) return atoi(getenv(names[i])) == 0;
    return true;
}

static void decline(const char *note, const char *detail, const char *sentence) {
    if (!is_first_rank()) return;
    char path[PATH_MAX];
    FILE *file = NULL;
    if (getenv(NOTES_VARIABLE) && snprintf(path, sizeof path, "%s/%s", getenv(NOTES_VARIABLE), note) < PATH_MAX)
        file = fopen(path, "w");
    if (file) {
        fputs(detail, file);
        fclose(file);
    } else {
        fprintf(stderr, "ipmviz: No log will be written (%s): %s\n", detail, sentence);
    }
}

static void load_recorder(mpi_function init) {
#ifdef OPEN_MPI
    const bool built_for_open_mpi = true;
#else
    const bool built_for_open_mpi = false;
#endif
    void *in_use = find_next("PMPI_Initialized"), *library = NULL;
    /* Asking first for the family keeps a second MPI out of the process in most cases. */
    if (in_use && built_for_open_mpi == (find_next("ompi_mpi_comm_world") != NULL)) {
        char path[PATH_MAX];
        const char *own = library_of(&recorder).dli_fname;
        snprintf(path, sizeof path, "%.*slibipmviz-recorder.so", (int)(basename(own) - own), own);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!library) {
            decline("not-loaded", dlerror(), "build the recorder with the mpicc that built the program.");
            return;
        }
    }
    if (!library || dlsym(library, "PMPI_Initialized") != in_use) {
        decline("other-mpi", library_of(in_use ? in_use : (void *)init).dli_fname,
                "the program uses another MPI than the recorder; build it with that MPI's mpicc.");
        return;
    }
    const struct recorder *loaded = dlsym(library, "ipmviz_recorder");
    loaded->start();
    recorder = loaded;
}

/* Runs also when an error handler throws a C++ exception through us. */
static void leave(bool *was_inside) { inside = *was_inside; }
#define GO_INSIDE \
    bool was_inside __attribute__((cleanup(leave))) = inside; \
    inside = true

__attribute__((noinline)) static int on_call(int id, bool profiling, mpi_function next, word *arguments, void *caller) {
    GO_INSIDE;
    /* In MPI_Finalize, MPI_ calls come from the program's callbacks and PMPI_ calls from other profilers. */
    if (was_inside || !recorder || (profiling && finalizing)) return pass_on(next, arguments);
    return recorder->record(id, next, arguments, caller);
}

static int on_init(mpi_function next, word *arguments) {
    GO_INSIDE;
    int result = pass_on(next, arguments);
    if (result == MPI_SUCCESS && !was_inside && !recorder) load_recorder(next);
    return result;
}

static int on_finalize(mpi_function next, word *arguments) {
    finalizing = true;
    return pass_on(next, arguments);
}

static int on_pcontrol(bool fortran, mpi_function next, word *a) {
    GO_INSIDE;
    if (recorder && !was_inside)
        recorder->control(fortran ? *(int *)a[0] : (int)a[0], (char *)a[1], (char *)a[2], fortran ? a[2] : 0);
    return pass_on(next, a);
}

#define WORDS_0(type) type none
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_11(type) WORDS_10(type), type k
#define WORDS_12(type) WORDS_11(type), type l
#define WORDS_13(type) WORDS_12(type), type m

/* The C name differs from the symbol because mpi.h has declared the symbol with its real types. */
#define DEFINE(symbol, count, action) \
    EXPORTED int entry_##symbol(WORDS_##count(word)) __asm__(#symbol); \
    int entry_##symbol(WORDS_##count(word)) { \
        static void *known; \
        mpi_function next = next_of(#symbol, &known); \
        word arguments[MOST_ARGUMENTS] = {WORDS_##count()}; \
        return action; \
    }
#define DEFINE_BOTH(name, count, action) DEFINE(MPI_##name, count, action) DEFINE(PMPI_##name, count, action)

#define ENTRY(name, suffix, count, ...) \
    DEFINE(MPI_##name##suffix, count, on_call(ID_##name##suffix, false, next, arguments, __builtin_return_address(0))) \
    DEFINE(PMPI_##name##suffix, count, on_call(ID_##name##suffix, true, next, arguments, __builtin_return_address(0)))
#include "calls.h"

DEFINE_BOTH(Init, 2, on_init(next, arguments))
DEFINE_BOTH(Init_thread, 4, on_init(next, arguments))
DEFINE_BOTH(Finalize, 0, on_finalize(next, arguments))
/* MPI's own Fortran binding drops the label before it calls PMPI_Pcontrol, so this one call is caught earlier. */
DEFINE(MPI_Pcontrol, 3, on_pcontrol(false, next, arguments))
DEFINE(mpi_pcontrol_, 3, on_pcontrol(true, next, arguments))
