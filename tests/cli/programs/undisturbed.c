/* Programs that would notice a command standing between them and the world. */
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define IS(name) (strcmp(argv[1], name) == 0)

static void report_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    int value = info->si_code == SI_QUEUE ? info->si_value.sival_int : 0;
    if (write(STDOUT_FILENO, (char[]){(char)number, (char)value}, 2) != 2)
        _exit(1);
}

/* Writes two bytes for each signal, until its input ends. */
static int report_signals(void) {
    struct sigaction action = {.sa_sigaction = report_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask); /* or a later signal's handler would run first */
    for (int number = 1; number <= SIGRTMAX; number++)
        sigaction(number, &action, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}

/* The test opens the FIFO once it has seen the descriptor close. */
static int close_and_wait(int descriptor) {
    close(descriptor);
    return open("seen", O_RDONLY) < 0;
}

static int reap_all_children(void) {
    int reaped = 0;
    if (fork() == 0)
        _exit(0);
    while (wait(NULL) > 0)
        reaped++;
    printf("%d\n", reaped);
    return errno != ECHILD;
}

static void *linger(void *started) {
    pthread_barrier_wait(started);
    pause();
    return NULL;
}

static int outlive_a_killed_child(void) {
    if (fork() == 0) {
        pthread_barrier_t started;
        pthread_barrier_init(&started, NULL, 2);
        pthread_create(&(pthread_t){0}, NULL, linger, &started);
        pthread_barrier_wait(&started);
        touch_pages(1000);
        raise(SIGKILL);
    }
    wait(NULL);
    touch_pages_on_a_thread(1); /* The command has seen the death by the time it answers this. */
    return usleep(50000);
}

/* Each phase touches `pages`, and ends when a byte comes. */
static int touch_in_phases(int64_t pages) {
    do {
        touch_pages_on_a_thread(pages);
        puts("touched");
        fflush(stdout);
    } while (getchar() != EOF);
    return 0;
}

int main(int argc, char **argv) {
    int n = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (IS("signals"))
        return report_signals();
    if (IS("close"))
        return close_and_wait(n);
    if (IS("reap"))
        return reap_all_children();
    if (IS("as-subreaper"))
        return prctl(PR_SET_CHILD_SUBREAPER, 1) || execvp(argv[2], argv + 2);
    if (IS("killed-child"))
        return outlive_a_killed_child();
    if (IS("phases"))
        return touch_in_phases(n);
    printf("%d\n", getpid());
    fflush(stdout);
    raise(n);
    return getchar() != EOF;
}
