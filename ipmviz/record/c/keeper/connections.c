#include "keeper/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "keeper/code/modules.h"

enum { LISTENER = STDIN_FILENO, CLOSE_ON_EXEC = 1 };

static int signals;

/* All signals stay blocked, as the rank left them: those that a scheduler sends to the job are not for the keeper. */
void open_connections(void) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    signals = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    fcntl(LISTENER, F_SETFL, O_NONBLOCK);
}

static void send_memory(int line, int memory, unsigned char error) {
    union { struct cmsghdr head; char room[CMSG_SPACE(sizeof(int))]; } control = {
        .head = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &memory, sizeof memory);
    struct msghdr message = {.msg_iov = &(struct iovec){&error, 1}, .msg_iovlen = 1, .msg_control = &control,
                             .msg_controllen = error ? 0 : sizeof control};
    sendmsg(line, &message, MSG_NOSIGNAL);
}

static bool admit(int line) {
    struct ucred process;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &process, &(socklen_t){sizeof process}) || process.uid != geteuid())
        return false;
    int memory = syscall(SYS_memfd_create, "ipmviz", CLOSE_ON_EXEC);
    struct state *state = MAP_FAILED;
    if (memory >= 0 && !ftruncate(memory, sizeof *state))
        state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    int error = state == MAP_FAILED ? errno : 0;
    if (!error) {
        struct rank *rank = allocate(sizeof *rank);
        rank->state = state;
        rank->pid = process.pid;
        rank->line = line;
        rank->usage = (struct usage){-1, -1, -1, -1};
        rank->program = program_of(rank->pid);
        state->from_counter = node.from_counter;
        read_masked_command(rank->pid, rank->command);
        node.joined = resize(node.joined, (node.joined_count + 1) * sizeof rank);
        node.joined[node.joined_count++] = rank;
    }
    send_memory(line, memory, error);
    if (memory >= 0) close(memory);
    return !error;
}

/* A process gives up its memory before its connections. One that has only closed them still has its map. */
static bool has_ended(const struct rank *rank) {
    char text[16];
    return read_file(text, sizeof text, "/proc/%d/statm", rank->pid) == 0 || *text == '0';
}

static void hear(struct rank *rank, struct news *news) {
    char byte;
    if (recv(rank->line, &byte, 1, 0) == 1) {
        rank->request = byte;
        rank->leaving |= byte == LEAVING;
        news->urgent |= OBSERVE(rank->state->phase) != FINISHED;
    } else {
        close(rank->line);
        rank->line = -1;
    }
}

struct news wait_for_news(int64_t nanoseconds_at_most) {
    int count = node.joined_count;
    struct pollfd *watched = allocate((count + 2) * sizeof *watched);
    for (int i = 0; i < count; i++) watched[i] = (struct pollfd){node.joined[i]->line, POLLIN, 0};
    watched[count] = (struct pollfd){LISTENER, POLLIN, 0};
    watched[count + 1] = (struct pollfd){signals, POLLIN, 0};
    poll(watched, count + 2, larger(nanoseconds_at_most, 0) / MILLISECOND + 1);

    struct news news = {0};
    for (struct signalfd_siginfo signal; watched[count + 1].revents && read(signals, &signal, sizeof signal) > 0;)
        if (signal.ssi_signo == SIGTERM && !node.told_to_stop) node.told_to_stop = ticks(), news.urgent = true;
    for (int i = 0; i < count; i++) {
        struct rank *rank = node.joined[i];
        if (watched[i].revents) hear(rank, &news);
        if (rank->line >= 0 || rank->gone || !has_ended(rank)) continue;
        rank->gone = ticks();
        news.urgent |= OBSERVE(rank->state->phase) != FINISHED;
    }
    for (int line; watched[count].revents && (line = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        if (admit(line))
            news.changed = true;
        else
            close(line);
    free(watched);
    return news;
}

void answer(struct rank *rank) {
    if (rank->request && rank->line >= 0) send(rank->line, &rank->request, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    rank->request = 0;
}
