#include "rank/keeper_link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rank/tables/own.h"

enum { STACK_BYTES = 1 << 16, TRIES = 200 };

static int line = -1;
static ino_t line_inode; /* the program may close the descriptor, and get its number again */

struct launch {
    char *path, **environment, *stack;
    int listener, error;
};

__attribute__((no_sanitize_address)) static int become_keeper(void *data) {
    struct launch *launch = data;
    setsid();
    if (dup2(launch->listener, STDIN_FILENO) >= 0 && !fcntl(STDIN_FILENO, F_SETFD, 0))
        execve(launch->path, (char *[]){launch->path, NULL}, launch->environment);
    launch->error = errno;
    return 1;
}

__attribute__((no_sanitize_address)) static int become_its_parent(void *data) {
    struct launch *launch = data;
    if (clone(become_keeper, launch->stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch) < 0) launch->error = errno;
    return 0;
}

/* Unlike fork, this copies no memory and sends the program no SIGCHLD. The keeper is nobody's child afterwards. */
static int start_keeper(const char *folder, int listener) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/ipmviz-keeper", folder);
    size_t count = 0;
    while (environ[count]) count++;
    struct launch launch = {path, calloc(count + 1, sizeof(char *)), malloc(2 * STACK_BYTES), listener, ENOMEM};
    if (launch.environment && launch.stack) {
        for (char **from = environ, **to = launch.environment; *from; from++)
            if (!starts_with(*from, "LD_PRELOAD=")) *to++ = *from;
        sigset_t all, before;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, &before);
        launch.error = 0;
        int parent = clone(become_its_parent, launch.stack + 2 * STACK_BYTES, CLONE_VM | CLONE_VFORK, &launch);
        if (parent < 0) launch.error = errno;
        if (parent > 0) waitpid(parent, NULL, __WCLONE);
        sigprocmask(SIG_SETMASK, &before, NULL);
    }
    free(launch.environment);
    free(launch.stack);
    return launch.error;
}

/* Ranks in containers of their own cannot see each other's processes, so each such rank gets its own keeper. */
static struct sockaddr_un keeper_address(uint64_t key) {
    struct utsname system;
    struct stat processes = {0};
    uname(&system);
    path_status("/proc/self/ns/pid", &processes);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ipmviz-%u-%016llx", getuid(),
             (unsigned long long)mix(mix_text(key, system.nodename), processes.st_ino));
    return address;
}

/* The rank that gets the address starts the keeper, and hands it the socket. */
static int connect_to_keeper(const char *folder, uint64_t key) {
    struct sockaddr_un address = keeper_address(key);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), error = 0;
    if (listener < 0) return errno;
    if (!bind(listener, (struct sockaddr *)&address, sizeof address))
        error = listen(listener, 4096) ? errno : start_keeper(folder, listener);
    close(listener);
    if (error || (line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) < 0) return error ? error : errno;
    setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){10, 0}, sizeof(struct timeval));
    for (int tries = 0; connect(line, (struct sockaddr *)&address, sizeof address); pause_for(MILLISECOND))
        if (++tries == TRIES || errno == EAGAIN) return errno;
    struct ucred keeper;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &keeper, &(socklen_t){sizeof keeper})) return errno;
    return keeper.uid == geteuid() ? 0 : EACCES;
}

static bool answer_comes(int64_t patience) {
    int64_t until = nanoseconds(CLOCK_MONOTONIC) + patience;
    for (int64_t left = patience; left > 0; left = until - nanoseconds(CLOCK_MONOTONIC))
        if (poll(&(struct pollfd){line, POLLIN, 0}, 1, left / MILLISECOND + 1) > 0) return true;
    return false;
}

/* The keeper sends the memory, or else the number of its error. */
static int receive_state(struct state **shared) {
    unsigned char error = ECONNRESET;
    union { struct cmsghdr head; char room[CMSG_SPACE(sizeof(int))]; } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&error, 1}, .msg_iovlen = 1, .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (!answer_comes(10 * SECOND)) return ETIMEDOUT;
    if (recvmsg(line, &message, MSG_CMSG_CLOEXEC) <= 0 || error) return error ? error : errno;
    if (control.head.cmsg_type != SCM_RIGHTS) return EMFILE;
    int memory;
    memcpy(&memory, CMSG_DATA(&control.head), sizeof memory);
    struct stat status;
    if (!file_status(memory, &status) || status.st_size != sizeof **shared)
        error = EPROTO; /* the keeper is of another build */
    else if ((*shared = mmap(NULL, sizeof **shared, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)) == MAP_FAILED)
        error = errno;
    if (!error) madvise(*shared, sizeof **shared, MADV_DONTDUMP);
    close(memory);
    return error;
}

struct state *join_keeper(const char *folder, uint64_t key) {
    struct state *shared = NULL;
    struct stat status;
    int error = connect_to_keeper(folder, key);
    if (line >= 0 && file_status(line, &status)) line_inode = status.st_ino;
    if (!error) error = receive_state(&shared);
    if (error) leave_keeper();
    errno = error;
    return error ? NULL : shared;
}

static bool is_connected(void) {
    struct stat status;
    return file_status(line, &status) && S_ISSOCK(status.st_mode) && status.st_ino == line_inode;
}

void leave_keeper(void) {
    if (is_connected()) close(line);
    line = -1;
}

void ask_keeper(enum request request) {
    char byte = request;
    if (!is_connected() || send(line, &byte, 1, MSG_NOSIGNAL) != 1) return;
    int64_t patience = (state->phase == FINISHED ? 60 : 5) * SECOND;
    do {
        if (!answer_comes(patience) || recv(line, &byte, 1, 0) != 1) return;
    } while (byte != (char)request); /* a late answer to an earlier request */
    if (!*state->message) return;
    if (write(STDERR_FILENO, state->message, strlen(state->message)) > 0 && state->message_is_failure) note_explained();
    *state->message = '\0';
}
