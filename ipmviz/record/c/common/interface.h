/* What passes between the preloaded library, which is in every process, and the recorder for one MPI, which it loads
 * into those that start that MPI.
 *
 * Arguments travel as machine words. Every recorded call takes only integers and pointers, which the 64-bit Linux
 * calling conventions pass alike. So a call to an MPI whose handles have other types still arrives undamaged.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/names.h"

enum { MOST_ARGUMENTS = 13 };

typedef uintptr_t word;
typedef int (*mpi_function)(word, word, word, word, word, word, word, word, word, word, word, word, word);

static inline int pass_on(mpi_function next, const word *a) {
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

/* Where a call came from: its return address, and any address in the frame of the function that it called. */
struct origin {
    void *caller, *stack;
};
#define ORIGIN_HERE ((struct origin){__builtin_return_address(0), __builtin_frame_address(0)})

/* A function that is not exported, and replaces `name` in the tables of the libraries that call it. */
struct hook {
    const char *name;
    void *entry, **next;
};

struct preload {
    const char *folder;
    void *(*find_next)(const char *name);
    bool *(*inside)(void); /* this thread's flag for being in MPI or in the recorder */
    const struct hook *hooks; /* ends with an empty one */
};

struct recorder {
    void (*prepare)(const struct preload *preload); /* before MPI_Init */
    bool (*start)(struct origin origin);            /* after it */
    int (*record)(enum symbol symbol, mpi_function next, word *arguments, struct origin origin);
    /* `length` is that of a Fortran string. Like the pointers it is junk if the program passed no label. */
    void (*control)(int level, const char *first, const char *second, word length, struct origin origin);
    void (*abort)(int code, struct origin origin);
    void (*before_finalize)(struct origin origin);
    void (*after_finalize)(void);
};
