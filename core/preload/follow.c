/* Preloaded into a measured program, this tells the command when threads and processes begin and
 * end. It keeps no descriptor, installs no signal handler, and loads no libpapi. */
#include "protocol.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static struct sockaddr_un command_address;
static socklen_t command_address_length; /* 0 if there is no command to tell */
static pthread_key_t thread_end_key;
static pthread_once_t once = PTHREAD_ONCE_INIT;

/* Raw system calls: no cancellation point, and safe in a signal handler or after vfork. */
static void tell(enum message_kind kind, int exit_status) {
    int saved = errno;
    message sent = {kind, (int32_t)syscall(SYS_getpid), (int32_t)syscall(SYS_gettid), exit_status};
    long connection = command_address_length
                          ? syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)
                          : -1;
    if (connection >= 0) {
        if (TEMP_FAILURE_RETRY(
                syscall(SYS_connect, connection, &command_address, command_address_length)) == 0 &&
            TEMP_FAILURE_RETRY(
                syscall(SYS_sendto, connection, &sent, sizeof sent, MSG_NOSIGNAL, NULL, 0)) > 0)
            TEMP_FAILURE_RETRY(syscall(SYS_read, connection, &sent, sizeof sent));
        syscall(SYS_close, connection);
    }
    errno = saved;
}

/* A thread holds a socket while it waits for the command. Hundreds at once would use up the
 * program's descriptors, so they wait in a few queues. */
enum { QUEUES = 8 };
static pthread_mutex_t queues[QUEUES];

static void tell_in_turn(enum message_kind kind) {
    pthread_mutex_t *queue = &queues[syscall(SYS_gettid) % QUEUES];
    pthread_mutex_lock(queue);
    tell(kind, 0);
    pthread_mutex_unlock(queue);
}

static void thread_begins(enum message_kind kind) {
    pthread_setspecific(thread_end_key, &thread_end_key);
    tell_in_turn(kind);
}

static void thread_ends(void *unused) {
    (void)unused;
    tell_in_turn(THREAD_ENDS);
}

static void forked(void) {
    memset(queues, 0, sizeof queues); /* Their holders are in the parent. */
    thread_begins(PROCESS_BEGINS);
}

static void process_ends(int status, void *unused) {
    (void)unused;
    tell(PROCESS_ENDS, status);
}

static _Noreturn void end_silently(void) {
    for (;;)
        syscall(SYS_exit_group, 0);
}

static _Noreturn void become_command(const char *driver, pid_t program, int settings) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", program);
    setenv(ENV_ATTACH, pid, 1);
    unsetenv("LD_PRELOAD");
    dup2(settings, STDOUT_FILENO);
    fcntl(STDOUT_FILENO, F_SETFD, 0); /* dup2() does nothing if the pipe is there already. */
    execl(driver, driver, (char *)NULL);
    end_silently();
}

static bool adopts_orphans(void) {
    int is_subreaper = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    return is_subreaper || getpid() == 1;
}

/* The program must find no child that it did not start. So the command's parent is an intermediate
 * process that ends with no signal, which wait() does not see. That leaves the command an orphan,
 * unless the program would adopt it. */
static _Noreturn void run_intermediate(const char *driver, pid_t program, int settings,
                                       bool stays) {
    pid_t command = fork();
    if (command == 0)
        become_command(driver, program, settings);
    if (!stays)
        end_silently();
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    DIR *held = opendir("/proc/self/fd");
    for (const struct dirent *entry; held && (entry = readdir(held));)
        if (entry->d_type != DT_DIR && strtol(entry->d_name, NULL, 10) != dirfd(held))
            close((int)strtol(entry->d_name, NULL, 10));
    close(settings);
    waitpid(command, NULL, 0);
    end_silently();
}

static void start_command(const char *driver) {
    static char settings[1 << 17]; /* The environment keeps pointers into it. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    bool stays = adopts_orphans();
    pid_t program = getpid(), child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0)
        run_intermediate(driver, program, ends[1], stays);
    close(ends[1]);
    size_t length = 0;
    for (ssize_t more; (more = TEMP_FAILURE_RETRY(
                            read(ends[0], settings + length, sizeof settings - 1 - length))) > 0;)
        length += (size_t)more;
    close(ends[0]);
    if (child > 0 && !stays)
        waitpid(child, NULL, (int)__WCLONE);
    for (char *setting = settings; setting < settings + length; setting += strlen(setting) + 1)
        putenv(setting);
}

static void set_up(void) {
    int saved = errno;
    const char *driver = getenv(ENV_DRIVER);
    if (driver && !getenv(ENV_SOCKET))
        start_command(driver);
    const char *name = getenv(ENV_SOCKET);
    if (name && pthread_key_create(&thread_end_key, thread_ends) == 0) {
        command_address_length = socket_address(name, &command_address);
        pthread_atfork(NULL, NULL, forked);
        on_exit(process_ends, NULL); /* Registered this early, it runs after every destructor. */
        thread_begins(PROGRAM_BEGINS);
    }
    errno = saved;
}

/* Another library's constructor may start threads before ours has run. */
__attribute__((constructor)) static void set_up_once(void) {
    pthread_once(&once, set_up);
}

typedef struct thread_start {
    void *(*posix)(void *);
    thrd_start_t standard;
    void *argument;
} thread_start;

static thread_start *package(thread_start start) {
    set_up_once();
    /* allocations/counting.c leaves out this library's calls of calloc. */
    thread_start *copy = command_address_length ? calloc(1, sizeof *copy) : NULL;
    if (copy)
        *copy = start;
    return copy;
}

static thread_start unpack(void *packaged) {
    thread_start start = *(thread_start *)packaged;
    free(packaged);
    thread_begins(THREAD_BEGINS);
    return start;
}

static void *run_posix_thread(void *packaged) {
    thread_start start = unpack(packaged);
    return start.posix(start.argument);
}

static int run_standard_thread(void *packaged) {
    thread_start start = unpack(packaged);
    return start.standard(start.argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                   void *argument) {
    __typeof__(pthread_create) *create;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    thread_start *start = package((thread_start){.posix = routine, .argument = argument});
    int error =
        create(thread, attributes, start ? run_posix_thread : routine, start ? start : argument);
    if (error)
        free(start);
    return error;
}

int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    __typeof__(thrd_create) *create;
    *(void **)&create = dlsym(RTLD_NEXT, "thrd_create");
    thread_start *start = package((thread_start){.standard = routine, .argument = argument});
    int outcome = create(thread, start ? run_standard_thread : routine, start ? start : argument);
    if (outcome != thrd_success)
        free(start);
    return outcome;
}

/* A program's own seccomp filter may kill it for opening a socket, so we fall silent first. Its
 * threads so far go on being counted. */
int prctl(int option, ...) {
    unsigned long arguments[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        command_address_length = 0;
    return (int)syscall(SYS_prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

void _exit(int status) { /* NOLINT(bugprone-reserved-identifier) */
    tell(PROCESS_ENDS, status);
    for (;;)
        syscall(SYS_exit_group, status);
}

void _Exit(int status) { /* NOLINT(bugprone-reserved-identifier) */
    _exit(status);
}
