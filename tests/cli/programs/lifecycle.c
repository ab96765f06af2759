/* Runs 10,000,000 instructions, and then starts or ends in the way that its argument names. */
#include "../../../core/simulator/protocol.h"
#include "workload.h"

#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define IS(name) (strcmp(words[1], name) == 0)

static int do_nothing(void *unused) {
    return unused != NULL;
}

static void *wait_for_all(void *barrier) {
    run_loop(5000);
    pthread_barrier_wait(barrier);
    return NULL;
}

static void live_threads(unsigned count) {
    pthread_t threads[count];
    pthread_barrier_t barrier;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&barrier, NULL, count);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&threads[i], &small, wait_for_all, &barrier) != 0)
            abort();
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *work_and_linger(void *barrier) {
    prctl(PR_SET_NAME, "worker");
    run_loop(2500000);
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void leave_a_thread(void) {
    static pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_and_linger, &barrier);
    pthread_barrier_wait(&barrier);
}

static void fork_and_wait(void) {
    if (fork() == 0)
        _exit(0);
    wait(NULL);
}

/* The state of the run's second thread, from the simulator's own table. */
static uint32_t state_of_child(void) {
    glob_t open_files;
    sim_thread child = {0};
    glob("/proc/self/fd/*", 0, NULL, &open_files);
    for (char **path = open_files.gl_pathv; *path; path++) {
        char name[64] = "";
        if (readlink(*path, name, sizeof name - 1) < 0 || !strstr(name, "papikit-counts"))
            continue;
        int table = open(*path, O_RDONLY);
        if (pread(table, &child, sizeof child, sizeof(sim_table) + sizeof child) < 0)
            abort();
        close(table);
    }
    globfree(&open_files);
    return child.state;
}

/* Between two time slices, a kill would lose nothing. */
static void stop_within_a_slice(pid_t child) {
    do {
        kill(child, SIGCONT);
        usleep(10000);
        kill(child, SIGSTOP);
        waitpid(child, NULL, WUNTRACED);
    } while (state_of_child() != SIM_RUNNING);
}

/* The child loops too. It then stops itself, which is a system call, or spins. */
static void kill_a_child(bool spins) {
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        abort();
    if (child == 0) {
        run_loop(5000000);
        if (!spins)
            raise(SIGSTOP);
        close(ends[1]);
        run_loop(UINT64_MAX);
    }
    close(ends[1]);
    if (!spins)
        waitpid(child, NULL, WUNTRACED);
    else if (read(ends[0], &(char){0}, 1) == 0)
        stop_within_a_slice(child);
    kill(child, SIGKILL);
    wait(NULL);
}

/* The child ends when the descriptor that the test holds open is closed. */
static void outlive(const char *fifo) {
    if (fork() != 0)
        return;
    int gate = open(fifo, O_RDONLY | O_NONBLOCK);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    fcntl(gate, F_SETFL, 0);
    _exit(read(gate, &(char){0}, 1) != 0);
}

/* The child loops once the program has ended. */
static void leave_a_straggler(void) {
    int ends[2];
    if (pipe(ends) != 0 || fork() != 0)
        return;
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) == 0)
        run_loop(50000000);
    _exit(0);
}

static void start_processes(char **words) {
    static _Alignas(16) char stack[1 << 16];
    for (int i = 0; IS("clones") && i < 3; i++)
        waitpid(clone(do_nothing, stack + sizeof stack, SIGCHLD, NULL), NULL, 0);
    for (int i = 0; IS("forks") && i < 3; i++)
        fork_and_wait();
    if (IS("system") && system("exit 0") != 0)
        abort();
    if (IS("odd-clone"))
        clone(do_nothing, stack + sizeof stack, CLONE_FILES | SIGCHLD, NULL);
    if (IS("thread-then-fork") || IS("thread-then-exec"))
        leave_a_thread();
    if (IS("thread-then-fork"))
        fork_and_wait();
    for (int descriptor = 3; IS("bare-exec") && descriptor < 2048; descriptor++)
        close(descriptor);
    if (IS("bare-exec")) {
        execl("/no/such/program", "program", NULL);
        execve(words[0], (char *[]){words[0], "loop", NULL}, (char *[]){NULL});
    }
    if (IS("exec-through-proc"))
        execv("/proc/self/exe", (char *[]){words[0], "loop", NULL});
    if (IS("exec") || IS("thread-then-exec"))
        execv(words[0], (char *[]){words[0], NULL});
}

int main(int count, char **words) {
    if (count < 2)
        return 0;
    run_loop(5000000);
    start_processes(words);
    if (IS("threads"))
        live_threads((unsigned)strtoul(words[2], NULL, 10));
    if (IS("kill-stopped") || IS("kill-running"))
        kill_a_child(IS("kill-running"));
    if (IS("outlive"))
        outlive(words[2]);
    if (IS("straggler"))
        leave_a_straggler();
    if (IS("wide-vectors"))
        run_unsimulated_instruction();
    if (IS("needs-a-missing-call"))
        return syscall(SYS_userfaultfd, 0) < 0;
    if (IS("trap"))
        __builtin_trap();
    return 0;
}
