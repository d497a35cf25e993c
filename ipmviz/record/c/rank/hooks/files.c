/* Time and bytes of the program's own file I/O, through POSIX and stdio. Pipes, sockets and terminals do not count. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "rank/hooks/hooks.h"
#include "rank/tables/regions.h"
#include "rank/tables/stacks.h"
#include "rank/tables/tally.h"

ssize_t __read_chk(int, void *, size_t, size_t);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
int __fprintf_chk(FILE *, int, const char *, ...);
int __vfprintf_chk(FILE *, int, const char *, va_list);

#define FILE_FUNCTIONS(F) \
    F(read) F(__read_chk) F(pread) F(pread64) F(readv) F(write) F(pwrite) F(pwrite64) F(writev) F(fsync) F(fdatasync) \
    F(open) F(open64) F(close) F(fopen) F(fopen64) F(fclose) F(fflush) F(fread) F(__fread_chk) F(fgets) F(fwrite) \
    F(fputs) F(fprintf) F(__fprintf_chk)
FILE_FUNCTIONS(DECLARE_NEXT)

static bool is_watched(void) { return recording && is_on() && !*preload->inside(); }

static bool is_file(int descriptor) {
    struct stat status;
    int error = errno;
    bool regular = file_status(descriptor, &status) && S_ISREG(status.st_mode);
    errno = error;
    return regular;
}

static bool watches(int descriptor) { return is_watched() && is_file(descriptor); }

/* Most calls on a stream only copy a few bytes, so they cannot afford to ask the kernel. */
static THREAD_LOCAL struct { FILE *stream; unsigned closings; bool is_file; } last;
static unsigned closings;

static bool watches_stream(FILE *stream) {
    if (!stream || !is_watched()) return false;
    if (last.stream != stream || last.closings != closings) {
        int error = errno;
        last = (__typeof__(last)){stream, closings, is_file(fileno_unlocked(stream))};
        errno = error;
    }
    return last.is_file;
}

/* Other threads only add up their time and bytes. A thread may be cancelled in the call, so it holds nothing then. */
static void begin(enum name name, struct origin origin) {
    struct thread *thread = this_thread();
    if (is_main(thread)) {
        int error = errno;
        *preload->inside() = true;
        lock();
        thread->io_site = site_of(name, origin);
        unlock();
        *preload->inside() = false;
        errno = error;
    }
    PUBLISH(thread->io_since, ticks());
}

static void count_bytes(struct thread *thread, enum name name, int64_t bytes) {
    *(name == NAME_read ? &thread->bytes_read : &thread->bytes_written) += bytes;
}

static void end(enum name name, int64_t bytes, bool counts) {
    struct thread *thread = this_thread();
    int64_t since = thread->io_since, spent = since ? ticks() - since : 0; /* a signal handler may have ended it */
    PUBLISH(thread->io_since, 0);
    if (!counts || !recording) return;
    thread->io += spent;
    thread->io_of_stretch += spent;
    count_bytes(thread, name, bytes = larger(bytes, 0));
    if (!is_main(thread)) return;
    *preload->inside() = true;
    lock();
    tally(&(struct item){FILE_IO, thread->io_site, NO_PEER, current_region, bytes, spent});
    unlock();
    *preload->inside() = false;
}

