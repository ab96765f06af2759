/* The kernel does not say whether a signal was sent to the command alone, or to its process group,
 * in which case the program has it too. So an idle child, the sentinel, stays in the group, and a
 * signal that it also got is not forwarded. It also continues a command that stopped with the
 * program, when only the program gets SIGCONT. */
#include "../../os/proc.h"
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOPPED_PROGRAM_CHECK_MS = 50, REPLY_TIMEOUT_MS = 5000 };

/* The command sends one of these, or the pid of the program that it is about to stop with. */
enum { REPORT_SIGNALS = 0, AWAKE = -1 };

static pid_t sentinel;
static int sentinel_socket = -1;

pid_t fork_without_sigchld(void) {
    return (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
}

static bool is_stopped(pid_t process) {
    pk_proc_stat stat;
    return pk_read_proc_stat(process, 0, &stat) && stat.state == 'T';
}

bool read_signals(int signals, signal_batch *batch) {
    struct signalfd_siginfo info;
    while (batch->count < COUNT(batch->items) && read(signals, &info, sizeof info) == sizeof info) {
        received_signal *signal = &batch->items[batch->count++];
        *signal = (received_signal){.received_ns = papikit_real_ns(),
                                    .number = (int)info.ssi_signo,
                                    .code = info.ssi_code,
                                    .sender = (pid_t)info.ssi_pid};
        memcpy(&signal->value, &info.ssi_ptr, sizeof signal->value);
    }
    return batch->count;
}

/* `killall papikit` must not reach it, or that would pass for a signal to the whole group. It keeps
 * the program's words, so that `pkill -f` reaches it whenever that reaches the program. */
static void rename_process(const char *first_word_of_program) {
    static const char name[] = "signal-sentinel";
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_DUMPABLE, 0);
    char words[4096];
    ssize_t length = read(open("/proc/self/cmdline", O_RDONLY), words, sizeof words);
    uintptr_t own_length = (uintptr_t)first_word_of_program - (uintptr_t)program_invocation_name;
    if (length > 0)
        strncpy(program_invocation_name, name,
                (own_length < (size_t)length ? own_length : (size_t)length) - 1);
}

/* Another thread may have held the allocator's lock at the fork, so this allocates nothing. */
static _Noreturn void run_sentinel(int channel, int signals, pid_t command) {
    pid_t stopped_program = 0, request;
    for (;;) {
        int timeout_ms = stopped_program > 0 ? STOPPED_PROGRAM_CHECK_MS : -1;
        if (poll(&(struct pollfd){channel, POLLIN, 0}, 1, timeout_ms) <= 0) {
            if (stopped_program > 0 && !is_stopped(stopped_program))
                kill(command, SIGCONT);
            continue;
        }
        if (read(channel, &request, sizeof request) != sizeof request)
            _exit(0);
        stopped_program = request;
        if (request != REPORT_SIGNALS)
            continue;
        signal_batch received = {0};
        read_signals(signals, &received);
        send(channel, &received, sizeof received, MSG_NOSIGNAL);
    }
}

void start_sentinel(int signals, char *const *program) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t command = getpid();
    sentinel = fork_without_sigchld();
    if (sentinel == 0) {
        rename_process(program[0]);
        close(ends[0]);
        close_inherited_descriptors();
        run_sentinel(ends[1], signals, command);
    }
    close(ends[1]);
    sentinel_socket = ends[0];
}

void stop_sentinel(void) {
    if (sentinel > 0 && kill(sentinel, SIGKILL) == 0)
        waitpid(sentinel, NULL, (int)__WCLONE);
    if (sentinel_socket >= 0)
        close(sentinel_socket);
    sentinel = 0;
    sentinel_socket = -1;
}

bool is_sentinel(pid_t process) {
    return sentinel > 0 && process == sentinel;
}

static bool tell_sentinel(pid_t request) {
    return send(sentinel_socket, &request, sizeof request, MSG_NOSIGNAL) == sizeof request;
}

signal_batch ask_sentinel(void) {
    signal_batch received = {0};
    if (sentinel > 0 && is_stopped(sentinel))
        kill(sentinel, SIGCONT); /* The group was stopped, and the command alone continued. */
    if (!tell_sentinel(REPORT_SIGNALS) ||
        poll(&(struct pollfd){sentinel_socket, POLLIN, 0}, 1, REPLY_TIMEOUT_MS) != 1 ||
        read(sentinel_socket, &received, sizeof received) != sizeof received)
        stop_sentinel();
    return received;
}

void stop_with(pid_t program, int number) {
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, number);
    tell_sentinel(program ? program : AWAKE);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &stopping, NULL);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    tell_sentinel(AWAKE);
}
