/* Small services of the system, for all three programs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

/* Open MPI's launcher passes a variable to other nodes only if its name begins so. */
#define LOG_VARIABLE "OMPI_IPMVIZ_LOG"
/* A file to create once the user has been told why there is no log. Its name marks the logs of one `ipmviz record`. */
#define NOTE_VARIABLE "OMPI_IPMVIZ_NOTE"

/* The process that the wrapper has become. */
#define WRAPPED_VARIABLE "IPMVIZ_WRAPPED"
/* The folder into which a centre records every job, and a user's way out of that. */
#define SPOOL_VARIABLE "IPMVIZ_SPOOL"
#define OFF_VARIABLE "IPMVIZ_OFF"

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define HASH_START UINT64_C(0xCBF29CE484222325)

int64_t nanoseconds(clockid_t clock);
void pause_for(int64_t span);

/* Two readings per call are much of the recorder's cost. So where the kernel itself trusts the processor's counter,
 * ticks are read straight from that, and the keeper measures their length. Elsewhere they are nanoseconds. */
static inline int64_t read_ticks(bool from_counter) {
#if defined(__x86_64__) && !defined(__NVCOMPILER)
    if (from_counter) return __builtin_ia32_rdtsc();
#endif
    (void)from_counter;
    return nanoseconds(CLOCK_MONOTONIC);
}

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static inline uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}
uint64_t mix_text(uint64_t hash, const char *text); /* which may be NULL */

/* The beginning of a file as a string, which is empty if there is no such file. */
__attribute__((format(printf, 3, 4))) size_t read_file(char *text, size_t room, const char *path, ...);
bool path_status(const char *path, struct stat *status);
bool file_status(int file, struct stat *status);

bool starts_with(const char *text, const char *start);
const char *base_name(const char *path);
int64_t number_at(const char *text);                     /* -1 if there is none, or `text` is NULL */
int64_t number_after(const char *text, const char *key); /* likewise */
const char *skip_words(const char *text, int words);

/* The centre's folder, or NULL if the user has asked for this recording. Nobody asked, so nothing is said then. */
const char *spool(void);
const char *slurm_job(void); /* or NULL; the parts of a heterogeneous job give that of the first */
bool is_first_rank(void);
void note_explained(void);
/* The first rank says that there is no log, and why. */
__attribute__((format(printf, 1, 2))) void decline(const char *cause, ...);