#define TIMED(verb, watched, call, bytes, counts) \
    if (!(watched)) return call; \
    begin(NAME_##verb, ORIGIN_HERE); \
    __auto_type result = call; \
    end(NAME_##verb, bytes, counts); \
    return result

#define TRANSFER(name, verb, parameters, arguments) \
    static ssize_t on_##name parameters { TIMED(verb, watches(file), next_##name arguments, result, true); }
TRANSFER(read, read, (int file, void *data, size_t size), (file, data, size))
TRANSFER(__read_chk, read, (int file, void *data, size_t size, size_t room), (file, data, size, room))
TRANSFER(pread, read, (int file, void *data, size_t size, off_t at), (file, data, size, at))
TRANSFER(pread64, read, (int file, void *data, size_t size, off_t at), (file, data, size, at))
TRANSFER(readv, read, (int file, const struct iovec *parts, int count), (file, parts, count))
TRANSFER(write, write, (int file, const void *data, size_t size), (file, data, size))
TRANSFER(pwrite, write, (int file, const void *data, size_t size, off_t at), (file, data, size, at))
TRANSFER(pwrite64, write, (int file, const void *data, size_t size, off_t at), (file, data, size, at))
TRANSFER(writev, write, (int file, const struct iovec *parts, int count), (file, parts, count))

static int on_fsync(int file) { TIMED(sync, watches(file), next_fsync(file), 0, true); }
static int on_fdatasync(int file) { TIMED(sync, watches(file), next_fdatasync(file), 0, true); }
static int on_close(int file) { TIMED(close, watches(file), next_close(file), 0, true); }
static int on_fflush(FILE *stream) { TIMED(write, watches_stream(stream), next_fflush(stream), 0, true); }

#define OPEN(name) \
    static int on_##name(const char *path, int flags, ...) { \
        va_list rest; \
        va_start(rest, flags); \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest); \
        TIMED(open, is_watched(), next_##name(path, flags, mode), 0, result < 0 || is_file(result)); \
    } \
    static FILE *on_f##name(const char *path, const char *mode) { \
        TIMED(open, is_watched(), next_f##name(path, mode), 0, !result || is_file(fileno_unlocked(result))); \
    }
OPEN(open)
OPEN(open64)

static int on_fclose(FILE *stream) {
    bool watched = watches_stream(stream);
    __atomic_add_fetch(&closings, 1, __ATOMIC_RELAXED);
    TIMED(close, watched, next_fclose(stream), 0, true);
}

/* What stays within the stream's buffer is not worth the time of timing it. */
static bool is_buffered(FILE *stream, enum name name, size_t bytes) {
#ifdef __GLIBC__
    ptrdiff_t room = name == NAME_read ? stream->_IO_read_end - stream->_IO_read_ptr
                                       : stream->_IO_write_end - stream->_IO_write_ptr;
    if (room <= 0 || bytes > (size_t)room) return false;
    count_bytes(this_thread(), name, bytes);
    return true;
#else
    return (void)stream, (void)name, (void)bytes, false;
#endif
}
#define REACHES_FILE(verb, bytes) (watches_stream(stream) && !is_buffered(stream, NAME_##verb, bytes))

static size_t on_fread(void *data, size_t size, size_t count, FILE *stream) {
    TIMED(read, REACHES_FILE(read, size * count), next_fread(data, size, count, stream), result * size, true);
}

static size_t on___fread_chk(void *data, size_t room, size_t size, size_t count, FILE *stream) {
    TIMED(read, REACHES_FILE(read, size * count), next___fread_chk(data, room, size, count, stream), result * size,
        true);
}

static size_t on_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    TIMED(write, REACHES_FILE(write, size * count), next_fwrite(data, size, count, stream), result * size, true);
}

static char *on_fgets(char *line, int room, FILE *stream) {
    TIMED(read, watches_stream(stream), next_fgets(line, room, stream), result ? strlen(result) : 0, true);
}

static int on_fputs(const char *text, FILE *stream) {
    TIMED(write, REACHES_FILE(write, strlen(text)), next_fputs(text, stream), result < 0 ? 0 : strlen(text), true);
}

/* Formatting is most of what a text file costs, so it counts. */
#define PRINT(call) \
    bool watched = watches_stream(stream); \
    if (watched) begin(NAME_write, ORIGIN_HERE); \
    va_list values; \
    va_start(values, format); \
    int result = call; \
    va_end(values); \
    if (watched) end(NAME_write, result, true); \
    return result

static int on_fprintf(FILE *stream, const char *format, ...) { PRINT(vfprintf(stream, format, values)); }

static int on___fprintf_chk(FILE *stream, int level, const char *format, ...) {
    PRINT(__vfprintf_chk(stream, level, format, values));
}

const struct hook file_hooks[] = {FILE_FUNCTIONS(HOOK){0}};
