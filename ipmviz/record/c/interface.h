/* What passes between the two libraries: preload.c, which is in every process, and the recorder, which it loads
 * into those that start the right MPI.
 *
 * Arguments travel as machine words. Every recorded call takes only integers and pointers, which the 64-bit Linux
 * calling conventions pass alike. So a call to an MPI whose handles have other types still arrives undamaged.
 */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

_Static_assert(sizeof(void *) == 8, "the recorder needs a 64-bit system");

#define EXPORTED __attribute__((visibility("default")))
#define MOST_ARGUMENTS 13

/* The log's name, and a folder in which to tell `ipmviz record` what became of the job. Open MPI's launcher passes
 * a variable to other nodes only if its name begins so. */
#define LOG_VARIABLE "OMPI_IPMVIZ_LOG"
#define NOTES_VARIABLE "OMPI_IPMVIZ_NOTES"

typedef uintptr_t word;
typedef int (*mpi_function)(word, word, word, word, word, word, word, word, word, word, word, word, word);

enum call_id {
#define ENTRY(name, suffix, ...) ID_##name##suffix,
#include "calls.h"
    CALL_IDS
};

static inline int pass_on(mpi_function next, const word *a) {
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12]);
}

struct recorder {
    void (*start)(void);
    int (*record)(enum call_id id, mpi_function next, word *arguments, void *caller);
    /* `length` is that of a Fortran string. Like the pointers it is junk if the program passed no label. */
    void (*control)(int level, const char *first, const char *second, word length);
};
